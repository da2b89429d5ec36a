package gpukeeper.sampling;

import static gpukeeper.gpu.Reading.*;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Sample;
import gpukeeper.gpu.Tick;
import gpukeeper.gpu.Tier;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class GpuSeriesTest {
  private static final long TENTH = 100_000_000;

  private final GpuSeries series = new GpuSeries(Duration.ofMillis(100));
  private long now = Duration.ofDays(1).toNanos();

  @Test
  void oneSampleSpikeStaysAMinuteHoweverOftenItIsRead() {
    sample(1, 650, 1);
    for (int second = 0; second < 60; second++) {
      sample(10, 100, 1);
      assertThat(get(POWER_MAX)).isEqualTo(650);
    }
    sample(60, 100, 1);
    assertThat(get(POWER_MAX)).isEqualTo(100);
    assertThat(get(POWER_MAX_5M)).isEqualTo(650);
  }

  @Test
  void theFingerprintMovesOnlyWithItsReadings() {
    List<Reading> watched = List.of(Reading.UTILIZATION);
    sample(1, 100, 0.5);
    long before = series.fingerprint(watched);
    sample(1, 200, 0.5);
    assertThat(series.fingerprint(watched)).isEqualTo(before);
    sample(1, 200, 0.6);
    assertThat(series.fingerprint(watched)).isNotEqualTo(before);
  }

  @Test
  void totalsSumEverySampleAndNothingOfAGap() {
    sample(101, 200, 0.5);
    now += 600 * TENTH;
    sample(101, 100, 1);
    assertThat(get(BUSY_SECONDS)).isCloseTo(15, within(1e-6));
    assertThat(get(ENERGY)).isCloseTo(3000, within(1e-6));
    assertThat(series.samples()).isEqualTo(202);
    assertThat(series.ticksAfter(now - 10 * TENTH))
        .extracting(Tick::watts)
        .hasSize(10)
        .containsOnly(100.0);
  }

  @Test
  void timeUnderEachReasonIsSummedApart() {
    for (int second = 0; second <= 10; second++) {
      now += 10 * TENTH;
      add(Tier.SECOND, Map.of(POWER_CAP, second > 6 ? 1.0 : 0.0, IDLE, 0.0));
    }
    assertThat(get(POWER_CAP_SECONDS)).isEqualTo(4);
    assertThat(get(IDLE_SECONDS)).isZero();
    assertThat(get(POWER_BRAKE_SECONDS)).isNaN();
  }

  @Test
  void readingThatFailedOrWasNotTakenAgainIsNotRepeated() {
    add(Tier.SECOND, Map.of(TEMPERATURE, 60.0));
    add(Tier.SLOW, Map.of(POWER_LIMIT, 700.0));
    sample(110, 100, 1);
    assertThat(get(TEMPERATURE)).isNaN();
    assertThat(get(POWER_LIMIT)).isEqualTo(700);
    sample(200, 100, 1);
    assertThat(get(POWER_LIMIT)).isNaN();
    add(Tier.FAST, Map.of());
    assertThat(get(POWER)).isNaN();
  }

  private void sample(int times, double watts, double utilization) {
    for (int i = 0; i < times; i++) {
      now += TENTH;
      add(Tier.FAST, Map.of(POWER, watts, UTILIZATION, utilization));
    }
  }

  private void add(Tier tier, Map<Reading, Double> values) {
    Sample sample = new Sample();
    values.forEach(sample::set);
    series.add(tier, now, sample);
  }

  private double get(Reading reading) {
    return series.readings(now, 0).get(reading);
  }
}
