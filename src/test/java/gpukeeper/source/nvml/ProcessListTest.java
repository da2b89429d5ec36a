package gpukeeper.source.nvml;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.GpuProcess;
import gpukeeper.testing.Driver;
import gpukeeper.testing.StandIn;
import gpukeeper.testing.StandInGpu;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ProcessListTest {
  private static final double MIB = 1 << 20;

  @TempDir Path dir;

  /** Early 535 drivers write larger entries through the same symbol. */
  @ParameterizedTest
  @EnumSource
  void listIsRightAtEveryLength(Driver driver) throws DriverException {
    StandIn nvml = StandIn.withGpus(dir, 1).driver(driver);
    Random random = new Random(1);
    List<GpuProcess> running = new ArrayList<>();
    try (OpenCard card = new OpenCard(nvml)) {
      for (long pid = 4100; running.size() < 300; pid += 100) {
        assertThat(listed(card)).isEqualTo(running);
        // Just above 4 GiB, the low half of a size looks like a pid.
        long mebibytes = random.nextBoolean() ? 4098 : random.nextInt(80_000);
        nvml.gpu(0).runs(pid).memoryMib(mebibytes);
        running.add(new GpuProcess(pid, mebibytes * MIB));
      }
    }
  }

  @Test
  void eachPidOfTheThreeListsComesOnce() throws DriverException {
    StandIn nvml = StandIn.withGpus(dir, 1);
    StandInGpu gpu = nvml.gpu(0);
    gpu.runs(1).memoryMib(1).alsoGraphics();
    gpu.runs(2).memoryMib(2).onlyGraphics();
    gpu.runs(3).memoryUnknown().underMps();
    try (OpenCard card = new OpenCard(nvml)) {
      assertThat(listed(card))
          .containsExactly(
              new GpuProcess(1, MIB), new GpuProcess(2, 2 * MIB), new GpuProcess(3, Double.NaN));
    }
  }

  @Test
  void idleProcessHasNoLoadAndAnUnreadOneHasNone() throws DriverException {
    StandIn nvml = StandIn.withGpus(dir, 1);
    nvml.gpu(0).runs(10).smPercent(60);
    nvml.gpu(0).runs(20);
    try (OpenCard card = new OpenCard(nvml)) {
      assertThat(card.device.readProcessLoads(card.sample))
          .containsExactly(new GpuProcess(10, 0, 0.6), new GpuProcess(20, 0, 0));
      nvml.call("ProcessUtilization").returns(3);
      assertThat(card.device.readProcessLoads(card.sample))
          .containsExactly(new GpuProcess(10, 0), new GpuProcess(20, 0));
    }
  }

  private static List<GpuProcess> listed(OpenCard card) {
    card.read();
    return card.sample.parts().processes();
  }
}
