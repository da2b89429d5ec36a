package gpukeeper.source.nvml;

/** Sizes, offsets and version words of the structs of {@code nvml.h} on 64-bit Linux. */
final class Layout {
  @C("sizeof(nvmlPciInfo_t)")
  static final int PCI_SIZE = 68;

  @C("AT(nvmlPciInfo_t, domain, 4)")
  static final int PCI_DOMAIN = 16;

  @C("AT(nvmlPciInfo_t, bus, 4)")
  static final int PCI_BUS = 20;

  @C("AT(nvmlPciInfo_t, device, 4)")
  static final int PCI_DEVICE = 24;

  @C("AT(nvmlPciInfo_t, busId, 32)")
  static final int PCI_BUS_ID = 36;

  @C("NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE")
  static final int PCI_BUS_ID_SIZE = 32;

  @C("sizeof(nvmlMemory_t)")
  static final int MEMORY1_SIZE = 24;

  @C("AT(nvmlMemory_t, total, 8)")
  static final int MEMORY1_TOTAL = 0;

  @C("AT(nvmlMemory_t, used, 8)")
  static final int MEMORY1_USED = 16;

  @C("sizeof(nvmlMemory_v2_t)")
  static final int MEMORY2_SIZE = 40;

  @C("nvmlMemory_v2")
  static final int MEMORY2_VERSION = 0x02000028;

  @C("AT(nvmlMemory_v2_t, total, 8)")
  static final int MEMORY2_TOTAL = 8;

  @C("AT(nvmlMemory_v2_t, reserved, 8)")
  static final int MEMORY2_RESERVED = 16;

  @C("AT(nvmlMemory_v2_t, used, 8)")
  static final int MEMORY2_USED = 32;

  @C("sizeof(nvmlUtilization_t)")
  static final int UTILIZATION_SIZE = 8;

  @C("AT(nvmlUtilization_t, gpu, 4)")
  static final int UTILIZATION_GPU = 0;

  @C("AT(nvmlUtilization_t, memory, 4)")
  static final int UTILIZATION_MEMORY = 4;

  @C("sizeof(nvmlTemperature_t)")
  static final int TEMPERATURE_SIZE = 12;

  @C("nvmlTemperature_v1")
  static final int TEMPERATURE_VERSION = 0x0100000c;

  @C("AT(nvmlTemperature_t, sensorType, 4)")
  static final int TEMPERATURE_SENSOR = 4;

  @C("AT(nvmlTemperature_t, temperature, 4)")
  static final int TEMPERATURE_DEGREES = 8;

  @C("sizeof(nvmlFieldValue_t)")
  static final int FIELD_SIZE = 40;

  @C("AT(nvmlFieldValue_t, fieldId, 4)")
  static final int FIELD_ID = 0;

  @C("AT(nvmlFieldValue_t, scopeId, 4)")
  static final int FIELD_SCOPE = 4;

  @C("AT(nvmlFieldValue_t, valueType, 4)")
  static final int FIELD_TYPE = 24;

  @C("AT(nvmlFieldValue_t, nvmlReturn, 4)")
  static final int FIELD_RETURN = 28;

  @C("AT(nvmlFieldValue_t, value, 8)")
  static final int FIELD_VALUE = 32;

  @C("sizeof(nvmlProcessInfo_t)")
  static final int PROCESS_SIZE = 24;

  @C("AT(nvmlProcessInfo_t, pid, 4)")
  static final int PROCESS_PID = 0;

  @C("AT(nvmlProcessInfo_t, usedGpuMemory, 8)")
  static final int PROCESS_MEMORY = 8;

  @C("AT(nvmlProcessInfo_t, gpuInstanceId, 4)")
  static final int PROCESS_GPU_INSTANCE = 16;

  @C("AT(nvmlProcessInfo_t, computeInstanceId, 4)")
  static final int PROCESS_COMPUTE_INSTANCE = 20;

  @C("sizeof(nvmlProcessUtilizationSample_t)")
  static final int PROCESS_LOAD_SIZE = 32;

  @C("AT(nvmlProcessUtilizationSample_t, pid, 4)")
  static final int PROCESS_LOAD_PID = 0;

  @C("AT(nvmlProcessUtilizationSample_t, smUtil, 4)")
  static final int PROCESS_LOAD_SM = 16;

  @C("sizeof(nvmlGridLicensableFeatures_t)")
  static final int LICENSES_SIZE = 860;

  @C("AT(nvmlGridLicensableFeatures_t, isGridLicenseSupported, 4)")
  static final int LICENSES_SUPPORTED = 0;

  @C("AT(nvmlGridLicensableFeatures_t, licensableFeaturesCount, 4)")
  static final int LICENSES_COUNT = 4;

  @C("AT(nvmlGridLicensableFeatures_t, gridLicensableFeatures[0].featureState, 4)")
  static final int LICENSES_FIRST_STATE = 12;

  @C("sizeof(nvmlGridLicensableFeature_t)")
  static final int LICENSE_SIZE = 284;

  @C("sizeof(nvmlEventData_t)")
  static final int EVENT_SIZE = 32;

  @C("AT(nvmlEventData_t, device, 8)")
  static final int EVENT_DEVICE = 0;

  @C("AT(nvmlEventData_t, eventType, 8)")
  static final int EVENT_TYPE = 8;

  @C("AT(nvmlEventData_t, eventData, 8)")
  static final int EVENT_DATA = 16;

  @C("sizeof(nvmlEccSramErrorStatus_t)")
  static final int SRAM_SIZE = 104;

