package gpukeeper.source.nvml;

import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Readings;
import java.util.Arrays;
import java.util.function.DoubleSupplier;

/** One card's figures that hardly change. Only an absent one is asked for at every slow visit. */
final class MinuteReadings {
  private final double[] known = Readings.allAbsent();

  void askAllAgain() {
    Arrays.fill(known, Double.NaN);
  }

  void read(Query gpu) {
    take(gpu, Reading.POWER_LIMIT_DEFAULT, () -> gpu.u32(Call.POWER_LIMIT_DEFAULT) / 1000);
    take(
        gpu,
        Reading.TEMPERATURE_SLOWDOWN,
        () -> gpu.u32(Call.THRESHOLD, Constants.TEMPERATURE_THRESHOLD_SLOWDOWN));
    take(gpu, Reading.GRAPHICS_CLOCK_MAX, () -> topClock(gpu, Constants.CLOCK_GRAPHICS));
    take(gpu, Reading.SM_CLOCK_MAX, () -> topClock(gpu, Constants.CLOCK_SM));
    take(gpu, Reading.MEMORY_CLOCK_MAX, () -> topClock(gpu, Constants.CLOCK_MEM));
    take(gpu, Reading.PCIE_GENERATION_MAX, () -> gpu.u32(Call.PCIE_GENERATION_MAX));
    take(gpu, Reading.PCIE_WIDTH_MAX, () -> gpu.u32(Call.PCIE_WIDTH_MAX));
    take(gpu, Reading.C2C_ENABLED, () -> gpu.u32(Call.C2C_MODE));
    take(gpu, Reading.VGPU_LICENSED, () -> licensed(gpu));
  }

  private void take(Query gpu, Reading reading, DoubleSupplier question) {
    double value = known[reading.ordinal()];
    gpu.set(reading, Double.isNaN(value) ? question.getAsDouble() : value);
    known[reading.ordinal()] = gpu.sample().get(reading);
  }

  private static double topClock(Query gpu, int clock) {
    return gpu.u32(Call.CLOCK_MAX, clock) * 1e6;
  }

  private static double licensed(Query gpu) {
    Scratch out = gpu.scratch;
    gpu.fill(Call.LICENSES, Layout.Licenses.SIZE);
    boolean licensable = out.u32(Layout.Licenses.IS_GRID_LICENSE_SUPPORTED) != 0;
    double features = licensable ? out.u32(Layout.Licenses.LICENSABLE_FEATURES_COUNT) : 0;
    double licensed = features * Layout.LICENSE_SIZE <= Layout.Licenses.SIZE ? 0 : Double.NaN;
    for (int i = 0; i < features && licensed == 0; i++) {
      licensed = out.u32(Layout.Licenses.FIRST_STATE + i * Layout.LICENSE_SIZE);
    }
    return licensed;
  }
}
