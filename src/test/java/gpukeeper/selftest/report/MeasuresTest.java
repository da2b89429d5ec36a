package gpukeeper.selftest.report;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import gpukeeper.gpu.Reading;
import gpukeeper.selftest.report.SensorPeriods.Gaps;
import gpukeeper.selftest.report.child.CallStats;
import gpukeeper.selftest.report.child.NvmlChild;
import gpukeeper.selftest.report.child.SensorWatch.Point;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** What the phases make of their raw numbers. */
class MeasuresTest {
  @Test
  void aSlowdownIsFoundUnderDriftAndHasStudentsMargin() {
    Slowdown found = Slowdown.of(new double[] {1, 2, 4}, new double[] {1.01, 2.04, 4.12});
    assertThat(found).hasToString("+2.00 % +/- 2.48");
    assertThat(Slowdown.of(new double[] {2}, new double[] {1.9})).hasToString("-5.00 % (one pair)");
  }

  @Test
  void theShortGapIsThePeriodOfASensorThatOftenRepeatsItsValue() {
    Random random = new Random(1);
    List<Point> points = new ArrayList<>(List.of(new Point(0.099, 0)));
    for (int refresh = 1; refresh < 300; refresh++) {
      if (random.nextInt(4) == 0) {
        points.add(new Point(refresh * 0.1 + random.nextDouble() / 1000, refresh));
      }
    }
    Gaps gaps = Gaps.of(points).orElseThrow();
    assertThat(gaps.shortest()).isCloseTo(0.1, within(0.002));
    assertThat(gaps.median()).isGreaterThan(0.19);
    assertThat(Gaps.of(points.subList(0, 5))).isEmpty();
  }

  @Test
  void callStatsAddUpAndKeepTheFirstAndTheWorst() {
    CallStats sum = call(5, "SUCCESS").plus(call(9, "TIMEOUT")).plus(call(1, "SUCCESS"));
    assertThat(sum)
        .isEqualTo(new CallStats(3, 5, 15, 9, Map.of("SUCCESS", 2L, "TIMEOUT", 1L), Set.of()));
  }

  @Test
  void whatOnlyRootGetsIsListed() {
    Section section = new Section("");
    String headline =
        CallTimes.compare(
            rounds("SUCCESS", Map.of(Reading.POWER, 1.0, Reading.SM_ACTIVE, 1.0), List.of(7L)),
            rounds("NO_PERMISSION", Map.of(Reading.POWER, 2.0), List.of()),
            section);
    assertThat(headline).isEqualTo("Of 2 calls, 1 answer differently, and 2 figures are lost.");
    assertThat(section.brief())
        .containsPattern("guarded +SUCCESS +NO_PERMISSION")
        .contains("Only root gets sm_active_ratio, the processes.")
        .doesNotContain("open");
    assertThat(section.details()).containsPattern("open +SUCCESS +SUCCESS");
  }

  private static CallStats call(long nanos, String code) {
    return new CallStats(1, nanos, nanos, nanos, Map.of(code, 1L), Set.of());
  }

  private static CallTimes.Rounds rounds(
      String guarded, Map<Reading, Double> readings, List<Long> pids) {
    Map<String, CallStats> calls = Map.of("open", call(1, "SUCCESS"), "guarded", call(1, guarded));
    return new CallTimes.Rounds(
        new NvmlChild.Calls(calls, Map.of(), List.of(), List.of()),
        List.of(Views.of(readings, pids)));
  }
}
