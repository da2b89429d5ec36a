// Init, shutdown and the list of GPUs.
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "call.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static u32 references;
static int control_file;
static bool drained_at_init[kGpus];

static bool is_listed(u64 place) { return !node->gpus[place].unlisted && !drained_at_init[place]; }

static nvmlReturn_t add_reference(void) {
  if (references == 0) {
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s.nvidiactl", state_path);
    control_file = state_path[0] ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    REQUIRE(control_file >= 0, NVML_ERROR_DRIVER_NOT_LOADED);
    for (u64 i = 0; i < node->gpu_count; i++) drained_at_init[i] = node->gpus[i].drained;
    epoch++;
  }
  references++;
  return NVML_SUCCESS;
}

static nvmlReturn_t drop_reference(void) {
  REQUIRE(references > 0, NVML_ERROR_UNINITIALIZED);
  if (--references == 0) {
    epoch++;
    free_event_sets();
    close(control_file);
  }
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlInit_v2(void) {
  ENTER(nvmlInit_v2, NULL, NO_OUTPUT);
  pthread_mutex_lock(&lock);
  code = add_reference();
  pthread_mutex_unlock(&lock);
  return code;
}

nvmlReturn_t nvmlShutdown(void) {
  ENTER(nvmlShutdown, NULL, NO_OUTPUT);
  pthread_mutex_lock(&lock);
  code = drop_reference();
  pthread_mutex_unlock(&lock);
  return code;
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *text, u32 capacity) {
  ENTER(nvmlSystemGetDriverVersion, NULL, {text, capacity});
  return copy_text(node->driver_version, text, capacity);
}

nvmlReturn_t nvmlDeviceGetCount_v2(u32 *count) {
  ENTER(nvmlDeviceGetCount_v2, NULL, OUT(count));
  *count = 0;
  for (u64 i = 0; i < node->gpu_count; i++) *count += is_listed(i);
  return NVML_SUCCESS;
}

static struct gpu *listed_at(u32 index) {
  for (u64 i = 0; i < node->gpu_count; i++) {
    if (is_listed(i) && index-- == 0) return &node->gpus[i];
  }
  return NULL;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(u32 index, nvmlDevice_t *device) {
  struct gpu *gpu = listed_at(index);
  ENTER(nvmlDeviceGetHandleByIndex_v2, gpu, OUT(device));
  REQUIRE_ARGUMENT(gpu);
  *device = device_handle(gpu, kWholeGpu);
  return NVML_SUCCESS;
}
