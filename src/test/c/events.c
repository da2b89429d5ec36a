// Event sets. A waiter sleeps until the test touches the state file, so that an idle wait costs a
// benchmark nothing.
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "call.h"

enum { kSets = 256, kTypesSince570 = 0x4000 | 0x8000 };

struct event_set {
  bool open;
  int bell;
  int waiters;
  u64 next;
  u64 types[kGpus];
  u64 first[kGpus];  // nothing from before a GPU was registered is delivered
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct event_set sets[kSets];

#define LOCKED(expression)   \
  pthread_mutex_lock(&lock); \
  code = expression;         \
  pthread_mutex_unlock(&lock)

static struct event_set *resolve(nvmlEventSet_t handle) {
  int number = handle_number(kEventSetHandle, handle);
  return number >= 0 && number < kSets && sets[number].open ? &sets[number] : NULL;
}

static u64 supported_types(const struct gpu *gpu) {
  return node->driver_branch >= 570 ? gpu->event_types : gpu->event_types & ~(u64)kTypesSince570;
}

nvmlReturn_t nvmlDeviceGetSupportedEventTypes(nvmlDevice_t device, u64 *types) {
  ENTER_GPU(nvmlDeviceGetSupportedEventTypes, OUT(types));
  *types = supported_types(gpu);
  return NVML_SUCCESS;
}

static nvmlReturn_t open_set(nvmlEventSet_t *handle) {
  int number = 0;
  while (number < kSets && sets[number].open) number++;
  REQUIRE(number < kSets, NVML_ERROR_MEMORY);
  int bell = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
  if (inotify_add_watch(bell, state_path, IN_ATTRIB | IN_MODIFY) < 0) {
    close(bell);
    return NVML_ERROR_MEMORY;
  }
  sets[number] = (struct event_set){.open = true, .bell = bell, .next = node->event_count};
  *handle = make_handle(kEventSetHandle, number);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *handle) {
  ENTER(nvmlEventSetCreate, NULL, OUT(handle));
  LOCKED(open_set(handle));
  return code;
}

static nvmlReturn_t close_set(struct event_set *set) {
  REQUIRE_ARGUMENT(set && set->open);
  set->open = false;
  close(set->bell);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t handle) {
  ENTER(nvmlEventSetFree, NULL, NO_OUTPUT);
  LOCKED(close_set(resolve(handle)));
  return code;
}

void free_event_sets(void) {
  pthread_mutex_lock(&lock);
  for (int i = 0; i < kSets; i++) close_set(&sets[i]);
  pthread_mutex_unlock(&lock);
}

static nvmlReturn_t subscribe(struct event_set *set, const struct gpu *gpu, u64 types) {
  REQUIRE_ARGUMENT(set);
  REQUIRE_SUPPORT(!(types & ~supported_types(gpu)));
  size_t place = gpu - node->gpus;
  if (!set->types[place]) set->first[place] = node->event_count;
  set->types[place] |= types;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, u64 types, nvmlEventSet_t handle) {
  ENTER_GPU(nvmlDeviceRegisterEvents, NO_OUTPUT);
  // As in the real library, where a wait holds the set's lock.
  for (struct event_set *set; (set = resolve(handle)); usleep(1000)) {
    if (!__atomic_load_n(&set->waiters, __ATOMIC_ACQUIRE)) break;
  }
  LOCKED(subscribe(resolve(handle), gpu, types));
  return code;
}

static nvmlReturn_t take_event(struct event_set *set, nvmlEventData_t *event, int *bell) {
  REQUIRE_ARGUMENT(set);
  *bell = set->bell;
  char rings[256];
  while (read(set->bell, rings, sizeof rings) > 0) continue;
  u64 end = __atomic_load_n(&node->event_count, __ATOMIC_ACQUIRE);
  if (end - set->next > kEvents) set->next = end - kEvents;
  while (set->next < end) {
    u64 number = set->next++, at = number % kEvents, place = node->event_gpu[at];
    if (number < set->first[place] || !(set->types[place] & node->event_type[at])) continue;
    *event = (nvmlEventData_t){
        .device = device_handle(&node->gpus[place], kWholeGpu),
        .eventType = node->event_type[at],
        .eventData = node->event_data[at],
        .gpuInstanceId = UINT_MAX,
        .computeInstanceId = UINT_MAX,
    };
    return NVML_SUCCESS;
  }
  return NVML_ERROR_TIMEOUT;
}

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t handle, nvmlEventData_t *event, u32 timeout_ms) {
  ENTER(nvmlEventSetWait_v2, NULL, OUT(event));
  u64 deadline = now_ns(CLOCK_MONOTONIC) + timeout_ms * 1000000ULL;
  while (true) {
    struct pollfd bell = {.events = POLLIN};
    LOCKED(take_event(resolve(handle), event, &bell.fd));
    u64 now = now_ns(CLOCK_MONOTONIC);
    if (code != NVML_ERROR_TIMEOUT || now >= deadline) return code;
    int *waiters = &sets[handle_number(kEventSetHandle, handle)].waiters;
    __atomic_add_fetch(waiters, 1, __ATOMIC_RELEASE);
    poll(&bell, 1, (deadline - now) / 1000000 + 1);
    __atomic_sub_fetch(waiters, 1, __ATOMIC_RELEASE);
  }
}
