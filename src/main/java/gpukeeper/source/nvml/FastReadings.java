package gpukeeper.source.nvml;

import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Sample;

/** Power, and with it at times the load. Nothing here allocates. */
final class FastReadings {
  private FastReadings() {}

  static void read(Query gpu) {
    power(gpu);
    utilization(gpu);
    memory(gpu);
  }

  /** On most current cards PowerUsage is a one-second average, which shows no spike. */
  static void power(Query gpu) {
    Sample into = gpu.sample();
    gpu.set(Reading.POWER, gpu.field(Constants.FI_DEV_POWER_INSTANT) / 1000);
    double instant = 1;
    if (!into.has(Reading.POWER)) {
      gpu.set(Reading.POWER, gpu.u32(Call.POWER_USAGE) / 1000);
      instant = into.has(Reading.POWER) ? 0 : Double.NaN;
    }
    gpu.set(Reading.POWER_IS_INSTANT, instant);
  }

  private static void utilization(Query gpu) {
    gpu.fill(Call.UTILIZATION, Layout.Utilization.SIZE);
    gpu.set(Reading.UTILIZATION, gpu.scratch.u32(Layout.Utilization.GPU) / 100);
    gpu.set(Reading.MEMORY_UTILIZATION, gpu.scratch.u32(Layout.Utilization.MEMORY) / 100);
  }

  /** The first version counts the driver's reserve as used, so it serves only old drivers. */
  static void memory(Query gpu) {
    if (gpu.fill(Call.MEMORY_V2, Layout.Memory2.SIZE, Layout.Memory2.VERSION).unsupported()) {
      gpu.fill(Call.MEMORY_V1, Layout.Memory1.SIZE);
      gpu.set(Reading.MEMORY_TOTAL, gpu.scratch.u64(Layout.Memory1.TOTAL));
      setPartOfTotal(gpu, Reading.MEMORY_USED, Layout.Memory1.USED);
    } else {
      gpu.set(Reading.MEMORY_TOTAL, gpu.scratch.u64(Layout.Memory2.TOTAL));
      setPartOfTotal(gpu, Reading.MEMORY_USED, Layout.Memory2.USED);
      setPartOfTotal(gpu, Reading.MEMORY_RESERVED, Layout.Memory2.RESERVED);
    }
  }

  private static void setPartOfTotal(Query gpu, Reading reading, int at) {
    double bytes = gpu.scratch.u64(at);
    gpu.set(reading, bytes <= gpu.sample().get(Reading.MEMORY_TOTAL) ? bytes : Double.NaN);
  }
}
