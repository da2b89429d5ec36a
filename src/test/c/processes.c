// The processes on a GPU.
#include <limits.h>
#include <string.h>

#include "call.h"

static u32 find_processes(struct target target, u64 list, nvmlProcessInfo_t *found) {
  const struct gpu *gpu = target.gpu;
  u32 count;
  u64 revision;
  do {
    revision = begin_read(gpu);
    count = 0;
    for (int i = 0; i < kProcesses; i++) {
      if (!(gpu->process_lists[i] & list)) continue;
      int mig = gpu->process_mig[i] - 1;
      if (target.mig != kWholeGpu && target.mig != mig) continue;
      nvmlProcessInfo_t *process = memset(&found[count++], 0, sizeof *found);
      process->pid = gpu->process_pid[i];
      process->usedGpuMemory = gpu->process_memory[i];
      process->gpuInstanceId = mig == kWholeGpu ? UINT_MAX : gpu->mig_gpu_instance[mig];
      process->computeInstanceId = mig == kWholeGpu ? UINT_MAX : gpu->mig_compute_instance[mig];
    }
  } while (changed_since(gpu, revision));
  return count;
}

static nvmlReturn_t list_processes(enum call call, nvmlDevice_t device, u64 list,
                                   size_t entry_bytes, u32 *count, void *entries) {
  u32 capacity = count ? *count : 0;
  ENTER_DEVICE(call, true, OUT(count), {entries, capacity * entry_bytes});
  nvmlProcessInfo_t found[kProcesses];
  *count = find_processes(target, list, found);
  REQUIRE(*count <= capacity, NVML_ERROR_INSUFFICIENT_SIZE);
  for (u32 i = 0; i < *count; i++) {
    void *entry = memset((char *)entries + i * entry_bytes, 0, entry_bytes);
    memcpy(entry, &found[i], sizeof *found);
  }
  return NVML_SUCCESS;
}

#define PROCESS_LIST(stem, list)                                                            \
  nvmlReturn_t stem##_v2(nvmlDevice_t device, u32 *count, nvmlProcessInfo_v2_t *entries) {  \
    return list_processes(k_##stem##_v2, device, list, sizeof *entries, count, entries);    \
  }                                                                                         \
  nvmlReturn_t stem##_v3(nvmlDevice_t device, u32 *count, nvmlProcessInfo_t *entries) {     \
    return list_processes(k_##stem##_v3, device, list, node->process_v3_entry_bytes, count, \
                          entries);                                                         \
  }

PROCESS_LIST(nvmlDeviceGetComputeRunningProcesses, kCompute)
PROCESS_LIST(nvmlDeviceGetGraphicsRunningProcesses, kGraphics)
PROCESS_LIST(nvmlDeviceGetMPSComputeRunningProcesses, kMps)

// Gives one sample, taken now, for each process that is busy.
nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device,
                                             nvmlProcessUtilizationSample_t *samples, u32 *count,
                                             u64 after_us) {
  u32 capacity = count && samples ? *count : 0;
  ENTER_GPU(nvmlDeviceGetProcessUtilization, OUT(count), OUT_ARRAY(samples, capacity));
  REQUIRE_SUPPORT(!gpu->mig_mode);
  u64 revision, now_us = now_ns(CLOCK_REALTIME) / 1000;
  REQUIRE(after_us < now_us, NVML_ERROR_NOT_FOUND);
  do {
    revision = begin_read(gpu);
    *count = 0;
    for (int i = 0; i < kProcesses; i++) {
      if (!gpu->process_lists[i] || !gpu->process_sm[i] || ++*count > capacity) continue;
      samples[*count - 1] = (nvmlProcessUtilizationSample_t){
          .pid = gpu->process_pid[i], .timeStamp = now_us, .smUtil = gpu->process_sm[i]};
    }
  } while (changed_since(gpu, revision));
  REQUIRE(*count > 0, NVML_ERROR_NOT_FOUND);
  return *count <= capacity ? NVML_SUCCESS : NVML_ERROR_INSUFFICIENT_SIZE;
}

// Callers tell the size of a process entry from which of these two symbols exist.

nvmlReturn_t nvmlDeviceGetConfComputeMemSizeInfo(nvmlDevice_t device,
                                                 nvmlConfComputeMemSizeInfo_t *sizes) {
  ENTER_GPU(nvmlDeviceGetConfComputeMemSizeInfo, OUT(sizes));
  return NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetRunningProcessDetailList(nvmlDevice_t device,
                                                   nvmlProcessDetailList_t *list) {
  ENTER_GPU(nvmlDeviceGetRunningProcessDetailList, OUT(list));
  return NVML_ERROR_NOT_SUPPORTED;
}
