// Persistence mode and the drain state.
#include "call.h"

READING(nvmlDeviceGetPersistenceMode, nvmlEnableState_t, persistence)

nvmlReturn_t nvmlDeviceSetPersistenceMode(nvmlDevice_t device, nvmlEnableState_t mode) {
  ENTER_GPU(nvmlDeviceSetPersistenceMode, NO_OUTPUT);
  REQUIRE_ARGUMENT(mode <= 1);
  gpu->persistence = mode;
  return NVML_SUCCESS;
}

static struct gpu *at_address(const nvmlPciInfo_t *pci) {
  for (u64 i = 0; pci && i < node->gpu_count; i++) {
    struct gpu *gpu = &node->gpus[i];
    u64 slot = (u64)pci->domain << 13 | pci->bus << 5 | pci->device;
    if (!gpu->unlisted && gpu->pci_address >> 3 == slot) return gpu;
  }
  return NULL;
}

nvmlReturn_t nvmlDeviceQueryDrainState(nvmlPciInfo_t *pci, nvmlEnableState_t *state) {
  struct gpu *gpu = at_address(pci);
  ENTER(nvmlDeviceQueryDrainState, gpu, OUT(state));
  REQUIRE_ARGUMENT(gpu);
  *state = gpu->drained;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceModifyDrainState(nvmlPciInfo_t *pci, nvmlEnableState_t state) {
  struct gpu *gpu = at_address(pci);
  ENTER(nvmlDeviceModifyDrainState, gpu, NO_OUTPUT);
  REQUIRE_ARGUMENT(gpu && state <= 1);
  REQUIRE(!state || !(gpu->persistence || gpu->drained), NVML_ERROR_IN_USE);
  gpu->drained = state;
  return NVML_SUCCESS;
}
