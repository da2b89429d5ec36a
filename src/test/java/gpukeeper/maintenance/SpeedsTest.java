package gpukeeper.maintenance;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.api.GpuReport;
import gpukeeper.api.Report;
import gpukeeper.gpu.Reading;
import gpukeeper.health.Baseline;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.LedgerState;
import gpukeeper.health.ServiceRecords;
import gpukeeper.health.TestResult;
import gpukeeper.node.GpuState;
import gpukeeper.testing.Nodes;
import gpukeeper.util.Json;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.DoubleRange;
import org.junit.jupiter.api.Test;

class SpeedsTest {
  private static final LedgerRecord.Stamp NOW = new LedgerRecord.Stamp(Nodes.NOW, "boot");

  private final LedgerState state = new LedgerState();

  private GpuState card(int index, String model, double watts, int lanes) {
    GpuState gpu = Nodes.gpu(index, model, Health.HEALTHY, Map.of(Reading.POWER_LIMIT, watts));
    state.apply(record(gpu, LedgerRecord.Type.SEEN));
    Baseline link = Baseline.NONE.raised(Baseline.LANES, lanes).raised(Baseline.GENERATION, 4);
    state.apply(LedgerRecord.baseline(NOW, gpu.card(), link));
    return gpu;
  }

  private static LedgerRecord record(GpuState gpu, LedgerRecord.Type type) {
    return LedgerRecord.about(
        NOW, type, gpu.card().id(), gpu.card().facts(), ServiceRecords.TEST, "", null);
  }

  /** Records a pass, as the test does. */
  private boolean passes(GpuState gpu, String kind, double speed) {
    GpuReport report = Report.of(Nodes.of(List.of(gpu))).gpus().get(0);
    Speeds yardsticks = new Speeds(state, report, null);
    Map<String, Double> speeds = Map.of(kind, speed);
    if (!yardsticks.problems(speeds).isEmpty()) {
      return false;
    }
    TestResult result =
        new TestResult(
            TestResult.Outcome.PASSED, true, 60, null, speeds, yardsticks.bestAfter(speeds));
    state.apply(ServiceRecords.tested(record(gpu, LedgerRecord.Type.ACTION), result));
    return true;
  }

  @Test
  void aCardThatSinksSlowlyDoesNotTakeItsYardstickAlong() {
    GpuState gpu = card(0, "A100", 400, 16);
    int percent = 100;
    while (passes(gpu, TestResult.MEMORY, percent * 1e10)) {
      percent--;
    }
    assertThat(percent).isEqualTo(69);
  }

  @Test
  void onlyTheSameModelSlotWidthAndPowerLimitCompare() {
    GpuState first = card(0, "A100", 400, 16);
    assertThat(passes(first, TestResult.ARITHMETIC, 19e12)).isTrue();
    assertThat(passes(first, TestResult.TO_HOST, 26e9)).isTrue();

    assertThat(passes(card(1, "A100", 400, 16), TestResult.ARITHMETIC, 10e12)).isFalse();
    assertThat(passes(card(1, "A100", 400, 16), TestResult.TO_HOST, 13e9)).isFalse();
    assertThat(passes(card(2, "A30", 400, 16), TestResult.ARITHMETIC, 10e12)).isTrue();
    assertThat(passes(card(3, "A100", 400, 8), TestResult.TO_HOST, 13e9)).isTrue();
    assertThat(passes(card(0, "A100", 150, 16), TestResult.ARITHMETIC, 10e12)).isTrue();
  }

  @Test
  void oneCardInABetterPlaceSetsNoStandard() {
    assertThat(passes(card(0, "A100", 400, 16), TestResult.TO_HOST, 13e9)).isTrue();
    assertThat(passes(card(1, "A100", 400, 16), TestResult.TO_HOST, 26e9)).isTrue();
    assertThat(passes(card(2, "A100", 400, 16), TestResult.TO_HOST, 13e9)).isTrue();
  }

  @Test
  void aFirstTestHasFloorsAndSaysThatItHasNoMore() {
    Map<Reading, Double> h100 = Map.of(Reading.POWER_LIMIT, 700.0, Reading.MEMORY_TOTAL, 85.5e9);
    GpuState gpu = Nodes.gpu(0, "H100", Health.HEALTHY, h100);
    assertThat(passes(gpu, TestResult.MEMORY, 28.5e9)).isFalse();
    assertThat(passes(gpu, TestResult.ARITHMETIC, 0.66e12)).isFalse();
    assertThat(passes(gpu, TestResult.ARITHMETIC, 6.6e12)).isTrue();

    Speeds next = new Speeds(state, Report.of(Nodes.of(List.of(gpu))).gpus().get(0), null);
    assertThat(next.uncompared(Map.of(TestResult.ARITHMETIC, 66e12))).isEmpty();
    assertThat(next.uncompared(Map.of(TestResult.ARITHMETIC, 66e12, TestResult.MEMORY, 2850e9)))
        .contains("No earlier pass to compare with, so a loss may not show: memory.");
  }

  @Property(seed = "14")
  void aResultIsStoredWhole(
      @ForAll @DoubleRange(min = 0, max = 1e16) double speed, @ForAll String setup)
      throws IOException {
    TestResult result =
        new TestResult(
            TestResult.Outcome.PASSED,
            true,
            60,
            1L << 36,
            Map.of(TestResult.MEMORY, speed),
            Map.of(TestResult.MEMORY, new TestResult.Best(speed, setup)));
    assertThat(Json.parse(Json.compact(result), TestResult.class)).isEqualTo(result);
  }
}
