package gpukeeper.source.nvml;

import static gpukeeper.gpu.Reading.*;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.Tier;
import gpukeeper.testing.Driver;
import gpukeeper.testing.StandIn;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Every call takes driver locks that jobs need. */
class CallCostTest {
  @TempDir Path dir;

  @Test
  void fastSampleTakesThreeCalls() throws DriverException {
    StandIn nvml = StandIn.withGpus(dir, 1);
    try (OpenCard card = new OpenCard(nvml)) {
      long before = nvml.everyCall().count();
      card.device.read(Tier.FAST, card.sample);
      assertThat(nvml.everyCall().count() - before).isEqualTo(3);
    }
  }

  @Test
  void aBatchOfFieldsThatIsTurnedDownIsAskedOneByOne() throws DriverException {
    StandIn nvml = StandIn.withGpus(dir, 1);
    try (OpenCard card = new OpenCard(nvml)) {
      card.device.read(Tier.SECOND, card.sample);
      assertThat(nvml.call("FieldValues").count()).isOne();
      nvml.driver(Driver.V470);
      card.sample.clear();
      card.device.read(Tier.SECOND, card.sample);
      assertThat(card.sample.has(MEMORY_TEMPERATURE)).isTrue();
      assertThat(card.sample.has(RECOVERY_ACTION)).isFalse();
      assertThat(nvml.call("FieldValues").count()).isEqualTo(1 + 3);
      card.device.read(Tier.SECOND, card.sample);
      assertThat(nvml.call("FieldValues").count()).isEqualTo(1 + 3 + 1);
    }
  }

  @Test
  void whatHardlyChangesIsAskedOnceAMinuteAndAgainAfterAFailure() throws DriverException {
    StandIn nvml = StandIn.withGpus(dir, 1);
    var limit = nvml.call("PowerManagementDefaultLimit").returns(999);
    try (OpenCard card = new OpenCard(nvml)) {
      card.device.read(Tier.SLOW, card.sample);
      assertThat(card.sample.has(POWER_LIMIT_DEFAULT)).isFalse();
      limit.recovers();
      for (int visit = 2; visit <= 12; visit++) {
        card.sample.clear();
        card.device.read(Tier.SLOW, card.sample);
        assertThat(card.sample.get(POWER_LIMIT_DEFAULT)).isEqualTo(700);
        nvml.gpu(0).set("power_default_limit_mw", 500_000);
      }
      assertThat(limit.count()).isEqualTo(2);
      assertThat(card.read()).containsEntry(POWER_LIMIT_DEFAULT, 500.0);
    }
  }
}
