package gpukeeper.source.nvml;

import static gpukeeper.gpu.Reading.*;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.DriverException;
import gpukeeper.testing.Driver;
import gpukeeper.testing.StandIn;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FabricTest {
  @TempDir Path dir;

  @Test
  void driver550GivesTheMaskAndIsAskedForTheSummaryOnlyOnce() throws DriverException {
    StandIn nvml = StandIn.withGpus(dir, 1).switched().driver(Driver.V550);
    assertThat(BindingTables.readFirstCard(nvml))
        .containsEntry(FABRIC_STATE, 3.0)
        .containsEntry(FABRIC_FAILED, 0.0)
        .containsEntry(FABRIC_HEALTH_MASK, (double) 0x1aa)
        .doesNotContainKey(FABRIC_HEALTH_SUMMARY);
    assertThat(nvml.call("GpuFabricInfoV").count()).as("in two visits").isEqualTo(3);
  }

  @Test
  void cardWithoutFabricHasNoHealthOfIt() throws DriverException {
    assertThat(BindingTables.readFirstCard(StandIn.withGpus(dir, 1)))
        .doesNotContainKeys(FABRIC_STATE, FABRIC_FAILED, FABRIC_HEALTH_MASK, FABRIC_HEALTH_SUMMARY);
  }
}
