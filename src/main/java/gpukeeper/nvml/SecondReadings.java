package gpukeeper.nvml;

import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Sample;
import java.util.Map;

/** The readings that are taken once a second. */
final class SecondReadings {
  private static final Map<Reading, Integer> REASON_BITS =
      Map.of(
          Reading.IDLE, Constants.REASON_IDLE,
          Reading.APPLICATION_CLOCKS, Constants.REASON_APPLICATION_CLOCKS,
          Reading.POWER_CAP, Constants.REASON_POWER_CAP,
          Reading.HARDWARE_SLOWDOWN, Constants.REASON_HARDWARE_SLOWDOWN,
          Reading.SYNC_BOOST, Constants.REASON_SYNC_BOOST,
          Reading.SOFTWARE_THERMAL, Constants.REASON_SOFTWARE_THERMAL,
          Reading.HARDWARE_THERMAL, Constants.REASON_HARDWARE_THERMAL,
          Reading.POWER_BRAKE, Constants.REASON_POWER_BRAKE,
          Reading.DISPLAY_CLOCKS, Constants.REASON_DISPLAY_CLOCKS);

  /** Leaves room for new reasons. A mask above it is garbage, and would raise false alarms. */
  private static final int HIGHEST_MASK = 0xffff;

  private SecondReadings() {}

  static void read(Query gpu) {
    Sample into = gpu.sample();
    if (gpu.ask(Call.ENERGY, gpu.scratch.blank(Long.BYTES)).ok()) {
      into.set(Reading.ENERGY, gpu.scratch.u64(0) / 1000);
    }
    into.set(Reading.TEMPERATURE, temperature(gpu));
    into.set(Reading.MEMORY_TEMPERATURE, gpu.field(Constants.FIELD_MEMORY_TEMPERATURE, 0));
    into.set(Reading.RECOVERY_ACTION, gpu.field(Constants.FIELD_RECOVERY_ACTION, 0));
    into.set(Reading.GRAPHICS_CLOCK, gpu.u32(Call.CLOCK, Constants.CLOCK_GRAPHICS) * 1e6);
    into.set(Reading.SM_CLOCK, gpu.u32(Call.CLOCK, Constants.CLOCK_SM) * 1e6);
    into.set(Reading.MEMORY_CLOCK, gpu.u32(Call.CLOCK, Constants.CLOCK_MEMORY) * 1e6);
    into.set(Reading.PERFORMANCE_STATE, gpu.u32(Call.PERFORMANCE_STATE));
    clockEventReasons(gpu);
  }

  static double temperature(Query gpu) {
    Scratch out = gpu.scratch;
    long struct = out.versioned(Layout.TEMPERATURE_SIZE, Layout.TEMPERATURE_VERSION);
    out.putInt(Layout.TEMPERATURE_SENSOR, Constants.SENSOR_GPU);
    ReturnCode code = gpu.ask(Call.TEMPERATURE_V, struct);
    if (code.unsupported()) {
      return gpu.u32(Call.TEMPERATURE, Constants.SENSOR_GPU);
    }
    return code.ok() ? out.rawInt(Layout.TEMPERATURE_DEGREES) : Double.NaN;
  }

  private static void clockEventReasons(Query gpu) {
    ReturnCode code = gpu.ask(Call.EVENT_REASONS, gpu.scratch.blank(Long.BYTES));
    if (code.unsupported()) {
      code = gpu.ask(Call.THROTTLE_REASONS, gpu.scratch.blank(Long.BYTES));
    }
    if (code.ok() && gpu.scratch.u64(0) <= HIGHEST_MASK) {
      long mask = gpu.scratch.rawLong(0);
      REASON_BITS.forEach((reason, bit) -> gpu.sample().set(reason, (mask & bit) == 0 ? 0 : 1));
    }
  }
}
