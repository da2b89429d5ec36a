package gpukeeper.nvml;

import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Sample;

/** The three calls of a fast sample. Nothing here allocates. */
final class FastReadings {
  private FastReadings() {}

  static void read(Query gpu) {
    power(gpu);
    utilization(gpu);
    memory(gpu);
  }

  /** On most current cards PowerUsage is a one-second average, which shows no spike. */
  private static void power(Query gpu) {
    Sample into = gpu.sample();
    into.set(Reading.POWER, gpu.field(Constants.FIELD_POWER_INSTANT, 0) / 1000);
    boolean instant = into.has(Reading.POWER);
    if (!instant) {
      into.set(Reading.POWER, gpu.u32(Call.POWER_USAGE) / 1000);
    }
    if (into.has(Reading.POWER)) {
      into.set(Reading.POWER_IS_INSTANT, instant ? 1 : 0);
    }
  }

  private static void utilization(Query gpu) {
    Scratch out = gpu.scratch;
    if (gpu.ask(Call.UTILIZATION, out.blank(Layout.UTILIZATION_SIZE)).ok()) {
      gpu.sample().set(Reading.UTILIZATION, out.u32(Layout.UTILIZATION_GPU) / 100);
      gpu.sample().set(Reading.MEMORY_UTILIZATION, out.u32(Layout.UTILIZATION_MEMORY) / 100);
    }
  }

  /** The first version counts the driver's reserve as used, so it serves only old drivers. */
  static void memory(Query gpu) {
    Scratch out = gpu.scratch;
    ReturnCode code =
        gpu.ask(Call.MEMORY_V2, out.versioned(Layout.MEMORY2_SIZE, Layout.MEMORY2_VERSION));
    if (code.ok()) {
      setMemory(
          gpu.sample(),
          out.u64(Layout.MEMORY2_TOTAL),
          out.u64(Layout.MEMORY2_USED),
          out.u64(Layout.MEMORY2_RESERVED));
    } else if (code.unsupported() && gpu.ask(Call.MEMORY_V1, out.blank(Layout.MEMORY1_SIZE)).ok()) {
      setMemory(
          gpu.sample(), out.u64(Layout.MEMORY1_TOTAL), out.u64(Layout.MEMORY1_USED), Double.NaN);
    }
  }

  private static void setMemory(Sample into, double total, double used, double reserved) {
    into.set(Reading.MEMORY_TOTAL, total);
    double limit = into.get(Reading.MEMORY_TOTAL);
    into.set(Reading.MEMORY_USED, used <= limit ? used : Double.NaN);
    into.set(Reading.MEMORY_RESERVED, reserved <= limit ? reserved : Double.NaN);
  }
}
