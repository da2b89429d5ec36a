// PCIe, NVLink and the fabric.
#include "call.h"

READING(nvmlDeviceGetCurrPcieLinkGeneration, u32, pcie_generation)
READING(nvmlDeviceGetCurrPcieLinkWidth, u32, pcie_width)
READING(nvmlDeviceGetMaxPcieLinkGeneration, u32, pcie_max_generation)
READING(nvmlDeviceGetMaxPcieLinkWidth, u32, pcie_max_width)
READING(nvmlDeviceGetPcieReplayCounter, u32, pcie_replays)

nvmlReturn_t nvmlDeviceGetPcieThroughput(nvmlDevice_t device, nvmlPcieUtilCounter_t direction,
                                         u32 *kb_per_second) {
  ENTER_GPU(nvmlDeviceGetPcieThroughput, OUT(kb_per_second));
  REQUIRE_ARGUMENT(direction < 2);
  *kb_per_second = gpu->pcie_kb_per_second[direction];
  return NVML_SUCCESS;
}

#define REQUIRE_LINK(link)         \
  REQUIRE_ARGUMENT(link < kLinks); \
  REQUIRE_SUPPORT(link < gpu->link_count)

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, u32 link, nvmlEnableState_t *up) {
  ENTER_GPU(nvmlDeviceGetNvLinkState, OUT(up));
  REQUIRE_LINK(link);
  *up = gpu->link_up[link];
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t device, u32 link,
                                                 nvmlIntNvLinkDeviceType_t *type) {
  ENTER_GPU(nvmlDeviceGetNvLinkRemoteDeviceType, OUT(type));
  REQUIRE_LINK(link);
  REQUIRE_SUPPORT(gpu->link_up[link]);
  *type = gpu->link_remote_type[link];
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t device, u32 link,
                                                 nvmlPciInfo_t *pci) {
  ENTER_GPU(nvmlDeviceGetNvLinkRemotePciInfo_v2, OUT(pci));
  REQUIRE_LINK(link);
  REQUIRE_SUPPORT(gpu->link_up[link]);
  u64 remote = gpu->link_remote[link];
  if (gpu->link_remote_type[link] == NVML_NVLINK_DEVICE_TYPE_GPU) {
    const struct gpu *peer = &node->gpus[remote % kGpus];
    describe_pci(peer->pci_address, peer->pci_device_id, pci);
  } else {
    describe_pci(remote, 0, pci);
  }
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfo(nvmlDevice_t device, nvmlGpuFabricInfo_t *info) {
  ENTER_GPU(nvmlDeviceGetGpuFabricInfo, OUT(info));
  *info = (nvmlGpuFabricInfo_t){
      .status = gpu->fabric_status, .cliqueId = gpu->fabric_clique, .state = gpu->fabric_state};
  return NVML_SUCCESS;
}

// Knows only version 2 of the struct, which every driver with this function takes.
nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t device, nvmlGpuFabricInfoV_t *versioned) {
  nvmlGpuFabricInfo_v2_t *info = (nvmlGpuFabricInfo_v2_t *)versioned;
  ENTER_GPU(nvmlDeviceGetGpuFabricInfoV, OUT(info));
  REQUIRE_VERSION(info, 2);
  *info = (nvmlGpuFabricInfo_v2_t){.version = info->version,
                                   .status = gpu->fabric_status,
                                   .cliqueId = gpu->fabric_clique,
                                   .state = gpu->fabric_state,
                                   .healthMask = gpu->fabric_health_mask};
  return NVML_SUCCESS;
}
