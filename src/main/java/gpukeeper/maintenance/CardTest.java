package gpukeeper.maintenance;

import gpukeeper.api.GpuReport;
import gpukeeper.api.Report;
import gpukeeper.config.Settings;
import gpukeeper.gpu.NvLink;
import gpukeeper.gpu.Reading;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerState;
import gpukeeper.health.TestResult;
import gpukeeper.health.TestResult.Outcome;
import gpukeeper.health.detect.Rule;
import gpukeeper.installation.Installation;
import gpukeeper.selftest.exercise.BuiltInTest;
import gpukeeper.util.Failure;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Tests one card, and writes the result into the ledger. */
public final class CardTest {
  private static final Pattern MIG_UUID = Pattern.compile("MIG-[A-Za-z0-9/-]{1,90}");

  /** A speed that is too low is measured again before it counts. */
  private static final Duration SECOND_TRY = Duration.ofSeconds(10);

  /** How far the built-in test may overrun, for each thing that it tests. */
  private static final Duration OVERRUN = Duration.ofMinutes(5);

  /** How it went. Each of the {@code problems} is one sentence. */
  public record Verdict(TestResult result, List<String> problems) {}

  private final Hold hold;
  private final Settings settings;
  private final Duration length;
  private final Consumer<String> progress;
  private final @Nullable SiteTest site;
  private @Nullable GpuReport peer;

  private CardTest(Hold hold, Duration length, Consumer<String> progress) {
    this.hold = hold;
    this.length = length;
    this.progress = progress;
    settings = hold.installation.settings;
    site =
        settings
            .needed(MaintenanceSettings.TEST_COMMAND)
            .map(command -> new SiteTest(command, settings.get(MaintenanceSettings.TEST_GRACE)))
            .orElse(null);
  }

  /** For a card that the scheduler has already been seen to keep jobs off. */
  public static TestResult ofFenced(Installation installation, String card) {
    Duration length = installation.settings.get(MaintenanceSettings.TEST_DURATION);
    return run(installation, card, length, null, step -> {}, note -> {}).result;
  }

  /**
   * Returns once the daemon's verdicts show the result.
   *
   * @param fence null if the scheduler keeps jobs off the card already
   * @throws Busy if the test was not begun, or was broken off; nothing is then recorded
   */
  public static Verdict run(
      Installation installation,
      String card,
      Duration length,
      @Nullable JobFence fence,
      Consumer<String> progress,
      Consumer<String> note) {
    try (Hold hold = new Hold(installation, fence, note)) {
      CardTest test = new CardTest(hold, length, progress);
      GpuReport gpu = test.take(card);
      Verdict verdict = test.judge(gpu);
      TestRecord record = new TestRecord(hold, card, verdict);
      try {
        record.write();
      } catch (Failure e) {
        // An operator must still hear of a failure. Healing would only test again at once.
        boolean mustBeTold = fence != null && verdict.result.outcome() == Outcome.FAILED;
        if (!mustBeTold && !record.isWritten()) {
          throw new Busy("The test's result does not count. " + e.getMessage());
        }
        note.accept(String.valueOf(e.getMessage()));
      }
      return verdict;
    }
  }

  private GpuReport take(String card) {
    if (hold.installation.detach().stands()) {
      throw new Busy("gpukeeper is detached from the driver. Run `gpukeeper attach` first.");
    }
    Report node = CardUse.node(hold.installation);
    GpuReport gpu =
        node.gpu(card)
            .filter(this::answers)
            .orElseThrow(
                () -> new Busy(card + " does not answer. `gpukeeper status` says what it needs."));
    Hold.requireFree(gpu, hold.takeForTest(gpu));
    if (site == null && !isMig(gpu)) {
      takePeer(node, gpu);
    }
    progress.accept("keeping jobs off the card");
    Duration overrun = site == null ? OVERRUN : site.grace();
    int parts = Math.max(1, gpu.migInstances().size());
    hold.keepJobsOff("for a test of " + gpu.title(), length.plus(overrun.multipliedBy(parts)));
    Hold.requireFree(gpu, hold.jobInScheduler(card));
    GpuReport taken = peer;
    if (taken != null && hold.jobInScheduler(taken.id()).isPresent()) {
      hold.note.accept("No copy to " + taken.title() + " was measured: a job holds it.");
      hold.drop(taken.id());
      peer = null;
    }
    return gpu;
  }

  private boolean answers(GpuReport gpu) {
    return Hold.UUID.matcher(gpu.id()).matches()
        && gpu.index() != null
        && !gpu.readings().isEmpty()
        && gpu.findings().stream()
            .noneMatch(it -> settings.policy().rules().get(it.code()).kind() == Rule.Kind.LOSS);
  }

  private static boolean isMig(GpuReport gpu) {
    return gpu.reading(Reading.MIG_ENABLED) == 1;
  }

