package gpukeeper.source.nvml;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;

/**
 * The structs of {@code nvml.h} on 64-bit Linux. The table of DCGM's names holds further offsets.
 */
final class Layout {
  /**
   * Holds the {@code SIZE} of this C type, its {@code VERSION} word, and the offsets of members
   * under their own names. A member has four bytes unless it is marked. The system tests check all
   * of it.
   */
  @Retention(RetentionPolicy.RUNTIME)
  @interface Struct {
    String value();

    String version() default "";
  }

  @Retention(RetentionPolicy.RUNTIME)
  @interface U8 {}

  @Retention(RetentionPolicy.RUNTIME)
  @interface U64 {}

  @Struct("nvmlPciInfo_t")
  static final class Pci {
    static final int SIZE = 68;
    static final int DOMAIN = 16;
    static final int BUS = 20;
    static final int DEVICE = 24;

    @C("AT(nvmlPciInfo_t, busId, 32)")
    static final int BUS_ID = 36;
  }

  @Struct("nvmlMemory_t")
  static final class Memory1 {
    static final int SIZE = 24;
    @U64 static final int TOTAL = 0;
    @U64 static final int USED = 16;
  }

  @Struct(value = "nvmlMemory_v2_t", version = "nvmlMemory_v2")
  static final class Memory2 {
    static final int SIZE = 40;
    static final int VERSION = 0x02000028;
    @U64 static final int TOTAL = 8;
    @U64 static final int RESERVED = 16;
    @U64 static final int USED = 32;
  }

  @Struct("nvmlUtilization_t")
  static final class Utilization {
    static final int SIZE = 8;
    static final int GPU = 0;
    static final int MEMORY = 4;
  }

  @Struct(value = "nvmlTemperature_t", version = "nvmlTemperature_v1")
  static final class Temperature {
    static final int SIZE = 12;
    static final int VERSION = 0x0100000c;
    static final int SENSOR_TYPE = 4;
    static final int TEMPERATURE = 8;
  }

  @Struct("nvmlFieldValue_t")
  static final class Field {
    static final int SIZE = 40;
    static final int FIELD_ID = 0;
    static final int SCOPE_ID = 4;
    static final int VALUE_TYPE = 24;
    static final int NVML_RETURN = 28;
    @U64 static final int VALUE = 32;
  }

  @Struct("nvmlProcessInfo_t")
  static final class ProcessInfo {
    static final int SIZE = 24;
    static final int PID = 0;
    @U64 static final int USED_GPU_MEMORY = 8;
    static final int GPU_INSTANCE_ID = 16;
    static final int COMPUTE_INSTANCE_ID = 20;
  }

  @Struct("nvmlProcessUtilizationSample_t")
  static final class ProcessLoad {
    static final int SIZE = 32;
    static final int PID = 0;
    static final int SM_UTIL = 16;
  }

  @Struct("nvmlGridLicensableFeatures_t")
  static final class Licenses {
    static final int SIZE = 860;
    static final int IS_GRID_LICENSE_SUPPORTED = 0;
    static final int LICENSABLE_FEATURES_COUNT = 4;

    @C("AT(nvmlGridLicensableFeatures_t, gridLicensableFeatures[0].featureState, 4)")
    static final int FIRST_STATE = 12;
  }

  @Struct("nvmlEventData_t")
  static final class Event {
    static final int SIZE = 32;
    @U64 static final int DEVICE = 0;
    @U64 static final int EVENT_TYPE = 8;
    @U64 static final int EVENT_DATA = 16;
  }

  @Struct(value = "nvmlEccSramErrorStatus_t", version = "nvmlEccSramErrorStatus_v1")
  static final class Sram {
    static final int SIZE = 104;
    static final int VERSION = 0x01000068;
    @U64 static final int VOLATILE_UNC_PARITY = 32;
    @U64 static final int VOLATILE_UNC_SEC_DED = 40;
    @U64 static final int VOLATILE_COR = 48;
    static final int B_THRESHOLD_EXCEEDED = 96;
  }

