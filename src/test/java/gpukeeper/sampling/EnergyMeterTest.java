package gpukeeper.sampling;

import static java.lang.Double.NaN;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

class EnergyMeterTest {
  private static final long SECOND = 1_000_000_000;

  @Example
  void followsTheCounterRatherThanTheSamples() {
    assertThat(totalAfter(5000, 5110, 5230)).isEqualTo(5230);
  }

  @Example
  void sumsSamplesOnACardWithoutACounter() {
    assertThat(totalAfter(NaN, NaN, NaN, NaN)).isEqualTo(300);
    assertThat(new EnergyMeter().total()).isNaN();
  }

  @Example
  void samplesBridgeAFailedReadWithoutCountingTwice() {
    assertThat(totalAfter(5000, NaN, NaN, 5300, 5400)).isEqualTo(5400);
  }

  @Example
  void goesOnAcrossAReset() {
    assertThat(totalAfter(9e6, 40, 140, 240)).isEqualTo(9e6 + 300);
  }

  @Example
  void glitchAddsNothing() {
    assertThat(totalAfter(5000, 9e9, 5200, 5300)).as("far up").isEqualTo(5300);
    assertThat(totalAfter(5000, 0, 5200, 5300)).as("to zero").isEqualTo(5300);
    assertThat(totalAfter(5000, 4999, 5200, 5300)).as("a little down").isEqualTo(5300);
  }

  @Example
  void counterCoversAGapInTheSamplesAlsoAfterAReset() {
    EnergyMeter meter = new EnergyMeter();
    meter.setCounter(0, 1e6);
    meter.setCounter(600 * SECOND, 1.2e6);
    meter.setCounter(1200 * SECOND, 1e5);
    assertThat(meter.total()).isEqualTo(1.3e6);
  }

  @Property(seed = "1")
  void neverFallsNorRisesImpossibly(@ForAll("counters") List<Double> counters) {
    EnergyMeter meter = new EnergyMeter();
    meter.setCounter(0, 0);
    long now = 0;
    for (double counter : counters) {
      double before = meter.total();
      meter.addSampled(100);
      now += SECOND;
      meter.setCounter(now, counter);
      assertThat(meter.total() - before).isBetween(0.0, 40_001.0);
    }
  }

  @Provide
  Arbitrary<List<Double>> counters() {
    return Arbitraries.oneOf(
            Arbitraries.doubles().between(0, 1e12),
            Arbitraries.doubles().between(0, 5e4),
            Arbitraries.of(NaN, 0.0))
        .list();
  }

  /** One counter value a second, while the samples show 100 W. */
  private static double totalAfter(double... counters) {
    EnergyMeter meter = new EnergyMeter();
    meter.setCounter(0, counters[0]);
    for (int i = 1; i < counters.length; i++) {
      meter.addSampled(100);
      meter.setCounter(i * SECOND, counters[i]);
    }
    return meter.total();
  }
}