  private void takePeer(Report node, GpuReport gpu) {
    String leftOut = null;
    for (GpuReport other : node.gpus()) {
      if (!other.id().equals(gpu.id()) && areLinked(gpu, other)) {
        Optional<String> why =
            !answers(other) || other.health() != Health.HEALTHY || other.quarantined()
                ? Optional.of("it is not sound")
                : isMig(other) ? Optional.of("it is in MIG mode") : hold.takeForTest(other);
        if (why.isEmpty()) {
          peer = other;
          return;
        }
        leftOut = "No copy to " + other.title() + " was measured: " + why.get() + ".";
      }
    }
    if (leftOut != null) {
      hold.note.accept(leftOut);
    }
  }

  private static boolean areLinked(GpuReport gpu, GpuReport other) {
    return gpu.nvlinks().stream()
        .filter(NvLink::up)
        .anyMatch(
            link ->
                link.toSwitch()
                    ? other.nvlinks().stream().anyMatch(far -> far.up() && far.toSwitch())
                    : link.peer() != null && link.peer().equals(other.ref().address()));
  }

  private Verdict judge(GpuReport gpu) {
    LedgerState state = hold.ledger().state();
    Speeds yardsticks = new Speeds(state, gpu, peer);
    long start = System.nanoTime();
    try (TestWatch watch =
        new TestWatch(hold, gpu, state.of(gpu.id()).baseline(gpu.ref().address()))) {
      BuiltInTest.Report report =
          isMig(gpu) ? eachInstance(gpu, watch) : exercise(gpu, gpu.id(), length, watch);
      report.notes().forEach(hold.note);
      Map<String, Double> speeds = new HashMap<>(report.result().speeds());
      if (passed(report) && !yardsticks.problems(speeds).isEmpty()) {
        Duration again = length.compareTo(SECOND_TRY) < 0 ? length : SECOND_TRY;
        report = exercise(gpu, gpu.id(), again, watch);
        report.result().speeds().forEach((key, speed) -> speeds.merge(key, speed, Math::max));
      }
      double seconds = Duration.ofNanos(System.nanoTime() - start).toMillis() / 1000.0;
      progress.accept("reading the card's counters");
      Outcome outcome = report.result().outcome();
      List<String> problems = watch.finish(outcome != Outcome.NOT_RUN);
      if (outcome == Outcome.PASSED) {
        problems.addAll(yardsticks.problems(speeds));
      }
      // Where a symptom stopped the test, why it did not end is no news.
      if (outcome == Outcome.FAILED || problems.isEmpty()) {
        problems.addAll(0, report.problems());
      } else {
        outcome = Outcome.FAILED;
      }
      if (outcome != Outcome.FAILED) {
        watch.requireWatched();
      }
      boolean proves = outcome == Outcome.PASSED && !speeds.isEmpty();
      if (proves) {
        yardsticks.uncompared(speeds).ifPresent(hold.note);
      }
      return new Verdict(
          new TestResult(
              outcome,
              site == null,
              seconds,
              report.result().memoryBytes(),
              speeds,
              proves ? yardsticks.bestAfter(speeds) : null),
          problems);
    }
  }

  private static boolean passed(BuiltInTest.Report report) {
    return report.result().outcome() == Outcome.PASSED;
  }

  private BuiltInTest.Report exercise(GpuReport gpu, String uuid, Duration time, TestWatch watch) {
    if (site != null) {
      progress.accept("running test.command");
      return site.run(uuid, Objects.requireNonNull(gpu.index()), time, watch::mustStop);
    }
    return BuiltInTest.run(
        new BuiltInTest.Request(uuid, peer == null ? null : peer.id(), time),
        step -> progress.accept(step.part() + ", " + Math.round(100 * step.done()) + " %"),
        watch::mustStop);
  }

  /** CUDA gives a process one instance. Their speeds are fractions, and compare with nothing. */
  private BuiltInTest.Report eachInstance(GpuReport gpu, TestWatch watch) {
    List<String> instances = gpu.ref().migUuids();
    if (instances.isEmpty() || !instances.stream().allMatch(MIG_UUID.asMatchPredicate())) {
      String why = "It is in MIG mode, and shows no instance to test. Create them first.";
      return report(Outcome.NOT_RUN, null, List.of(why), List.of());
    }
    Duration each = Duration.ofSeconds(Math.max(1, length.toSeconds() / instances.size()));
    Long bytes = null;
    List<String> notes = new ArrayList<>();
    for (String instance : instances) {
      BuiltInTest.Report one = exercise(gpu, instance, each, watch);
      one.notes().stream().filter(note -> !notes.contains(note)).forEach(notes::add);
      if (!passed(one)) {
        List<String> problems = one.problems().stream().map(it -> instance + ": " + it).toList();
        return report(one.result().outcome(), bytes, problems, notes);
      }
      if (one.result().memoryBytes() != null) {
        bytes = Objects.requireNonNullElse(bytes, 0L) + one.result().memoryBytes();
      }
    }
    return report(Outcome.PASSED, bytes, List.of(), notes);
  }

  private BuiltInTest.Report report(
      Outcome outcome, @Nullable Long bytes, List<String> problems, List<String> notes) {
    return new BuiltInTest.Report(
        new TestResult(outcome, site == null, 0, bytes, Map.of()), problems, notes);
  }
}
