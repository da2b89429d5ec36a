package gpukeeper.source.nvml;

import java.util.List;
import java.util.Set;

/**
 * Every NVML function that the binding uses, with its C parameters. JNA sees no macros, so each
 * symbol is spelled with its version. All return {@code nvmlReturn_t}.
 */
enum Call {
  INIT("nvmlInit_v2", ""),
  SHUTDOWN("nvmlShutdown", ""),
  DRIVER_VERSION("nvmlSystemGetDriverVersion", "char*, unsigned int"),
  COUNT("nvmlDeviceGetCount_v2", "unsigned int*"),
  HANDLE("nvmlDeviceGetHandleByIndex_v2", "unsigned int, nvmlDevice_t*"),
  UUID("nvmlDeviceGetUUID", "nvmlDevice_t, char*, unsigned int"),
  NAME("nvmlDeviceGetName", "nvmlDevice_t, char*, unsigned int"),
  SERIAL("nvmlDeviceGetSerial", "nvmlDevice_t, char*, unsigned int"),
  PART_NUMBER("nvmlDeviceGetBoardPartNumber", "nvmlDevice_t, char*, unsigned int"),
  VBIOS("nvmlDeviceGetVbiosVersion", "nvmlDevice_t, char*, unsigned int"),
  MINOR("nvmlDeviceGetMinorNumber", "nvmlDevice_t, unsigned int*"),
  MODULE_ID("nvmlDeviceGetModuleId", "nvmlDevice_t, unsigned int*"),
  PCI_INFO("nvmlDeviceGetPciInfo_v3", "nvmlDevice_t, nvmlPciInfo_t*"),
  PLATFORM_INFO("nvmlDeviceGetPlatformInfo", "nvmlDevice_t, nvmlPlatformInfo_t*"),
  FIELD_VALUES("nvmlDeviceGetFieldValues", "nvmlDevice_t, int, nvmlFieldValue_t*"),
  POWER_USAGE("nvmlDeviceGetPowerUsage", "nvmlDevice_t, unsigned int*"),
  UTILIZATION("nvmlDeviceGetUtilizationRates", "nvmlDevice_t, nvmlUtilization_t*"),
  MEMORY_V2("nvmlDeviceGetMemoryInfo_v2", "nvmlDevice_t, nvmlMemory_v2_t*"),
  MEMORY_V1("nvmlDeviceGetMemoryInfo", "nvmlDevice_t, nvmlMemory_t*"),
  POWER_LIMIT("nvmlDeviceGetEnforcedPowerLimit", "nvmlDevice_t, unsigned int*"),
  POWER_LIMIT_DEFAULT("nvmlDeviceGetPowerManagementDefaultLimit", "nvmlDevice_t, unsigned int*"),
  ENERGY("nvmlDeviceGetTotalEnergyConsumption", "nvmlDevice_t, unsigned long long*"),
  TEMPERATURE_V("nvmlDeviceGetTemperatureV", "nvmlDevice_t, nvmlTemperature_t*"),
  TEMPERATURE("nvmlDeviceGetTemperature", "nvmlDevice_t, nvmlTemperatureSensors_t, unsigned int*"),
  FAN_SPEED("nvmlDeviceGetFanSpeed", "nvmlDevice_t, unsigned int*"),
  CLOCK("nvmlDeviceGetClockInfo", "nvmlDevice_t, nvmlClockType_t, unsigned int*"),
  CLOCK_MAX("nvmlDeviceGetMaxClockInfo", "nvmlDevice_t, nvmlClockType_t, unsigned int*"),
  CLOCK_APPLICATION(
      "nvmlDeviceGetApplicationsClock", "nvmlDevice_t, nvmlClockType_t, unsigned int*"),
  PERFORMANCE_STATE("nvmlDeviceGetPerformanceState", "nvmlDevice_t, nvmlPstates_t*"),
  EVENT_REASONS("nvmlDeviceGetCurrentClocksEventReasons", "nvmlDevice_t, unsigned long long*"),
  THROTTLE_REASONS(
      "nvmlDeviceGetCurrentClocksThrottleReasons", "nvmlDevice_t, unsigned long long*"),
  ENCODER("nvmlDeviceGetEncoderUtilization", "nvmlDevice_t, unsigned int*, unsigned int*"),
  DECODER("nvmlDeviceGetDecoderUtilization", "nvmlDevice_t, unsigned int*, unsigned int*"),
  PCIE_GENERATION("nvmlDeviceGetCurrPcieLinkGeneration", "nvmlDevice_t, unsigned int*"),
  PCIE_GENERATION_MAX("nvmlDeviceGetMaxPcieLinkGeneration", "nvmlDevice_t, unsigned int*"),
  PCIE_WIDTH("nvmlDeviceGetCurrPcieLinkWidth", "nvmlDevice_t, unsigned int*"),
  PCIE_WIDTH_MAX("nvmlDeviceGetMaxPcieLinkWidth", "nvmlDevice_t, unsigned int*"),
  PCIE_REPLAYS("nvmlDeviceGetPcieReplayCounter", "nvmlDevice_t, unsigned int*"),
  PCIE_THROUGHPUT(
      "nvmlDeviceGetPcieThroughput", "nvmlDevice_t, nvmlPcieUtilCounter_t, unsigned int*"),
  ECC_ERRORS(
      "nvmlDeviceGetTotalEccErrors",
      "nvmlDevice_t, nvmlMemoryErrorType_t, nvmlEccCounterType_t, unsigned long long*"),
  RETIRED_PAGES(
      "nvmlDeviceGetRetiredPages",
      "nvmlDevice_t, nvmlPageRetirementCause_t, unsigned int*, unsigned long long*"),
  RETIREMENT_PENDING("nvmlDeviceGetRetiredPagesPendingStatus", "nvmlDevice_t, nvmlEnableState_t*"),
  REMAPPED_ROWS(
      "nvmlDeviceGetRemappedRows",
      "nvmlDevice_t, unsigned int*, unsigned int*, unsigned int*, unsigned int*"),
  SRAM_STATUS("nvmlDeviceGetSramEccErrorStatus", "nvmlDevice_t, nvmlEccSramErrorStatus_t*"),
  REPAIR_STATUS("nvmlDeviceGetRepairStatus", "nvmlDevice_t, nvmlRepairStatus_t*"),
  UNREPAIRABLE(
      "nvmlDeviceGetUnrepairableMemoryFlag_v1", "nvmlDevice_t, nvmlUnrepairableMemoryStatus_v1_t*"),
  C2C_MODE("nvmlDeviceGetC2cModeInfoV", "nvmlDevice_t, nvmlC2cModeInfo_v1_t*"),
  FABRIC_V("nvmlDeviceGetGpuFabricInfoV", "nvmlDevice_t, nvmlGpuFabricInfoV_t*"),
  FABRIC("nvmlDeviceGetGpuFabricInfo", "nvmlDevice_t, nvmlGpuFabricInfo_t*"),
  LICENSES("nvmlDeviceGetGridLicensableFeatures_v4", "nvmlDevice_t, nvmlGridLicensableFeatures_t*"),
  LINK_STATE("nvmlDeviceGetNvLinkState", "nvmlDevice_t, unsigned int, nvmlEnableState_t*"),
  LINK_REMOTE_PCI(
      "nvmlDeviceGetNvLinkRemotePciInfo_v2", "nvmlDevice_t, unsigned int, nvmlPciInfo_t*"),
  LINK_REMOTE_TYPE(
      "nvmlDeviceGetNvLinkRemoteDeviceType",
      "nvmlDevice_t, unsigned int, nvmlIntNvLinkDeviceType_t*"),
  MIG_MODE("nvmlDeviceGetMigMode", "nvmlDevice_t, unsigned int*, unsigned int*"),
  MIG_COUNT("nvmlDeviceGetMaxMigDeviceCount", "nvmlDevice_t, unsigned int*"),
  MIG_HANDLE("nvmlDeviceGetMigDeviceHandleByIndex", "nvmlDevice_t, unsigned int, nvmlDevice_t*"),
  GPU_INSTANCE("nvmlDeviceGetGpuInstanceId", "nvmlDevice_t, unsigned int*"),
  COMPUTE_INSTANCE("nvmlDeviceGetComputeInstanceId", "nvmlDevice_t, unsigned int*"),
  COMPUTE_PROCESSES_V3(
      "nvmlDeviceGetComputeRunningProcesses_v3", "nvmlDevice_t, unsigned int*, nvmlProcessInfo_t*"),
  COMPUTE_PROCESSES_V2(
      "nvmlDeviceGetComputeRunningProcesses_v2",
      "nvmlDevice_t, unsigned int*, nvmlProcessInfo_v2_t*"),
  GRAPHICS_PROCESSES_V3(
      "nvmlDeviceGetGraphicsRunningProcesses_v3",
      "nvmlDevice_t, unsigned int*, nvmlProcessInfo_t*"),
  GRAPHICS_PROCESSES_V2(
      "nvmlDeviceGetGraphicsRunningProcesses_v2",
      "nvmlDevice_t, unsigned int*, nvmlProcessInfo_v2_t*"),
  MPS_PROCESSES_V3(
      "nvmlDeviceGetMPSComputeRunningProcesses_v3",
      "nvmlDevice_t, unsigned int*, nvmlProcessInfo_t*"),
  MPS_PROCESSES_V2(
      "nvmlDeviceGetMPSComputeRunningProcesses_v2",
      "nvmlDevice_t, unsigned int*, nvmlProcessInfo_v2_t*"),
  PROCESS_LOAD(
      "nvmlDeviceGetProcessUtilization",
      "nvmlDevice_t, nvmlProcessUtilizationSample_t*, unsigned int*, unsigned long long"),
  REGISTER_EVENTS("nvmlDeviceRegisterEvents", "nvmlDevice_t, unsigned long long, nvmlEventSet_t"),
  EVENTS_CREATE("nvmlEventSetCreate", "nvmlEventSet_t*"),
  EVENTS_WAIT("nvmlEventSetWait_v2", "nvmlEventSet_t, nvmlEventData_t*, unsigned int"),
  EVENTS_FREE("nvmlEventSetFree", "nvmlEventSet_t"),
  GPM_SUPPORT("nvmlGpmQueryDeviceSupport", "nvmlDevice_t, nvmlGpmSupport_t*"),
  GPM_SAMPLE("nvmlGpmSampleGet", "nvmlDevice_t, nvmlGpmSample_t"),
  GPM_MIG_SAMPLE("nvmlGpmMigSampleGet", "nvmlDevice_t, unsigned int, nvmlGpmSample_t"),
  GPM_ALLOCATE("nvmlGpmSampleAlloc", "nvmlGpmSample_t*"),
  GPM_FREE("nvmlGpmSampleFree", "nvmlGpmSample_t"),
  GPM_METRICS("nvmlGpmMetricsGet", "nvmlGpmMetricsGet_t*"),
  NVML_VERSION("nvmlSystemGetNVMLVersion", "char*, unsigned int"),
  CUDA_VERSION("nvmlSystemGetCudaDriverVersion_v2", "int*"),
  CONFIDENTIAL("nvmlSystemGetConfComputeState", "nvmlConfComputeSystemState_t*"),
  BRAND("nvmlDeviceGetBrand", "nvmlDevice_t, nvmlBrandType_t*"),
  COMPUTE_CAPABILITY("nvmlDeviceGetCudaComputeCapability", "nvmlDevice_t, int*, int*"),
  INFOROM("nvmlDeviceGetInforomVersion", "nvmlDevice_t, nvmlInforomObject_t, char*, unsigned int"),
  INFOROM_IMAGE("nvmlDeviceGetInforomImageVersion", "nvmlDevice_t, char*, unsigned int"),
  INFOROM_CHECKSUM("nvmlDeviceGetInforomConfigurationChecksum", "nvmlDevice_t, unsigned int*"),
  COMPUTE_MODE("nvmlDeviceGetComputeMode", "nvmlDevice_t, nvmlComputeMode_t*"),
  VIRTUALIZATION("nvmlDeviceGetVirtualizationMode", "nvmlDevice_t, nvmlGpuVirtualizationMode_t*"),
  ECC_MODE("nvmlDeviceGetEccMode", "nvmlDevice_t, nvmlEnableState_t*, nvmlEnableState_t*"),
  AUTO_BOOST(
      "nvmlDeviceGetAutoBoostedClocksEnabled",
      "nvmlDevice_t, nvmlEnableState_t*, nvmlEnableState_t*"),
  THRESHOLD(
      "nvmlDeviceGetTemperatureThreshold",
      "nvmlDevice_t, nvmlTemperatureThresholds_t, unsigned int*"),
  MARGIN("nvmlDeviceGetMarginTemperature", "nvmlDevice_t, nvmlMarginTemperature_t*"),
  POWER_LIMIT_SET("nvmlDeviceGetPowerManagementLimit", "nvmlDevice_t, unsigned int*"),
  POWER_RANGE(
      "nvmlDeviceGetPowerManagementLimitConstraints", "nvmlDevice_t, unsigned int*, unsigned int*"),
  BAR1("nvmlDeviceGetBAR1MemoryInfo", "nvmlDevice_t, nvmlBAR1Memory_t*"),
  ECC_BY_LOCATION(
      "nvmlDeviceGetMemoryErrorCounter",
      "nvmlDevice_t, nvmlMemoryErrorType_t, nvmlEccCounterType_t, nvmlMemoryLocation_t,"
          + " unsigned long long*"),
  SPARE_ROWS(
      "nvmlDeviceGetRowRemapperHistogram", "nvmlDevice_t, nvmlRowRemapperHistogramValues_t*"),
  LINK_ERRORS(
      "nvmlDeviceGetNvLinkErrorCounter",
      "nvmlDevice_t, unsigned int, nvmlNvLinkErrorCounter_t, unsigned long long*"),
  PERSISTENCE("nvmlDeviceGetPersistenceMode", "nvmlDevice_t, nvmlEnableState_t*"),
  SET_PERSISTENCE("nvmlDeviceSetPersistenceMode", "nvmlDevice_t, nvmlEnableState_t"),
  DRAIN_STATE("nvmlDeviceQueryDrainState", "nvmlPciInfo_t*, nvmlEnableState_t*"),
  SET_DRAIN_STATE("nvmlDeviceModifyDrainState", "nvmlPciInfo_t*, nvmlEnableState_t"),
  FAN_COUNT("nvmlDeviceGetNumFans", "nvmlDevice_t, unsigned int*"),
  FAN_POLICY(
      "nvmlDeviceGetFanControlPolicy_v2", "nvmlDevice_t, unsigned int, nvmlFanControlPolicy_t*"),
  FAN_TARGET("nvmlDeviceGetTargetFanSpeed", "nvmlDevice_t, unsigned int, unsigned int*"),
  SET_FAN("nvmlDeviceSetFanSpeed_v2", "nvmlDevice_t, unsigned int, unsigned int"),
  SET_FAN_DEFAULT("nvmlDeviceSetDefaultFanSpeed_v2", "nvmlDevice_t, unsigned int");

  /** Without these there is nothing to watch. Any other symbol costs only its own reading. */
  static final List<Call> REQUIRED = List.of(INIT, COUNT, HANDLE);

  private static final Set<String> WIDE_VALUES =
      Set.of("nvmlDevice_t", "nvmlEventSet_t", "nvmlGpmSample_t", "unsigned long long");

  private final String symbol;
  private final String parameters;

  Call(String symbol, String parameters) {
    this.symbol = symbol;
    this.parameters = parameters;
  }

  String symbol() {
    return symbol;
  }

  List<String> parameters() {
    return parameters.isEmpty() ? List.of() : List.of(parameters.split(", ", -1));
  }

  /** Whether a parameter of this C type has 64 bits rather than 32. */
  static boolean isWide(String type) {
    return type.endsWith("*") || WIDE_VALUES.contains(type);
  }
}
