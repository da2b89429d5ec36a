package gpukeeper.source.nvml;

/**
 * The numbers of {@code nvml.h} that the binding passes or compares, under the names that follow
 * {@code NVML_} unless a {@link C} says otherwise.
 */
final class Constants {
  // String buffers
  static final int DEVICE_UUID_V2_BUFFER_SIZE = 96;
  static final int DEVICE_NAME_V2_BUFFER_SIZE = 96;
  static final int DEVICE_PCI_BUS_ID_BUFFER_SIZE = 32;
  static final int DEVICE_SERIAL_BUFFER_SIZE = 30;
  static final int DEVICE_PART_NUMBER_BUFFER_SIZE = 80;
  static final int DEVICE_VBIOS_VERSION_BUFFER_SIZE = 32;
  static final int SYSTEM_DRIVER_VERSION_BUFFER_SIZE = 80;
  static final int SYSTEM_NVML_VERSION_BUFFER_SIZE = 80;
  static final int DEVICE_INFOROM_VERSION_BUFFER_SIZE = 16;

  // Arguments
  static final int TEMPERATURE_GPU = 0;
  static final int TEMPERATURE_THRESHOLD_SLOWDOWN = 1;
  static final int CLOCK_GRAPHICS = 0;
  static final int CLOCK_SM = 1;
  static final int CLOCK_MEM = 2;
  static final int PCIE_UTIL_TX_BYTES = 0;
  static final int PCIE_UTIL_RX_BYTES = 1;
  static final int MEMORY_ERROR_TYPE_CORRECTED = 0;
  static final int MEMORY_ERROR_TYPE_UNCORRECTED = 1;
  static final int VOLATILE_ECC = 0;
  static final int AGGREGATE_ECC = 1;

  @C("NVML_PAGE_RETIREMENT_CAUSE_MULTIPLE_SINGLE_BIT_ECC_ERRORS")
  static final int RETIRED_SINGLE_BIT = 0;

  @C("NVML_PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR")
  static final int RETIRED_DOUBLE_BIT = 1;

  static final int FEATURE_ENABLED = 1;
  static final int FEATURE_DISABLED = 0;
  static final int DEVICE_MIG_ENABLE = 1;
  static final int NVLINK_DEVICE_TYPE_GPU = 0;
  static final int NVLINK_DEVICE_TYPE_SWITCH = 2;
  static final int NVLINK_ERROR_DL_REPLAY = 0;
  static final int NVLINK_ERROR_DL_RECOVERY = 1;
  static final int NVLINK_ERROR_DL_CRC_FLIT = 2;
  static final int NVLINK_ERROR_DL_CRC_DATA = 3;
  static final int GPU_FABRIC_STATE_COMPLETED = 3;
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
  static final int FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL = 38;
  static final int FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL = 52;
  static final int FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL = 59;
  static final int FI_DEV_MEMORY_TEMP = 82;
  static final int FI_DEV_NVLINK_THROUGHPUT_DATA_TX = 138;
  static final int FI_DEV_NVLINK_THROUGHPUT_DATA_RX = 139;
  static final int FI_DEV_NVLINK_ERROR_DL_REPLAY = 161;
  static final int FI_DEV_NVLINK_ERROR_DL_RECOVERY = 162;
  static final int FI_DEV_NVLINK_ERROR_DL_CRC = 163;
  static final int FI_DEV_POWER_INSTANT = 186;
  static final int FI_DEV_NVLINK_COUNT_RCV_ERRORS = 208;
  static final int FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS = 215;
  static final int FI_DEV_GET_GPU_RECOVERY_ACTION = 230;

  /** From this one on, ids mean other things to some drivers before 590. */
  static final int FI_PWR_SMOOTHING_ENABLED = 251;

  // Types of a field's value
  static final int VALUE_TYPE_DOUBLE = 0;
  static final int VALUE_TYPE_UNSIGNED_INT = 1;
  static final int VALUE_TYPE_UNSIGNED_LONG = 2;
  static final int VALUE_TYPE_UNSIGNED_LONG_LONG = 3;
  static final int VALUE_TYPE_SIGNED_LONG_LONG = 4;
  static final int VALUE_TYPE_SIGNED_INT = 5;
  static final int VALUE_TYPE_UNSIGNED_SHORT = 6;

  // GPM metric ids
  static final int GPM_METRIC_GRAPHICS_UTIL = 1;
  static final int GPM_METRIC_SM_UTIL = 2;
  static final int GPM_METRIC_SM_OCCUPANCY = 3;
  static final int GPM_METRIC_ANY_TENSOR_UTIL = 5;
  static final int GPM_METRIC_DRAM_BW_UTIL = 10;

  private Constants() {}
}