  @C("nvmlEccSramErrorStatus_v1")
  static final int SRAM_VERSION = 0x01000068;

  @C("AT(nvmlEccSramErrorStatus_t, volatileUncParity, 8)")
  static final int SRAM_PARITY = 32;

  @C("AT(nvmlEccSramErrorStatus_t, volatileUncSecDed, 8)")
  static final int SRAM_SEC_DED = 40;

  @C("AT(nvmlEccSramErrorStatus_t, volatileCor, 8)")
  static final int SRAM_CORRECTED = 48;

  @C("AT(nvmlEccSramErrorStatus_t, bThresholdExceeded, 4)")
  static final int SRAM_THRESHOLD_EXCEEDED = 96;

  @C("sizeof(nvmlRepairStatus_t)")
  static final int REPAIR_SIZE = 12;

  @C("nvmlRepairStatus_v1")
  static final int REPAIR_VERSION = 0x0100000c;

  @C("AT(nvmlRepairStatus_t, bChannelRepairPending, 4)")
  static final int REPAIR_CHANNEL = 4;

  @C("AT(nvmlRepairStatus_t, bTpcRepairPending, 4)")
  static final int REPAIR_TPC = 8;

  // Despite their names, these two have no version word: each is one flag.
  @C("sizeof(nvmlUnrepairableMemoryStatus_v1_t)")
  static final int UNREPAIRABLE_SIZE = 4;

  @C("sizeof(nvmlC2cModeInfo_v1_t)")
  static final int C2C_SIZE = 4;

  @C("sizeof(nvmlGpuFabricInfo_t)")
  static final int FABRIC1_SIZE = 28;

  @C("AT(nvmlGpuFabricInfo_t, status, 4)")
  static final int FABRIC1_STATUS = 16;

  @C("AT(nvmlGpuFabricInfo_t, state, 1)")
  static final int FABRIC1_STATE = 24;

  @C("sizeof(nvmlGpuFabricInfo_v2_t)")
  static final int FABRIC2_SIZE = 36;

  @C("nvmlGpuFabricInfo_v2")
  static final int FABRIC2_VERSION = 0x02000024;

  @C("AT(nvmlGpuFabricInfo_v2_t, status, 4)")
  static final int FABRIC2_STATUS = 20;

  @C("AT(nvmlGpuFabricInfo_v2_t, state, 1)")
  static final int FABRIC2_STATE = 28;

  @C("AT(nvmlGpuFabricInfo_v2_t, healthMask, 4)")
  static final int FABRIC2_MASK = 32;

  @C("sizeof(nvmlGpuFabricInfo_v3_t)")
  static final int FABRIC3_SIZE = 40;

  @C("nvmlGpuFabricInfo_v3")
  static final int FABRIC3_VERSION = 0x03000028;

  @C("AT(nvmlGpuFabricInfo_v3_t, status, 4)")
  static final int FABRIC3_STATUS = 20;

  @C("AT(nvmlGpuFabricInfo_v3_t, state, 1)")
  static final int FABRIC3_STATE = 28;

  @C("AT(nvmlGpuFabricInfo_v3_t, healthMask, 4)")
  static final int FABRIC3_MASK = 32;

  @C("AT(nvmlGpuFabricInfo_v3_t, healthSummary, 1)")
  static final int FABRIC3_SUMMARY = 36;

  @C("sizeof(nvmlPlatformInfo_t)")
  static final int PLATFORM_SIZE = 44;

  @C("nvmlPlatformInfo_v2")
  static final int PLATFORM_VERSION = 0x0200002c;

  @C("AT(nvmlPlatformInfo_t, chassisSerialNumber, 16)")
  static final int PLATFORM_CHASSIS = 20;

  @C("AT(nvmlPlatformInfo_t, slotNumber, 1)")
  static final int PLATFORM_SLOT = 36;

  @C("AT(nvmlPlatformInfo_t, trayIndex, 1)")
  static final int PLATFORM_TRAY = 37;

  @C("sizeof(nvmlGpmSupport_t)")
  static final int GPM_SUPPORT_SIZE = 8;

  @C("NVML_GPM_SUPPORT_VERSION")
  static final int GPM_SUPPORT_VERSION = 1;

  @C("AT(nvmlGpmSupport_t, isSupportedDevice, 4)")
  static final int GPM_SUPPORT_FLAG = 4;

  @C("sizeof(nvmlGpmMetricsGet_t)")
  static final int GPM_GET_SIZE = 13344;

  @C("NVML_GPM_METRICS_GET_VERSION")
  static final int GPM_GET_VERSION = 1;

  @C("AT(nvmlGpmMetricsGet_t, numMetrics, 4)")
  static final int GPM_GET_COUNT = 4;

  @C("AT(nvmlGpmMetricsGet_t, sample1, 8)")
  static final int GPM_GET_SAMPLE1 = 8;

  @C("AT(nvmlGpmMetricsGet_t, sample2, 8)")
  static final int GPM_GET_SAMPLE2 = 16;

  @C("AT(nvmlGpmMetricsGet_t, metrics[0], 40)")
  static final int GPM_GET_METRICS = 24;

  @C("sizeof(nvmlGpmMetric_t)")
  static final int GPM_METRIC_SIZE = 40;

  @C("AT(nvmlGpmMetric_t, metricId, 4)")
  static final int GPM_METRIC_ID = 0;

  @C("AT(nvmlGpmMetric_t, nvmlReturn, 4)")
  static final int GPM_METRIC_RETURN = 4;

  @C("AT(nvmlGpmMetric_t, value, 8)")
  static final int GPM_METRIC_VALUE = 8;

  private Layout() {}
}
