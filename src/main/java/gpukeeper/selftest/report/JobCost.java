package gpukeeper.selftest.report;

import gpukeeper.api.Report;
import gpukeeper.gpu.DriverStatus;
import gpukeeper.selftest.report.child.LoadChild.Steps;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/** The phase that times the load with the daemon and without, by turns. */
final class JobCost {
  private record Pair(Map<String, Steps> without, Map<String, Steps> with) {}

  private final Children children;
  private final Probe probe;
  private final Loading loading;
  private final Lengths lengths;
  private final Consumer<String> progress;
  private final List<Pair> pairs = new ArrayList<>();
  private @Nullable ScratchDaemon daemon;

  JobCost(
      Children children, Probe probe, Loading loading, Lengths lengths, Consumer<String> progress) {
    this.children = children;
    this.probe = probe;
    this.loading = loading;
    this.lengths = lengths;
    this.progress = progress;
  }

  String measure(Section section, Deadline deadline) throws IOException, InterruptedException {
    Load load = loading.required();
    // Its profiling counters would otherwise run in the turns without the daemon too.
    probe.close();
    try {
      long longest = 0;
      while (pairs.size() < lengths.pairs() && deadline.left().toNanos() > 1.1 * longest) {
        long start = System.nanoTime();
        // Each side comes first as often as last, so that a card that warms up favours neither.
        boolean withFirst = pairs.size() % 2 == 1;
        Map<String, Steps> first = turn(withFirst, load, section, deadline);
        Map<String, Steps> second = turn(!withFirst, load, section, deadline);
        pairs.add(withFirst ? new Pair(second, first) : new Pair(first, second));
        longest = Math.max(longest, System.nanoTime() - start);
        progress.accept("  pair " + pairs.size() + " of at most " + lengths.pairs());
      }
    } catch (NotDone e) {
      if (pairs.isEmpty()) {
        throw e;
      }
      section.warn("The turns ended early. " + e.why());
    } finally {
      stopDaemon();
      loading.stop();
    }
    if (pairs.isEmpty()) {
      throw NotDone.failed("The phases before it left no time.");
    }
    return describe(section);
  }

  private Map<String, Steps> turn(boolean withDaemon, Load load, Section section, Deadline deadline)
      throws IOException, InterruptedException {
    if (withDaemon != (daemon != null)) {
      stopDaemon();
      daemon = withDaemon ? new ScratchDaemon(children) : null;
      requireSampling(deadline);
      deadline.sleep(lengths.settle());
    }
    Map<String, Steps> times = load.time(section, deadline);
    requireSampling(deadline);
    return times;
  }

  /** A daemon that reads no card would seem to cost nothing. */
  private void requireSampling(Deadline deadline) throws IOException, InterruptedException {
    if (daemon != null) {
      Report report = daemon.report(deadline);
      if (report.driver().state() != DriverStatus.State.UP
          || report.gpus().stream().allMatch(gpu -> gpu.readings().isEmpty())) {
        throw NotDone.failed("The daemon reads no GPU. " + String.join(" ", report.reasons()));
      }
    }
  }

  private void stopDaemon() {
    if (daemon != null) {
      daemon.close();
      daemon = null;
    }
  }

  private String describe(Section section) {
    List<List<String>> rows = new ArrayList<>();
    rows.add(
        List.of("Work", "Daemon", "Median step", "Fastest turn", "Slowest turn", "Worst step"));
    List<List<String>> turns = new ArrayList<>(List.of(List.of("Work", "Pair", "Without", "With")));
    List<String> results = new ArrayList<>();
    for (String work : pairs.get(0).with().keySet()) {
      double[] without = times(work, false, Steps::meanSeconds);
      double[] with = times(work, true, Steps::meanSeconds);
      results.add(work + " " + Slowdown.of(without, with));
      rows.add(row(work, false));
      rows.add(row(work, true));
      for (int i = 0; i < pairs.size(); i++) {
        turns.add(
            List.of(work, String.valueOf(i + 1), Section.time(without[i]), Section.time(with[i])));
      }
    }
    section.say(
        "From "
            + pairs.size()
            + " pairs of turns. The margins are 95 % intervals, so a slowdown within its margin may"
            + " be none. Any other monitor on the node ran in both turns.");
    section.table(rows);
    section.detailTable(turns);
    return String.join(", ", results) + ".";
  }

  private List<String> row(String work, boolean with) {
    double[] means = Arrays.stream(times(work, with, Steps::meanSeconds)).sorted().toArray();
    int last = means.length - 1;
    return List.of(
        work,
        with ? "on" : "off",
        Section.time((means[last / 2] + means[(last + 1) / 2]) / 2),
        Section.time(means[0]),
        Section.time(means[last]),
        Section.time(Arrays.stream(times(work, with, Steps::worstSeconds)).max().orElseThrow()));
  }

  private double[] times(String work, boolean with, ToDoubleFunction<Steps> which) {
    return pairs.stream()
        .map(pair -> Objects.requireNonNull((with ? pair.with() : pair.without()).get(work)))
        .mapToDouble(which)
        .toArray();
  }
}
