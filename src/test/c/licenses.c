// vGPU licences.
#include "call.h"

nvmlReturn_t nvmlDeviceGetGridLicensableFeatures_v4(nvmlDevice_t device,
                                                    nvmlGridLicensableFeatures_t *features) {
  ENTER_GPU(nvmlDeviceGetGridLicensableFeatures_v4, OUT(features));
  *features = (nvmlGridLicensableFeatures_t){.isGridLicenseSupported = gpu->vgpu_licensed != 0};
  if (gpu->vgpu_licensed) {
    features->licensableFeaturesCount = 2;
    features->gridLicensableFeatures[1].featureState = gpu->vgpu_licensed;
  }
  return NVML_SUCCESS;
}
