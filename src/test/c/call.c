#include "call.h"

#include <errno.h>
#include <stdint.h>

_Atomic u32 epoch;

static const u64 kSecond = 1000000000;

u64 now_ns(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * kSecond + now.tv_nsec;
}

static void sleep_through_signals(u64 ns) {
  struct timespec left = {ns / kSecond, ns % kSecond};
  while (nanosleep(&left, &left) && errno == EINTR) continue;
}

static void work_for(u64 ns) {
  for (u64 end = now_ns(CLOCK_MONOTONIC) + ns; now_ns(CLOCK_MONOTONIC) < end;) continue;
}

void *make_handle(enum handle_kind kind, u32 number) {
  return (void *)((uintptr_t)kind << 56 | (uintptr_t)epoch << 16 | number);
}

int handle_number(enum handle_kind kind, const void *handle) {
  u32 number = (uintptr_t)handle & 0xffff;
  return handle == make_handle(kind, number) ? (int)number : -1;
}

nvmlDevice_t device_handle(const struct gpu *gpu, int mig) {
  return make_handle(kDeviceHandle, (mig + 1) * kGpus + (gpu - node->gpus));
}

static struct target resolve(nvmlDevice_t device) {
  int number = handle_number(kDeviceHandle, device);
  if (number < 0 || number >= (kMigs + 1) * kGpus || (u64)number % kGpus >= node->gpu_count) {
    return (struct target){NULL, kWholeGpu};
  }
  return (struct target){&node->gpus[number % kGpus], number / kGpus - 1};
}

struct fault {
  u64 kind, argument, delay_ns;
};

static void overlay(struct fault *fault, u64 kind, const cell *argument, u64 delay_ns) {
  if (kind != kWorks) {
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    fault->kind = kind;
    fault->argument = *argument;
  }
  if (delay_ns) fault->delay_ns = delay_ns;
}

// The narrowest setting wins. "Every function" was played before any field is reached.
static struct fault fault_of(enum call call, const struct gpu *gpu) {
#define OVERLAY(owner, at) \
  overlay(&fault, owner->fault[at], &owner->fault_argument[at], owner->delay_ns[at])
  struct fault fault = {kWorks, 0, 0};
  if (call < kFirstField) OVERLAY(node, kEveryFunction);
  OVERLAY(node, call);
  if (gpu && call < kFirstField) OVERLAY(gpu, kEveryFunction);
  if (gpu) OVERLAY(gpu, call);
  return fault;
}

static bool has_outputs(const struct output *outputs) { return outputs->start != NULL; }

static bool is_end(const struct output *output) { return output->bytes == (size_t)-1; }

static void write_garbage(const struct output *outputs, u64 seed) {
  for (; !is_end(outputs); outputs++) {
    for (size_t i = 0; i < outputs->bytes; i++) {
      seed = (seed ^ seed >> 29) * 6364136223846793005ULL + 1442695040888963407ULL;
      ((u8 *)outputs->start)[i] = seed >> 56;
    }
  }
}

static nvmlReturn_t refusal(enum call call, const struct gpu *gpu, const struct output *outputs) {
  REQUIRE(epoch % 2 || call == k_nvmlInit_v2, NVML_ERROR_UNINITIALIZED);
  for (; !is_end(outputs); outputs++) REQUIRE_ARGUMENT(outputs->start || !outputs->bytes);
  if (gpu) {
    nvmlReturn_t lost = gpu->lost_code;
    REQUIRE(!lost, lost);
    REQUIRE(!gpu->unlisted, NVML_ERROR_GPU_IS_LOST);
  }
  return NVML_SUCCESS;
}

bool enter(enum call call, struct gpu *gpu, const struct output *outputs, nvmlReturn_t *code) {
  u64 turn = __atomic_fetch_add(gpu ? &gpu->calls[call] : &node->calls[call], 1, __ATOMIC_RELAXED);
  struct fault fault = fault_of(call, gpu);
  if (node->work_ns && call < kFirstField) work_for(node->work_ns);
  if (fault.delay_ns) sleep_through_signals(fault.delay_ns);
  while (fault.kind == kHangs) {
    sleep_through_signals(kSecond / 100);
    fault = fault_of(call, gpu);
  }
  if (fault.kind == kCrashes) {
    static int *volatile nowhere;
    *nowhere = 1;
  }
  if ((*code = refusal(call, gpu, outputs))) return false;
  if (fault.kind == kReturns) {
    *code = fault.argument;
    return false;
  }
  if (fault.kind != kWorks && has_outputs(outputs)) {
    if (fault.kind == kWritesGarbage)
      write_garbage(outputs, (fault.argument * kCalls + call) * kSecond + turn);
    return false;
  }
  if (gpu && gpu->unsupported[call]) *code = NVML_ERROR_NOT_SUPPORTED;
  return *code == NVML_SUCCESS;
}

bool enter_device(enum call call, nvmlDevice_t device, bool takes_mig, const struct output *outputs,
                  struct target *target, nvmlReturn_t *code) {
  *target = resolve(device);
  if (!enter(call, target->gpu, outputs, code)) return false;
  // Resolved again, since a shutdown may have passed while the call was held up.
  bool valid = resolve(device).gpu != NULL;
  if (valid && target->mig != kWholeGpu) valid = takes_mig && target->gpu->mig_present[target->mig];
  if (!valid) *code = NVML_ERROR_INVALID_ARGUMENT;
  return valid;
}
