package gpukeeper.health;

import static gpukeeper.health.Health.DEGRADED;
import static gpukeeper.health.Health.FAILED;
import static gpukeeper.health.Health.HEALTHY;
import static gpukeeper.health.Health.UNKNOWN;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.Reading;
import gpukeeper.health.Scenario.Gpu;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConditionsTest {
  private final Scenario node = new Scenario(2);
  private final Gpu gpu = node.gpu(0);

  @ParameterizedTest
  @CsvSource({
    "ECC_CORRECTED, 5000, 0, HEALTHY, NOTHING",
    "ECC_LIFETIME_UNCORRECTED, 3, 0, HEALTHY, NOTHING",
    "REMAPPED_ROWS_UNCORRECTED, 3, 0, HEALTHY, NOTHING",
    "RETIRED_PAGES_UNCORRECTED, 62, 0, HEALTHY, NOTHING",
    "IDLE, 1, 99, HEALTHY, NOTHING",
    "APPLICATION_CLOCKS, 1, 99, HEALTHY, NOTHING",
    "POWER_CAP, 1, 99, HEALTHY, NOTHING",
    "SYNC_BOOST, 1, 99, HEALTHY, NOTHING",
    "DISPLAY_CLOCKS, 1, 99, HEALTHY, NOTHING",
    "ECC_UNCORRECTED, 1, 0, DEGRADED, RESET",
    "REMAP_PENDING, 1, 0, DEGRADED, RESET",
    "RETIREMENT_PENDING, 1, 0, DEGRADED, RESET",
    "REMAP_FAILED, 1, 0, FAILED, REPLACE",
    "SRAM_THRESHOLD_EXCEEDED, 1, 0, FAILED, REPLACE",
    "RETIRED_PAGES_UNCORRECTED, 63, 0, FAILED, REPLACE",
    "SOFTWARE_THERMAL, 1, 20, DEGRADED, NOTHING",
    "HARDWARE_THERMAL, 1, 20, DEGRADED, NOTHING",
    "POWER_BRAKE, 1, 20, DEGRADED, NOTHING",
    "HARDWARE_SLOWDOWN, 1, 20, DEGRADED, NOTHING"
  })
  void aReadingIsAFaultOnceItHasLastedAndUntilItIsGood(
      Reading reading, int value, int seconds, Health health, Remedy remedy) {
    gpu.reads(Reading.RETIRED_PAGES_CORRECTED, 0).reads(reading, value);
    assertThat(node.seconds(seconds).faults()).isEmpty();
    EventsTest.assertVerdict(node.seconds(1).verdict(0), health, remedy);

    gpu.reads(reading, Double.NaN);
    assertThat(node.seconds(30).restart().seconds(30).health(0))
        .as("without the reading")
        .isEqualTo(health);
    gpu.reads(reading, 0);
    assertThat(node.seconds(21).health(0)).isEqualTo(HEALTHY);
  }

  @ParameterizedTest
  @CsvSource({"1, 16", "4, 8"})
  void aSlowOrNarrowLinkCountsOnlyUnderLastingLoad(int generation, int width) {
    gpu.reads(Reading.PCIE_GENERATION, generation).reads(Reading.PCIE_GENERATION_MAX, 4);
    gpu.reads(Reading.PCIE_WIDTH, width)
        .reads(Reading.PCIE_WIDTH_MAX, 16)
        .reads(Reading.UTILIZATION, 0);
    node.seconds(100);
    gpu.reads(Reading.UTILIZATION, 0.9);
    assertThat(node.seconds(59).health(0)).isEqualTo(HEALTHY);
    assertThat(node.seconds(2).health(0)).isEqualTo(DEGRADED);
  }

  @ParameterizedTest
  @CsvSource({
    "PCIE_REPLAYS, 16, HEALTHY",
    "PCIE_REPLAYS, 17, DEGRADED",
    "NVLINK_CRC_ERRORS, 5999, HEALTHY",
    "NVLINK_CRC_ERRORS, 6000, DEGRADED",
    "NVLINK_RECOVERY_ERRORS, 1, DEGRADED"
  })
  void anErrorCounterCountsByItsRise(Reading counter, int rise, Health health) {
    gpu.reads(counter, 100_000);
    assertThat(node.seconds(10).faults()).isEmpty();
    gpu.reads(counter, 100_000 + rise);
    assertThat(node.seconds(10).health(0)).isEqualTo(health);
    assertThat(node.seconds(70).health(0)).isEqualTo(HEALTHY);
  }

  @Test
  void aLinkThatGoesDownIsAFaultUnlessThePeerHasFailed() {
    node.link(0, 1).seconds(1).linksDown(0).seconds(5);
    assertThat(node.health(0)).isEqualTo(DEGRADED);

    Scenario other = new Scenario(2).link(0, 1).seconds(1).linksDown(0).seconds(1);
    other.gpu(1).fallsOff();
    assertThat(other.seconds(60).faults()).extracting(Entry::card).containsExactly(other.gpu(1).id);
  }

  @Test
  void aSilentCardIsUnknownThenFailedAndIsNoLoss() {
    node.seconds(1);
    gpu.hangs = true;
    assertThat(node.seconds(4).health(0)).isEqualTo(HEALTHY);
    assertThat(node.seconds(1).health(0)).isEqualTo(UNKNOWN);
    assertThat(node.seconds(24).fenced()).isEmpty();
    assertThat(node.seconds(1).health(0)).isEqualTo(FAILED);
    gpu.works();
    assertThat(node.seconds(3).health(0)).isEqualTo(HEALTHY);
    assertThat(node.losses(0)).isZero();
  }

  @Property(seed = "1", tries = 40)
  void aSignThatComesAndGoesDoesNotMakeTheVerdictFlap(
      @ForAll @IntRange(min = 1, max = 30) int on,
      @ForAll @IntRange(min = 1, max = 30) int off,
      @ForAll @IntRange(max = 2) int kind) {
    Reading reading =
        List.of(Reading.SOFTWARE_THERMAL, Reading.REMAP_PENDING, Reading.RECOVERY_ACTION).get(kind);
    Scenario stutter = new Scenario(1);
    for (int cycle = 0; cycle < 6; cycle++) {
      stutter.gpu(0).reads(reading, 1);
      stutter.seconds(on).gpu(0).reads(reading, 0);
      stutter.seconds(off);
    }
    assertThat(stutter.faults()).hasSizeLessThanOrEqualTo(2);
  }

  @Test
  void aSlowdownThatHoldsMostOfTheTimeAddsUp() {
    for (int second = 0; second < 60; second++) {
      gpu.reads(Reading.HARDWARE_THERMAL, second % 4 == 0 ? 0 : 1);
      node.seconds(1);
    }
    assertThat(node.health(0)).isEqualTo(DEGRADED);
  }
}