  @Struct(value = "nvmlRepairStatus_t", version = "nvmlRepairStatus_v1")
  static final class Repair {
    static final int SIZE = 12;
    static final int VERSION = 0x0100000c;
    static final int B_CHANNEL_REPAIR_PENDING = 4;
    static final int B_TPC_REPAIR_PENDING = 8;
  }

  @Struct("nvmlGpuFabricInfo_t")
  static final class Fabric1 {
    static final int SIZE = 28;
    static final int STATUS = 16;
    @U8 static final int STATE = 24;
  }

  @Struct(value = "nvmlGpuFabricInfo_v2_t", version = "nvmlGpuFabricInfo_v2")
  static final class Fabric2 {
    static final int SIZE = 36;
    static final int VERSION = 0x02000024;
    static final int STATUS = 20;
    @U8 static final int STATE = 28;
    static final int HEALTH_MASK = 32;
    static final int CLIQUE_ID = 24;

    @C("AT(nvmlGpuFabricInfo_v2_t, clusterUuid, 16)")
    static final int CLUSTER = 4;
  }

  @Struct(value = "nvmlGpuFabricInfo_v3_t", version = "nvmlGpuFabricInfo_v3")
  static final class Fabric3 {
    static final int SIZE = 40;
    static final int VERSION = 0x03000028;
    static final int STATUS = 20;
    @U8 static final int STATE = 28;
    static final int HEALTH_MASK = 32;
    @U8 static final int HEALTH_SUMMARY = 36;
  }

  @Struct(value = "nvmlPlatformInfo_t", version = "nvmlPlatformInfo_v2")
  static final class Platform {
    static final int SIZE = 44;
    static final int VERSION = 0x0200002c;
    @U8 static final int SLOT_NUMBER = 36;
    @U8 static final int TRAY_INDEX = 37;

    @C("AT(nvmlPlatformInfo_t, chassisSerialNumber, 16)")
    static final int CHASSIS = 20;

    @C("AT(nvmlPlatformInfo_t, ibGuid, 16)")
    static final int GUID = 4;
  }

  @Struct(value = "nvmlGpmSupport_t", version = "NVML_GPM_SUPPORT_VERSION")
  static final class GpmSupport {
    static final int SIZE = 8;
    static final int VERSION = 1;
    static final int IS_SUPPORTED_DEVICE = 4;
  }

  @Struct(value = "nvmlGpmMetricsGet_t", version = "NVML_GPM_METRICS_GET_VERSION")
  static final class GpmGet {
    static final int SIZE = 13344;
    static final int VERSION = 1;
    static final int NUM_METRICS = 4;
    @U64 static final int SAMPLE1 = 8;
    @U64 static final int SAMPLE2 = 16;

    @C("AT(nvmlGpmMetricsGet_t, metrics[0], 40)")
    static final int METRICS = 24;
  }

  @Struct("nvmlGpmMetric_t")
  static final class GpmMetric {
    static final int SIZE = 40;
    static final int METRIC_ID = 0;
    static final int NVML_RETURN = 4;
    @U64 static final int VALUE = 8;
  }

  @Struct("nvmlConfComputeSystemState_t")
  static final class Confidential {
    static final int SIZE = 12;
    static final int CC_FEATURE = 4;
  }

  @Struct(value = "nvmlMarginTemperature_t", version = "nvmlMarginTemperature_v1")
  static final class Margin {
    static final int SIZE = 8;
    static final int VERSION = 0x01000008;
    static final int MARGIN_TEMPERATURE = 4;
  }

  @C("sizeof(nvmlGridLicensableFeature_t)")
  static final int LICENSE_SIZE = 284;

  @C("sizeof(nvmlBAR1Memory_t)")
  static final int BAR1_SIZE = 24;

  @C("sizeof(nvmlRowRemapperHistogramValues_t)")
  static final int SPARE_ROWS_SIZE = 20;

  private Layout() {}
}
