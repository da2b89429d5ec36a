package gpukeeper.source.nvml;

/** The numbers of {@code nvml.h} that the binding passes or compares. */
final class Constants {
  // String buffers
  @C("NVML_DEVICE_UUID_V2_BUFFER_SIZE")
  static final int UUID_SIZE = 96;

  @C("NVML_DEVICE_NAME_V2_BUFFER_SIZE")
  static final int NAME_SIZE = 96;

  @C("NVML_DEVICE_SERIAL_BUFFER_SIZE")
  static final int SERIAL_SIZE = 30;

  @C("NVML_DEVICE_PART_NUMBER_BUFFER_SIZE")
  static final int PART_NUMBER_SIZE = 80;

  @C("NVML_DEVICE_VBIOS_VERSION_BUFFER_SIZE")
  static final int VBIOS_SIZE = 32;

  @C("NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE")
  static final int DRIVER_VERSION_SIZE = 80;

  @C("NVML_SYSTEM_NVML_VERSION_BUFFER_SIZE")
  static final int NVML_VERSION_SIZE = 80;

  @C("NVML_DEVICE_INFOROM_VERSION_BUFFER_SIZE")
  static final int INFOROM_SIZE = 16;

  // Arguments
  @C("NVML_TEMPERATURE_GPU")
  static final int SENSOR_GPU = 0;

  @C("NVML_TEMPERATURE_THRESHOLD_SLOWDOWN")
  static final int THRESHOLD_SLOWDOWN = 1;

  @C("NVML_CLOCK_GRAPHICS")
  static final int CLOCK_GRAPHICS = 0;

  @C("NVML_CLOCK_SM")
  static final int CLOCK_SM = 1;

  @C("NVML_CLOCK_MEM")
  static final int CLOCK_MEMORY = 2;

  @C("NVML_PCIE_UTIL_TX_BYTES")
  static final int PCIE_TX = 0;

  @C("NVML_PCIE_UTIL_RX_BYTES")
  static final int PCIE_RX = 1;

  @C("NVML_MEMORY_ERROR_TYPE_CORRECTED")
  static final int ECC_CORRECTED = 0;

  @C("NVML_MEMORY_ERROR_TYPE_UNCORRECTED")
  static final int ECC_UNCORRECTED = 1;

  @C("NVML_VOLATILE_ECC")
  static final int ECC_VOLATILE = 0;

  @C("NVML_AGGREGATE_ECC")
  static final int ECC_AGGREGATE = 1;

  @C("NVML_PAGE_RETIREMENT_CAUSE_MULTIPLE_SINGLE_BIT_ECC_ERRORS")
  static final int RETIRED_SINGLE_BIT = 0;

  @C("NVML_PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR")
  static final int RETIRED_DOUBLE_BIT = 1;

  @C("NVML_FEATURE_ENABLED")
  static final int ENABLED = 1;

  @C("NVML_FEATURE_DISABLED")
  static final int DISABLED = 0;

  @C("NVML_DEVICE_MIG_ENABLE")
  static final int MIG_ENABLED = 1;

  @C("NVML_NVLINK_DEVICE_TYPE_GPU")
  static final int REMOTE_GPU = 0;

  @C("NVML_NVLINK_DEVICE_TYPE_SWITCH")
  static final int REMOTE_SWITCH = 2;

  @C("NVML_NVLINK_ERROR_DL_REPLAY")
  static final int LINK_REPLAYS = 0;

  @C("NVML_NVLINK_ERROR_DL_RECOVERY")
  static final int LINK_RECOVERIES = 1;

  @C("NVML_NVLINK_ERROR_DL_CRC_FLIT")
  static final int LINK_FLIT_ERRORS = 2;

  @C("NVML_NVLINK_ERROR_DL_CRC_DATA")
  static final int LINK_DATA_ERRORS = 3;

  @C("NVML_GPU_FABRIC_STATE_COMPLETED")
  static final int FABRIC_COMPLETED = 3;

  @C("NVML_FAN_POLICY_MANUAL")
  static final int FAN_POLICY_MANUAL = 1;

  @C("nvmlEventTypeXidCriticalError")
  static final int EVENT_XID = 8;

  // Clock event reasons
  @C("nvmlClocksEventReasonGpuIdle")
  static final int REASON_IDLE = 0x1;

