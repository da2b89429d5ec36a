package gpukeeper.source.nvml;

import java.util.Map;

/**
 * The frequent calls, directly mapped so that they allocate nothing and cost little. JNA binds a
 * class whole or not at all, so each symbol has a class of its own. Pointers travel as longs.
 */
final class DirectCalls {
  static final Map<Call, Class<?>> HOLDERS =
      Map.ofEntries(
          Map.entry(Call.FIELD_VALUES, FieldValues.class),
          Map.entry(Call.POWER_USAGE, PowerUsage.class),
          Map.entry(Call.UTILIZATION, Utilization.class),
          Map.entry(Call.MEMORY_V2, MemoryV2.class),
          Map.entry(Call.MEMORY_V1, MemoryV1.class),
          Map.entry(Call.ENERGY, Energy.class),
          Map.entry(Call.CLOCK, ClockInfo.class),
          Map.entry(Call.TEMPERATURE_V, Temperature.class),
          Map.entry(Call.PERFORMANCE_STATE, PerformanceState.class),
          Map.entry(Call.EVENT_REASONS, EventReasons.class),
          Map.entry(Call.LINK_STATE, LinkState.class),
          Map.entry(Call.LINK_REMOTE_TYPE, LinkRemoteType.class));

  private DirectCalls() {}

  static int invoke(Call call, long device, long second, long third) {
    return switch (call) {
      case FIELD_VALUES -> FieldValues.nvmlDeviceGetFieldValues(device, (int) second, third);
      case POWER_USAGE -> PowerUsage.nvmlDeviceGetPowerUsage(device, second);
      case UTILIZATION -> Utilization.nvmlDeviceGetUtilizationRates(device, second);
      case MEMORY_V2 -> MemoryV2.nvmlDeviceGetMemoryInfo_v2(device, second);
      case MEMORY_V1 -> MemoryV1.nvmlDeviceGetMemoryInfo(device, second);
      case ENERGY -> Energy.nvmlDeviceGetTotalEnergyConsumption(device, second);
      case CLOCK -> ClockInfo.nvmlDeviceGetClockInfo(device, (int) second, third);
      case TEMPERATURE_V -> Temperature.nvmlDeviceGetTemperatureV(device, second);
      case PERFORMANCE_STATE -> PerformanceState.nvmlDeviceGetPerformanceState(device, second);
      case EVENT_REASONS -> EventReasons.nvmlDeviceGetCurrentClocksEventReasons(device, second);
      case LINK_STATE -> LinkState.nvmlDeviceGetNvLinkState(device, (int) second, third);
      case LINK_REMOTE_TYPE ->
          LinkRemoteType.nvmlDeviceGetNvLinkRemoteDeviceType(device, (int) second, third);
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

  private static final class Energy {
    static native int nvmlDeviceGetTotalEnergyConsumption(long device, long millijoules);
  }

  private static final class ClockInfo {
    static native int nvmlDeviceGetClockInfo(long device, int clock, long megahertz);
  }

  private static final class Temperature {
    static native int nvmlDeviceGetTemperatureV(long device, long temperature);
  }

  private static final class PerformanceState {
    static native int nvmlDeviceGetPerformanceState(long device, long state);
  }

  private static final class EventReasons {
    static native int nvmlDeviceGetCurrentClocksEventReasons(long device, long reasons);
  }

  private static final class LinkState {
    static native int nvmlDeviceGetNvLinkState(long device, int link, long state);
  }

  private static final class LinkRemoteType {
    static native int nvmlDeviceGetNvLinkRemoteDeviceType(long device, int link, long type);
  }
}
