package gpukeeper.usage;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import gpukeeper.usage.Allocation.Span;
import gpukeeper.usage.PeriodReport.Grouping;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ReportsTest {
  private static final List<Function<Totals, @Nullable Double>> ADDITIVE =
      List.of(
          Totals::gpuHoursHeld,
          Totals::gpuHoursUsed,
          Totals::gpuHoursWasted,
          Totals::gpuHoursWithoutFigures,
          Totals::energyKwh);

  @Property(seed = "1")
  void periodsAndGroupsAddUp(
      @ForAll long seed, @ForAll @IntRange(max = 40) int edge, @ForAll Grouping by) {
    Random random = new Random(seed);
    List<GpuJob> jobs = new ArrayList<>();
    for (int id = 0; id < 20; id++) {
      List<Allocation> runs = new ArrayList<>();
      for (int run = random.nextInt(3); run >= 0; run--) {
        int start = random.nextInt(20);
        int seconds = random.nextInt(20);
        Figures figures = figures(seconds, random.nextDouble(), 2 * random.nextDouble());
        runs.add(
            on("n" + random.nextInt(3), start, seconds, random.nextBoolean() ? figures : null));
      }
      jobs.add(new GpuJob("" + id, "user" + random.nextInt(3), runs));
    }

    PeriodReport whole = report(0, 40, by, jobs);
    List<Totals> halves =
        List.of(report(0, edge, by, jobs).total(), report(edge, 40, by, jobs).total());
    for (Function<Totals, @Nullable Double> figure : ADDITIVE) {
      double total = sum(List.of(whole.total()), figure);
      assertThat(sum(halves, figure)).isCloseTo(total, within(1e-9));
      assertThat(sum(whole.groups(), figure)).isCloseTo(total, within(1e-9));
    }
    assertThat(ADDITIVE.subList(1, 4).stream().mapToDouble(part -> sum(halves, part)).sum())
        .isCloseTo(whole.total().gpuHoursHeld(), within(1e-9));
  }

  @Test
  void timeWithoutFiguresIsNeitherUsedNorWasted() {
    PeriodReport report =
        report(
            0,
            9000,
            Grouping.OWNER,
            List.of(
                job("1", "alice", on("n1", 0, 7200, figures(7200, 0.5, 1.5))),
                job("2", "bob", on("n1", 0, 3600, null))));
    assertThat(report.groups())
        .containsExactly(
            new Totals("alice", 1, 0, 0.0, 4, 1.5, 0.5, 2, 0.75, 1.0, "1"),
            new Totals("bob", 1, 1, 1.0, 2, null, null, 2, null, null, null));
    assertThat(report.total().shareWithoutFigures()).isEqualTo(0.5);
  }

  @Test
  void timeOutsideTheJobsProcessIsHeldWithoutFigures() {
    assertThat(report(on("n1", 0, 3605, figures(3600, 1, 2))).complete()).isTrue();
    JobReport withTransfer = report(on("n1", 0, 5400, figures(3600, 1, 2)));
    assertThat(withTransfer.complete()).isFalse();
    assertThat(withTransfer.total().gpuHoursWithoutFigures()).isEqualTo(1);
    assertThat(withTransfer.total().gpuHoursWasted()).isZero();
  }

  @Test
  void aSharedGpuIsHeldInPart() {
    Figures half = new Figures(3600, 1, 0.8, 0.5, List.of(), null, null, null);
    Totals total = report(on("n1", 0, 3600, half)).total();
    assertThat(total.gpuHoursHeld()).isEqualTo(0.5);
    assertThat(total.gpuHoursUsed()).isEqualTo(0.8);
    assertThat(total.gpuHoursWasted()).isZero();
  }

  @Test
  void theWorstJobsAreThoseThatWastedMostAndNamesCannotFillTheMemory() {
    int count = PeriodReport.Builder.MOST_GROUPS + 5;
    List<GpuJob> jobs =
        IntStream.rangeClosed(1, count)
            .mapToObj(id -> job("" + id, "user" + id, on("n1", 0, id, figures(id, 1, 0))))
            .toList();
    PeriodReport report = report(0, count, Grouping.OWNER, jobs);
    assertThat(report.worstJobs()).hasSize(10);
    assertThat(report.worstJobs().get(0).id()).isEqualTo("" + count);
    assertThat(report.groups()).hasSize(count - 4);
    assertThat(report.groups().get(0).name()).isEqualTo("(others)");
    assertThat(report.groups().get(0).jobs()).isEqualTo(5);
  }

  @Test
  void aLargeArrayIsSummedWholeAndListedInPart() {
    JobReport.Builder array = new JobReport.Builder(new QueryLog());
    IntStream.range(0, 1500)
        .forEach(
            task -> array.accept(job("7_" + task, "a", on("n", 0, 3600, figures(3600, 1, 0)))));
    JobReport report = array.build("slurm", "7");
    assertThat(report.total().gpuHoursWasted()).isEqualTo(3000);
    assertThat(report.idleGpus()).isEqualTo(3000);
    assertThat(report.runs()).hasSize(1000);
    assertThat(report.runsLeftOut()).isEqualTo(500);
  }

  @ParameterizedTest
  @CsvSource({
    "'0.9,0.9', 1, 9000, nothing to change",
    "'0.9,0.0', 1, 9000, left GPUs idle",
    "'0.0,0.0', 1, 9000, did not use its GPUs",
    "'0.3,0.3', 1, 9000, data loading",
    "'0.3,0.3', 1, 1000, larger batches",
    "'0.0,0.0', 0.1, 9000, do not judge",
  })
  void theAdviceNamesTheFirstThingToMend(String list, double coverage, double mib, String advice) {
    List<@Nullable Double> each = Figures.each(list, 2);
    double usage = each.stream().mapToDouble(one -> requireNonNullElse(one, 0.0)).sum();
    Figures figures = new Figures(60, coverage, usage, null, each, mib, 10_000.0, null);
    assertThat(report(on("n1", 0, 60, figures)).advice()).contains(advice);
  }

  private static double sum(List<Totals> all, Function<Totals, @Nullable Double> figure) {
    return all.stream().mapToDouble(one -> requireNonNullElse(figure.apply(one), 0.0)).sum();
  }

  private static PeriodReport report(long since, long until, Grouping by, List<GpuJob> jobs) {
    PeriodReport.Builder sums =
        new PeriodReport.Builder(new Period(since, until), by, new QueryLog());
    jobs.forEach(sums);
    return sums.build("slurm");
  }

  private static JobReport report(Allocation only) {
    JobReport.Builder sums = new JobReport.Builder(new QueryLog());
    sums.accept(job("1", "alice", only));
    return sums.build("slurm", "1");
  }

  private static GpuJob job(String id, String owner, Allocation only) {
    return new GpuJob(id, owner, List.of(only));
  }

  private static Allocation on(String node, long start, long seconds, @Nullable Figures figures) {
    Span span = Span.of(start, start + seconds, false);
    return new Allocation(1, node, "physics", "main", span, 2, figures, 0, List.of());
  }

  private static Figures figures(double seconds, double coverage, double usage) {
    return new Figures(seconds, coverage, usage, null, List.of(), null, null, 500 * seconds);
  }
}
