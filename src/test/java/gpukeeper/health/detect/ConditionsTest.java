package gpukeeper.health.detect;

import static gpukeeper.health.Health.DEGRADED;
import static gpukeeper.health.Health.FAILED;
import static gpukeeper.health.Health.HEALTHY;
import static gpukeeper.health.Health.UNKNOWN;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.GpuProcess;
import gpukeeper.gpu.Reading;
import gpukeeper.health.Card;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Remedy;
import gpukeeper.health.Scenario;
import gpukeeper.health.Scenario.Gpu;
import gpukeeper.health.verdict.Finding;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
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
    "SRAM_ECC_CORRECTED, 12, 0, HEALTHY, NOTHING",
    "SRAM_ECC_UNCORRECTED, 1, 0, DEGRADED, RESET",
    "CHANNEL_REPAIR_PENDING, 1, 0, DEGRADED, RESET",
    "TPC_REPAIR_PENDING, 1, 0, DEGRADED, RESET",
    "MEMORY_UNREPAIRABLE, 1, 0, FAILED, REPLACE",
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
    assertThat(node.restart().seconds(55).health(0)).as("until a minute is seen").isEqualTo(health);
    assertThat(node.seconds(15).health(0)).isEqualTo(HEALTHY);
  }

  @Test
  void aLinkThatGoesDownIsAFaultUnlessThePeerHasFailed() {
    node.link(0, 1).seconds(1).linksDown(0).seconds(5);
    assertThat(node.health(0)).isEqualTo(DEGRADED);

    Scenario other = new Scenario(2).link(0, 1).seconds(1).linksDown(0).seconds(1);
    other.gpu(1).fallsOff();
    assertThat(other.seconds(60).faults())
        .extracting(LedgerRecord::card)
        .containsExactly(other.gpu(1).id);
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

  @Test
  void aRebootEndsAConditionOfTheDriverAndOnlyAGoodReadingEndsADefect() {
    gpu.reads(Reading.REMAP_FAILED, 1).reads(Reading.ECC_UNCORRECTED, 1);
    node.seconds(1);
    gpu.reads(Reading.REMAP_FAILED, Double.NaN).reads(Reading.ECC_UNCORRECTED, Double.NaN);
    assertThat(node.reboot().seconds(90).codes(0)).containsExactly("remap-failed");
    gpu.reads(Reading.REMAP_FAILED, 0);
    assertThat(node.seconds(1).codes(0)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "0.96, 520, 0, 1980, DEGRADED",
    "0.96, 520, 0, NaN, DEGRADED",
    "0.96, 1400, 0, 1980, HEALTHY",
    "0.00, 345, 0, 1980, HEALTHY",
    "0.45, 345, 1, 1980, HEALTHY",
    "0.96, 520, 2, 1980, HEALTHY",
    "0.96, 520, 0, 520, HEALTHY",
    "0.96, 520, 4, 1980, HEALTHY",
    "0.96, 520, 0x400, 1980, HEALTHY"
  })
  void lowClocksAreAFaultUnderLoadWhenNothingExplainsThem(
      double load, int mhz, int reasons, double set, Health health) {
    gpu.reads(Reading.UTILIZATION, load).reads(Reading.CLOCK_EVENT_REASONS, reasons);
    gpu.reads(Reading.SM_CLOCK, mhz * 1e6).reads(Reading.SM_CLOCK_MAX, 1980e6);
    gpu.reads(Reading.GRAPHICS_CLOCK_APPLICATION, set * 1e6);
    assertThat(node.seconds(40).health(0)).isEqualTo(HEALTHY);
    assertThat(node.seconds(10).health(0)).isEqualTo(health);
    gpu.reads(Reading.UTILIZATION, 0);
    assertThat(node.seconds(90).health(0)).as("once its job has ended").isEqualTo(health);
    gpu.reads(Reading.SM_CLOCK, 1980e6);
    assertThat(node.seconds(50).health(0)).isEqualTo(HEALTHY);
  }

  @ParameterizedTest
  @CsvSource({
    "true, none, 0, '61000 MiB, by no process'",
    "true, dead, 0, '61000 MiB, by the dead process 4100'",
    "true, alive, 0, ",
    "true, unlisted, 0, ",
    "true, none, 1, ",
    "false, none, 0, ",
    "false, dead, 0, "
  })
  void memoryThatNoJobHoldsIsALeakUnderAScheduler(
      boolean free, String process, int beside, String evidence) {
    node.occupancy =
        new Occupancy() {
          @Override
          public boolean isFree(String uuid) {
            return free;
          }

          @Override
          public boolean isDead(long pid) {
            return process.equals("dead");
          }
        };
    gpu.reads(Reading.MEMORY_USED, 61_000L << 20).reads(Reading.C2C_ENABLED, beside);
    gpu.processes =
        switch (process) {
          case "none" -> List.of();
          case "unlisted" -> null;
          default -> List.of(new GpuProcess(4100, 60_500L << 20));
        };
    assertThat(node.seconds(40).health(0)).isEqualTo(HEALTHY);
    assertThat(node.seconds(10).verdict(0).findings())
        .extracting(Finding::evidence)
        .isEqualTo(Stream.ofNullable(evidence).toList());
    gpu.reads(Reading.MEMORY_USED, 0);
    assertThat(node.seconds(50).health(0)).isEqualTo(HEALTHY);
  }

  /** A reading that no row declares would bring on no round, and be judged only every 20 s. */
  @Property(seed = "2", tries = 60)
  void aRuleGoesOnlyByTheInputsOfItsRow(@ForAll long seed) {
    List<Double> values = List.of(0.0, 0.0, 1.0, 1.0, 3.0, 16.0, 410.0, 7000.0, 1e12);
    for (Rule rule : Rules.DEFAULTS.all().stream().filter(it -> it.condition() != null).toList()) {
      Rule.Condition how = rule.condition();
      List<Reading> inputs =
          Stream.of(how.alarms(), how.watched(), how.context()).flatMap(List::stream).toList();
      List<List<String>> evidence = new ArrayList<>();
      for (boolean all : List.of(true, false)) {
        Random random = new Random(seed);
        Scenario one = new Scenario(2).switched(0, 16).switched(1, 18);
        for (int round = 0; round < 4; round++) {
          for (Reading reading : round % 2 == 0 ? Reading.ALL : List.<Reading>of()) {
            double value = values.get(random.nextInt(values.size()));
            one.gpus.forEach(
                it -> it.reads(reading, all || inputs.contains(reading) ? value : Double.NaN));
          }
          one.after(Duration.ofSeconds(59));
        }
        evidence.add(
            one.faults().stream()
                .filter(it -> rule.code().equals(it.code()))
                .map(LedgerRecord::text)
                .toList());
      }
      assertThat(evidence.get(1)).as(rule.code()).isEqualTo(evidence.get(0));
    }
  }

  @ParameterizedTest
  @CsvSource({
    "89, 90, 0, ",
    "90, 90, 0, overheated",
    "95, 90, 1, thermal-slowdown",
    "95, NaN, 0, "
  })
  void heatPastTheCardsOwnLimitIsOneFault(int celsius, double limit, int slowed, String code) {
    gpu.reads(Reading.TEMPERATURE, celsius)
        .reads(Reading.TEMPERATURE_SLOWDOWN, limit)
        .reads(Reading.HARDWARE_THERMAL, slowed);
    assertThat(node.seconds(21).codes(0)).isEqualTo(Stream.ofNullable(code).toList());
  }

  @Test
  void aFaultThatARebootEndedUnderAnEarlierReleaseDoesNotComeBack() {
    LedgerRecord.Stamp then = new LedgerRecord.Stamp(Instant.EPOCH, "long ago");
    LedgerRecord.Severity old = new LedgerRecord.Severity(DEGRADED, 0, 0, null);
    node.ledger.add(
        LedgerRecord.fault(
            then, Card.NODE, "power-or-cooling", LedgerRecord.WHOLE, "PS2", null, old));
    assertThat(node.restart().seconds(1).nodeCodes()).isEmpty();
  }
}
