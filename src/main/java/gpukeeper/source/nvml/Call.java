package gpukeeper.source.nvml;

import java.util.List;
import java.util.Set;

/**
 * Every NVML function that the binding uses, with the C parameters that follow the card's handle.
 * JNA sees no macros, so each symbol is spelled with its version. All return {@code nvmlReturn_t}.
 */
enum Call {
  INIT("nvmlInit_v2", Takes.NO_CARD, ""),
  SHUTDOWN("nvmlShutdown", Takes.NO_CARD, ""),
  DRIVER_VERSION("nvmlSystemGetDriverVersion", Takes.NO_CARD, "char*, unsigned int"),
  COUNT("nvmlDeviceGetCount_v2", Takes.NO_CARD, "unsigned int*"),
  HANDLE("nvmlDeviceGetHandleByIndex_v2", Takes.NO_CARD, "unsigned int, nvmlDevice_t*"),
  UUID("nvmlDeviceGetUUID", "char*, unsigned int"),
  NAME("nvmlDeviceGetName", "char*, unsigned int"),
  SERIAL("nvmlDeviceGetSerial", "char*, unsigned int"),
  PART_NUMBER("nvmlDeviceGetBoardPartNumber", "char*, unsigned int"),
  VBIOS("nvmlDeviceGetVbiosVersion", "char*, unsigned int"),
  MINOR("nvmlDeviceGetMinorNumber", "unsigned int*"),
  MODULE_ID("nvmlDeviceGetModuleId", "unsigned int*"),
  PCI_INFO("nvmlDeviceGetPciInfo_v3", "nvmlPciInfo_t*"),
  PLATFORM_INFO("nvmlDeviceGetPlatformInfo", "nvmlPlatformInfo_t*"),
  FIELD_VALUES("nvmlDeviceGetFieldValues", "int, nvmlFieldValue_t*"),
  POWER_USAGE("nvmlDeviceGetPowerUsage", "unsigned int*"),
  UTILIZATION("nvmlDeviceGetUtilizationRates", "nvmlUtilization_t*"),
  MEMORY_V2("nvmlDeviceGetMemoryInfo_v2", "nvmlMemory_v2_t*"),
  MEMORY_V1("nvmlDeviceGetMemoryInfo", "nvmlMemory_t*"),
  POWER_LIMIT("nvmlDeviceGetEnforcedPowerLimit", "unsigned int*"),
  POWER_LIMIT_DEFAULT("nvmlDeviceGetPowerManagementDefaultLimit", "unsigned int*"),
  ENERGY("nvmlDeviceGetTotalEnergyConsumption", "unsigned long long*"),
  TEMPERATURE_V("nvmlDeviceGetTemperatureV", "nvmlTemperature_t*"),
  TEMPERATURE("nvmlDeviceGetTemperature", "nvmlTemperatureSensors_t, unsigned int*"),
  FAN_SPEED("nvmlDeviceGetFanSpeed", "unsigned int*"),
  CLOCK("nvmlDeviceGetClockInfo", "nvmlClockType_t, unsigned int*"),
  CLOCK_MAX("nvmlDeviceGetMaxClockInfo", "nvmlClockType_t, unsigned int*"),
  CLOCK_APPLICATION("nvmlDeviceGetApplicationsClock", "nvmlClockType_t, unsigned int*"),
  PERFORMANCE_STATE("nvmlDeviceGetPerformanceState", "nvmlPstates_t*"),
  EVENT_REASONS("nvmlDeviceGetCurrentClocksEventReasons", "unsigned long long*"),
  THROTTLE_REASONS("nvmlDeviceGetCurrentClocksThrottleReasons", "unsigned long long*"),
  ENCODER("nvmlDeviceGetEncoderUtilization", "unsigned int*, unsigned int*"),
  DECODER("nvmlDeviceGetDecoderUtilization", "unsigned int*, unsigned int*"),
  PCIE_GENERATION("nvmlDeviceGetCurrPcieLinkGeneration", "unsigned int*"),
  PCIE_GENERATION_MAX("nvmlDeviceGetMaxPcieLinkGeneration", "unsigned int*"),
  PCIE_WIDTH("nvmlDeviceGetCurrPcieLinkWidth", "unsigned int*"),
  PCIE_WIDTH_MAX("nvmlDeviceGetMaxPcieLinkWidth", "unsigned int*"),
  PCIE_REPLAYS("nvmlDeviceGetPcieReplayCounter", "unsigned int*"),
  PCIE_THROUGHPUT("nvmlDeviceGetPcieThroughput", "nvmlPcieUtilCounter_t, unsigned int*"),
  ECC_ERRORS(
      "nvmlDeviceGetTotalEccErrors",
      "nvmlMemoryErrorType_t, nvmlEccCounterType_t, unsigned long long*"),
  RETIRED_PAGES(
      "nvmlDeviceGetRetiredPages", "nvmlPageRetirementCause_t, unsigned int*, unsigned long long*"),
  RETIREMENT_PENDING("nvmlDeviceGetRetiredPagesPendingStatus", "nvmlEnableState_t*"),
  REMAPPED_ROWS(
      "nvmlDeviceGetRemappedRows", "unsigned int*, unsigned int*, unsigned int*, unsigned int*"),
  SRAM_STATUS("nvmlDeviceGetSramEccErrorStatus", "nvmlEccSramErrorStatus_t*"),
  REPAIR_STATUS("nvmlDeviceGetRepairStatus", "nvmlRepairStatus_t*"),
  UNREPAIRABLE("nvmlDeviceGetUnrepairableMemoryFlag_v1", "nvmlUnrepairableMemoryStatus_v1_t*"),
  C2C_MODE("nvmlDeviceGetC2cModeInfoV", "nvmlC2cModeInfo_v1_t*"),
  FABRIC_V("nvmlDeviceGetGpuFabricInfoV", "nvmlGpuFabricInfoV_t*"),
  FABRIC("nvmlDeviceGetGpuFabricInfo", "nvmlGpuFabricInfo_t*"),
  LICENSES("nvmlDeviceGetGridLicensableFeatures_v4", "nvmlGridLicensableFeatures_t*"),
  LINK_STATE("nvmlDeviceGetNvLinkState", "unsigned int, nvmlEnableState_t*"),
  LINK_REMOTE_PCI("nvmlDeviceGetNvLinkRemotePciInfo_v2", "unsigned int, nvmlPciInfo_t*"),
  LINK_REMOTE_TYPE(
      "nvmlDeviceGetNvLinkRemoteDeviceType", "unsigned int, nvmlIntNvLinkDeviceType_t*"),
  MIG_MODE("nvmlDeviceGetMigMode", "unsigned int*, unsigned int*"),
  MIG_COUNT("nvmlDeviceGetMaxMigDeviceCount", "unsigned int*"),
  MIG_HANDLE("nvmlDeviceGetMigDeviceHandleByIndex", "unsigned int, nvmlDevice_t*"),
  GPU_INSTANCE("nvmlDeviceGetGpuInstanceId", "unsigned int*"),
  COMPUTE_INSTANCE("nvmlDeviceGetComputeInstanceId", "unsigned int*"),
  COMPUTE_PROCESSES_V3(
      "nvmlDeviceGetComputeRunningProcesses_v3", "unsigned int*, nvmlProcessInfo_t*"),
  COMPUTE_PROCESSES_V2(
      "nvmlDeviceGetComputeRunningProcesses_v2", "unsigned int*, nvmlProcessInfo_v2_t*"),
  GRAPHICS_PROCESSES_V3(
      "nvmlDeviceGetGraphicsRunningProcesses_v3", "unsigned int*, nvmlProcessInfo_t*"),
  GRAPHICS_PROCESSES_V2(
      "nvmlDeviceGetGraphicsRunningProcesses_v2", "unsigned int*, nvmlProcessInfo_v2_t*"),
  MPS_PROCESSES_V3(
      "nvmlDeviceGetMPSComputeRunningProcesses_v3", "unsigned int*, nvmlProcessInfo_t*"),
  MPS_PROCESSES_V2(
      "nvmlDeviceGetMPSComputeRunningProcesses_v2", "unsigned int*, nvmlProcessInfo_v2_t*"),
  PROCESS_LOAD(
      "nvmlDeviceGetProcessUtilization",
      "nvmlProcessUtilizationSample_t*, unsigned int*, unsigned long long"),
  REGISTER_EVENTS("nvmlDeviceRegisterEvents", "unsigned long long, nvmlEventSet_t"),
  EVENTS_CREATE("nvmlEventSetCreate", Takes.NO_CARD, "nvmlEventSet_t*"),
  EVENTS_WAIT(
      "nvmlEventSetWait_v2", Takes.NO_CARD, "nvmlEventSet_t, nvmlEventData_t*, unsigned int"),
  EVENTS_FREE("nvmlEventSetFree", Takes.NO_CARD, "nvmlEventSet_t"),
  GPM_SUPPORT("nvmlGpmQueryDeviceSupport", "nvmlGpmSupport_t*"),
  GPM_SAMPLE("nvmlGpmSampleGet", "nvmlGpmSample_t"),
  GPM_MIG_SAMPLE("nvmlGpmMigSampleGet", "unsigned int, nvmlGpmSample_t"),
  GPM_ALLOCATE("nvmlGpmSampleAlloc", Takes.NO_CARD, "nvmlGpmSample_t*"),
  GPM_FREE("nvmlGpmSampleFree", Takes.NO_CARD, "nvmlGpmSample_t"),
  GPM_METRICS("nvmlGpmMetricsGet", Takes.NO_CARD, "nvmlGpmMetricsGet_t*"),
  NVML_VERSION("nvmlSystemGetNVMLVersion", Takes.NO_CARD, "char*, unsigned int"),
  CUDA_VERSION("nvmlSystemGetCudaDriverVersion_v2", Takes.NO_CARD, "int*"),
  CONFIDENTIAL("nvmlSystemGetConfComputeState", Takes.NO_CARD, "nvmlConfComputeSystemState_t*"),
  BRAND("nvmlDeviceGetBrand", "nvmlBrandType_t*"),
  COMPUTE_CAPABILITY("nvmlDeviceGetCudaComputeCapability", "int*, int*"),
  INFOROM("nvmlDeviceGetInforomVersion", "nvmlInforomObject_t, char*, unsigned int"),
  INFOROM_IMAGE("nvmlDeviceGetInforomImageVersion", "char*, unsigned int"),
  INFOROM_CHECKSUM("nvmlDeviceGetInforomConfigurationChecksum", "unsigned int*"),
  COMPUTE_MODE("nvmlDeviceGetComputeMode", "nvmlComputeMode_t*"),
  VIRTUALIZATION("nvmlDeviceGetVirtualizationMode", "nvmlGpuVirtualizationMode_t*"),
  ECC_MODE("nvmlDeviceGetEccMode", "nvmlEnableState_t*, nvmlEnableState_t*"),
  AUTO_BOOST("nvmlDeviceGetAutoBoostedClocksEnabled", "nvmlEnableState_t*, nvmlEnableState_t*"),
  THRESHOLD("nvmlDeviceGetTemperatureThreshold", "nvmlTemperatureThresholds_t, unsigned int*"),
  MARGIN("nvmlDeviceGetMarginTemperature", "nvmlMarginTemperature_t*"),
  POWER_LIMIT_SET("nvmlDeviceGetPowerManagementLimit", "unsigned int*"),
  POWER_RANGE("nvmlDeviceGetPowerManagementLimitConstraints", "unsigned int*, unsigned int*"),
  BAR1("nvmlDeviceGetBAR1MemoryInfo", "nvmlBAR1Memory_t*"),
  ECC_BY_LOCATION(
      "nvmlDeviceGetMemoryErrorCounter",
      "nvmlMemoryErrorType_t, nvmlEccCounterType_t, nvmlMemoryLocation_t, unsigned long long*"),
  SPARE_ROWS("nvmlDeviceGetRowRemapperHistogram", "nvmlRowRemapperHistogramValues_t*"),
  LINK_ERRORS(
      "nvmlDeviceGetNvLinkErrorCounter",
      "unsigned int, nvmlNvLinkErrorCounter_t, unsigned long long*"),
  PERSISTENCE("nvmlDeviceGetPersistenceMode", "nvmlEnableState_t*"),
  SET_PERSISTENCE("nvmlDeviceSetPersistenceMode", "nvmlEnableState_t"),
  DRAIN_STATE("nvmlDeviceQueryDrainState", Takes.NO_CARD, "nvmlPciInfo_t*, nvmlEnableState_t*"),
  SET_DRAIN_STATE("nvmlDeviceModifyDrainState", Takes.NO_CARD, "nvmlPciInfo_t*, nvmlEnableState_t"),
  FAN_COUNT("nvmlDeviceGetNumFans", "unsigned int*"),
  FAN_POLICY("nvmlDeviceGetFanControlPolicy_v2", "unsigned int, nvmlFanControlPolicy_t*"),
  FAN_TARGET("nvmlDeviceGetTargetFanSpeed", "unsigned int, unsigned int*"),
  SET_FAN("nvmlDeviceSetFanSpeed_v2", "unsigned int, unsigned int"),
  SET_FAN_DEFAULT("nvmlDeviceSetDefaultFanSpeed_v2", "unsigned int");

  /** Without these there is nothing to read. Any other symbol costs only its own reading. */
  static final List<Call> REQUIRED = List.of(INIT, COUNT, HANDLE);

  private static final Set<String> WIDE_VALUES =
      Set.of("nvmlDevice_t", "nvmlEventSet_t", "nvmlGpmSample_t", "unsigned long long");

  private final String symbol;
  private final String parameters;

  private enum Takes {
    CARD,
    NO_CARD
  }

  Call(String symbol, String parameters) {
    this(symbol, Takes.CARD, parameters);
  }

  Call(String symbol, Takes takes, String parameters) {
    this.symbol = symbol;
    this.parameters = takes == Takes.CARD ? "nvmlDevice_t, " + parameters : parameters;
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
