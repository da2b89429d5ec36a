package gpukeeper.source.nvml;

import gpukeeper.gpu.Reading;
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

  private SecondReadings() {}

  static void read(Query gpu) {
    gpu.fill(Call.ENERGY, Long.BYTES);
    gpu.set(Reading.ENERGY, gpu.scratch.u64(0) / 1000);
    gpu.set(Reading.TEMPERATURE, temperature(gpu));
    Fields fields = gpu.fields();
    fields.add(Constants.FI_DEV_MEMORY_TEMP, 0).add(Constants.FI_DEV_GET_GPU_RECOVERY_ACTION, 0);
    fields.ask(gpu);
    gpu.set(Reading.MEMORY_TEMPERATURE, fields.sum(gpu, Constants.FI_DEV_MEMORY_TEMP));
    gpu.set(Reading.RECOVERY_ACTION, fields.sum(gpu, Constants.FI_DEV_GET_GPU_RECOVERY_ACTION));
    gpu.set(Reading.GRAPHICS_CLOCK, gpu.u32(Call.CLOCK, Constants.CLOCK_GRAPHICS) * 1e6);
    gpu.set(Reading.SM_CLOCK, gpu.u32(Call.CLOCK, Constants.CLOCK_SM) * 1e6);
    gpu.set(Reading.MEMORY_CLOCK, gpu.u32(Call.CLOCK, Constants.CLOCK_MEM) * 1e6);
    gpu.set(Reading.PERFORMANCE_STATE, gpu.u32(Call.PERFORMANCE_STATE));
    clockEventReasons(gpu);
  }

  static double temperature(Query gpu) {
    Scratch out = gpu.scratch;
    long struct = out.versioned(Layout.Temperature.SIZE, Layout.Temperature.VERSION);
    out.putInt(Layout.Temperature.SENSOR_TYPE, Constants.TEMPERATURE_GPU);
    ReturnCode code = gpu.ask(Call.TEMPERATURE_V, struct);
    if (code.unsupported()) {
      // Asked every time, so that a ping always reaches the card.
      code =
          gpu.call(
              Call.TEMPERATURE, gpu.device(), Constants.TEMPERATURE_GPU, out.blank(Long.BYTES));
      return code.ok() ? out.u32(0) : Double.NaN;
    }
    return code.ok() ? out.rawInt(Layout.Temperature.TEMPERATURE) : Double.NaN;
  }

  private static void clockEventReasons(Query gpu) {
    if (gpu.fill(Call.EVENT_REASONS, Long.BYTES).unsupported()) {
      gpu.fill(Call.THROTTLE_REASONS, Long.BYTES);
    }
    // A mask outside its range is garbage, and its bits would raise false alarms.
    double mask = Reading.CLOCK_EVENT_REASONS.plausible(gpu.scratch.u64(0));
    gpu.set(Reading.CLOCK_EVENT_REASONS, mask);
    REASON_BITS.forEach(
        (reason, bit) ->
            gpu.set(reason, Double.isNaN(mask) ? mask : Long.signum((long) mask & bit)));
  }
}
