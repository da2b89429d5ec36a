package gpukeeper.selftest.report;

import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Tier;
import gpukeeper.selftest.report.child.GpuView;
import gpukeeper.selftest.report.child.NvmlChild;
import gpukeeper.selftest.report.child.SensorWatch;
import gpukeeper.selftest.report.child.SensorWatch.Point;
import gpukeeper.util.Text;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** The phase that finds how often each sensor has a new value. */
record SensorPeriods(Probe probe, Loading loading, Output output, Lengths lengths) {
  private static final int FEWEST_GAPS = 4;

  /**
   * The time between changes. A refresh that repeats a value makes a gap of several periods, so the
   * short gaps are nearest to the period.
   *
   * @param shortest the gap that only a tenth are shorter than
   */
  record Gaps(double shortest, double median) {
    /** Empty if there are too few. The first point is no change, so it begins no gap. */
    static Optional<Gaps> of(List<Point> points) {
      double[] gaps =
          IntStream.range(2, points.size())
              .mapToDouble(i -> points.get(i).seconds() - points.get(i - 1).seconds())
              .sorted()
              .toArray();
      return gaps.length < FEWEST_GAPS
          ? Optional.empty()
          : Optional.of(new Gaps(gaps[gaps.length / 10], gaps[gaps.length / 2]));
    }
  }

  String measure(Section section, Deadline deadline) throws IOException, InterruptedException {
    int gpu = loading.gpu().isPresent() ? loading.gpu().getAsInt() : busiest(section, deadline);
    section.say(
        "GPU "
            + gpu
            + (loading.isLoaded() ? " under the load." : " as it is, without a load of ours.")
            + (loading.nodeIsShared() ? " Read gently, since others use the node." : "")
            + " A coarse sensor changes less often than it is refreshed.");
    output.append(Output.SENSORS, "tier,sensor,seconds,value");
    List<List<String>> rows = new ArrayList<>();
    rows.add(List.of("Sensor", "Read every", "Changes", "Short gap", "Median gap", "Remark"));
    List<String> still = new ArrayList<>();
    Map<String, String> medians = new TreeMap<>();
    for (Tier tier : NvmlChild.TIERS) {
      SensorWatch.Result result;
      try {
        result = probe.watch(gpu, tier, lengths.watch(), loading.nodeIsShared(), deadline);
      } catch (NotDone e) {
        section.warn("The tier `" + Text.word(tier) + "` was not watched. " + e.why());
        continue;
      }

      new TreeMap<>(result.sensors())
          .forEach(
              (sensor, points) -> {
                keep(tier, sensor, points);
                if (points.size() == 1) {
                  still.add(sensor);
                } else {
                  rows.add(row(sensor, points, result.stepSeconds()));
                  Gaps.of(points)
                      .ifPresent(gaps -> medians.put(sensor, Section.time(gaps.median())));
                }
              });
    }
    section.table(rows);
    section.detail("These did not change: " + String.join(", ", still) + ".");
    String power = medians.get(Reading.POWER.field());
    return "%d of %d changed.%s"
        .formatted(
            rows.size() - 1,
            rows.size() - 1 + still.size(),
            power == null ? "" : " Power's median gap is " + power + ".");
  }

  private int busiest(Section section, Deadline deadline) throws IOException, InterruptedException {
    return probe.readAll(section, deadline).stream()
        .max(
            Comparator.comparing(
                (GpuView card) -> card.readings().getOrDefault(Reading.UTILIZATION.field(), 0.0)))
        .orElseThrow(() -> NotDone.skipped("No GPU answers."))
        .index();
  }

  private static List<String> row(String sensor, List<Point> points, double step) {
    Optional<Gaps> gaps = Gaps.of(points);
    return List.of(
        sensor,
        Section.time(step),
        String.valueOf(points.size() - 1),
        gaps.map(found -> Section.time(found.shortest())).orElse(""),
        gaps.map(found -> Section.time(found.median())).orElse(""),
        gaps.map(found -> found.median() < 1.5 * step ? "at least as often as it was read" : "")
            .orElse("too few changes to tell"));
  }

  private void keep(Tier tier, String sensor, List<Point> points) {
    StringJoiner lines = new StringJoiner("\n");
    String name = Text.word(tier) + "," + sensor;
    for (Point point : points) {
      lines.add(String.format(Locale.ROOT, "%s,%.4f,%s", name, point.seconds(), point.value()));
    }
    output.append(Output.SENSORS, lines.toString());
  }
}
