package gpukeeper.installation;

import gpukeeper.api.DaemonClient;
import gpukeeper.api.Report;
import gpukeeper.config.Setting;
import gpukeeper.config.Settings;
import gpukeeper.gpu.KernelEvent;
import gpukeeper.health.CardFacts;
import gpukeeper.node.Node;
import gpukeeper.node.NodeSetup;
import gpukeeper.node.NodeState;
import gpukeeper.source.nvml.CrashGuard;
import gpukeeper.source.nvml.CrashProbe;
import gpukeeper.util.ChildJvm;
import gpukeeper.util.Clock;
import gpukeeper.util.Failure;
import gpukeeper.util.Threads;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One look at the node with the daemon's own rules. It writes nothing. Real GPUs are looked at by a
 * child, since the command must outlive a crash of the library.
 */
public final class OneShotScan {
  public static final String TASK = "scan";

  /** Longer than a slow start of many cards, and than the longest deadline of a check. */
  private static final Duration LIMIT = Duration.ofMinutes(11);

  private static final Duration CHILDS_LIMIT = LIMIT.plusMinutes(1);
  private static final Duration DAEMONS_FIRST_READING = Duration.ofSeconds(10);
  private static final int MOST_CRASHES = 3;

  /** What a look found, with each card's facts by its id. */
  public record Result(Report report, Map<String, CardFacts> facts) {}

  /** What the child is told. */
  public record Request(
      Settings.Origin settings,
      boolean withHostSources,
      @Nullable List<KernelEvent> savedLog,
      boolean afterCrash) {}

  private OneShotScan() {}

  /** The running daemon's report, or else that of a scan. */
  public static Report unlessDaemonRuns(
      Installation installation, boolean demo, boolean withHostSources) {
    return unlessDaemonRuns(installation, () -> of(installation, demo, withHostSources, null));
  }

  static Report unlessDaemonRuns(Installation installation, Supplier<Result> scan) {
    return new DaemonClient(installation.runFolder)
        .await(Report::ready, DAEMONS_FIRST_READING)
        .orElseGet(() -> scan.get().report());
  }

  /** {@code savedLog} is what the kernel log held, if it is a copy. */
  public static Result of(
      Installation installation,
      boolean demo,
      boolean withHostSources,
      @Nullable List<KernelEvent> savedLog) {
    NodeSetup setup = setup(installation, demo, withHostSources, savedLog);
    if (demo) {
      return at(setup);
    }
    for (int crashes = 0; crashes < MOST_CRASHES; crashes++) {
      Request request =
          new Request(installation.settings.origin(), withHostSources, savedLog, crashes > 0);
      ChildJvm.Outcome outcome = ChildJvm.run(TASK, request, CHILDS_LIMIT, CHILDS_LIMIT);
      if (outcome.end() != ChildJvm.End.CRASHED) {
        String trouble = "The process that looks at the node gave no answer: " + outcome.text();
        return outcome
            .answer(Result.class)
            .orElseThrow(() -> new Failure(Failure.NO_DAEMON, trouble + ". Try again."));
      }
    }
    // The ledger and the kernel log still have their say.
    CrashGuard.Probe givesUp =
        known -> {
          throw CrashProbe.nodesCrash("again and again");
        };
    return at(setup.withSource(new CrashGuard(setup.source(), givesUp, true, Clock.SYSTEM)));
  }

  /** For the child. */
  public static Result serve(Request request, List<Setting<?>> known) {
    Installation installation =
        new Installation(Settings.from(request.settings, known, System.getenv()));
    return at(
        setup(installation, false, request.withHostSources, request.savedLog)
            .withSource(new CrashGuard(installation.nvml(), request.afterCrash)));
  }

  private static NodeSetup setup(
      Installation installation,
      boolean demo,
      boolean withHostSources,
      @Nullable List<KernelEvent> savedLog) {
    NodeSetup setup = installation.nodeSetup(demo, withHostSources);
    return savedLog == null
        ? setup
        : setup.withKernelLog(installation.settings.get(Setting.KERNEL_LOG), savedLog);
  }

  private static Result at(NodeSetup setup) {
    try (Node node = new Node(setup, true)) {
      node.start(changed -> {}, List::of);
      Threads.await(() -> node.isReady() && node.hostAsked(), Duration.ofMillis(20), LIMIT);
      NodeState state = node.state();
      Map<String, CardFacts> facts = new HashMap<>();
      state.gpus().forEach(gpu -> facts.put(gpu.card().id(), gpu.card().facts()));
      return new Result(Report.of(state), facts);
    }
  }
}
