package gpukeeper.nvml;

import java.util.Map;

/**
 * The calls of the fast tier, directly mapped so that they allocate nothing. JNA binds a class
 * whole or not at all, so each symbol has a class of its own. Pointers travel as longs.
 */
final class DirectCalls {
  static final Map<Call, Class<?>> HOLDERS =
      Map.of(
          Call.FIELD_VALUES, FieldValues.class,
          Call.POWER_USAGE, PowerUsage.class,
          Call.UTILIZATION, Utilization.class,
          Call.MEMORY_V2, MemoryV2.class,
          Call.MEMORY_V1, MemoryV1.class);

  private DirectCalls() {}

  static int invoke(Call call, long device, long second, long third) {
    return switch (call) {
      case FIELD_VALUES -> FieldValues.nvmlDeviceGetFieldValues(device, (int) second, third);
      case POWER_USAGE -> PowerUsage.nvmlDeviceGetPowerUsage(device, second);
      case UTILIZATION -> Utilization.nvmlDeviceGetUtilizationRates(device, second);
      case MEMORY_V2 -> MemoryV2.nvmlDeviceGetMemoryInfo_v2(device, second);
      case MEMORY_V1 -> MemoryV1.nvmlDeviceGetMemoryInfo(device, second);
      default -> throw new IllegalArgumentException(call + " is not mapped directly");
    };
  }

  private static final class FieldValues {
    static native int nvmlDeviceGetFieldValues(long device, int count, long values);
  }

  private static final class PowerUsage {
    static native int nvmlDeviceGetPowerUsage(long device, long milliwatts);
  }

  private static final class Utilization {
    static native int nvmlDeviceGetUtilizationRates(long device, long utilization);
  }

  private static final class MemoryV2 {
    static native int nvmlDeviceGetMemoryInfo_v2(long device, long memory);
  }

  private static final class MemoryV1 {
    static native int nvmlDeviceGetMemoryInfo(long device, long memory);
  }
}