  @C("nvmlClocksEventReasonApplicationsClocksSetting")
  static final int REASON_APPLICATION_CLOCKS = 0x2;

  @C("nvmlClocksEventReasonSwPowerCap")
  static final int REASON_POWER_CAP = 0x4;

  @C("nvmlClocksThrottleReasonHwSlowdown")
  static final int REASON_HARDWARE_SLOWDOWN = 0x8;

  @C("nvmlClocksEventReasonSyncBoost")
  static final int REASON_SYNC_BOOST = 0x10;

  @C("nvmlClocksEventReasonSwThermalSlowdown")
  static final int REASON_SOFTWARE_THERMAL = 0x20;

  @C("nvmlClocksThrottleReasonHwThermalSlowdown")
  static final int REASON_HARDWARE_THERMAL = 0x40;

  @C("nvmlClocksThrottleReasonHwPowerBrakeSlowdown")
  static final int REASON_POWER_BRAKE = 0x80;

  @C("nvmlClocksEventReasonDisplayClockSetting")
  static final int REASON_DISPLAY_CLOCKS = 0x100;

  // Field ids
  @C("NVML_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL")
  static final int FIELD_CRC_TOTAL = 38;

  @C("NVML_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL")
  static final int FIELD_REPLAY_TOTAL = 52;

  @C("NVML_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL")
  static final int FIELD_RECOVERY_TOTAL = 59;

  @C("NVML_FI_DEV_MEMORY_TEMP")
  static final int FIELD_MEMORY_TEMPERATURE = 82;

  @C("NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX")
  static final int FIELD_NVLINK_TX = 138;

  @C("NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX")
  static final int FIELD_NVLINK_RX = 139;

  @C("NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY")
  static final int FIELD_LINK_REPLAY = 161;

  @C("NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY")
  static final int FIELD_LINK_RECOVERY = 162;

  @C("NVML_FI_DEV_NVLINK_ERROR_DL_CRC")
  static final int FIELD_LINK_CRC = 163;

  @C("NVML_FI_DEV_POWER_INSTANT")
  static final int FIELD_POWER_INSTANT = 186;

  @C("NVML_FI_DEV_NVLINK_COUNT_RCV_ERRORS")
  static final int FIELD_LINK5_RECEIVE_ERRORS = 208;

  @C("NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS")
  static final int FIELD_LINK5_RECOVERY = 215;

  @C("NVML_FI_DEV_GET_GPU_RECOVERY_ACTION")
  static final int FIELD_RECOVERY_ACTION = 230;

  /** From this one on, ids mean other things to some drivers before 590. */
  @C("NVML_FI_PWR_SMOOTHING_ENABLED")
  static final int FIELD_FIRST_MOVED = 251;

  // Types of a field's value
  @C("NVML_VALUE_TYPE_DOUBLE")
  static final int TYPE_DOUBLE = 0;

  @C("NVML_VALUE_TYPE_UNSIGNED_INT")
  static final int TYPE_U32 = 1;

  @C("NVML_VALUE_TYPE_UNSIGNED_LONG")
  static final int TYPE_ULONG = 2;

  @C("NVML_VALUE_TYPE_UNSIGNED_LONG_LONG")
  static final int TYPE_U64 = 3;

  @C("NVML_VALUE_TYPE_SIGNED_LONG_LONG")
  static final int TYPE_I64 = 4;

  @C("NVML_VALUE_TYPE_SIGNED_INT")
  static final int TYPE_I32 = 5;

  @C("NVML_VALUE_TYPE_UNSIGNED_SHORT")
  static final int TYPE_U16 = 6;

  // GPM metric ids
  @C("NVML_GPM_METRIC_GRAPHICS_UTIL")
  static final int GPM_GRAPHICS = 1;

  @C("NVML_GPM_METRIC_SM_UTIL")
  static final int GPM_SM = 2;

  @C("NVML_GPM_METRIC_SM_OCCUPANCY")
  static final int GPM_OCCUPANCY = 3;

  @C("NVML_GPM_METRIC_ANY_TENSOR_UTIL")
  static final int GPM_TENSOR = 5;

  @C("NVML_GPM_METRIC_DRAM_BW_UTIL")
  static final int GPM_DRAM = 10;

  private Constants() {}
}
