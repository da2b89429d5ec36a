package gpukeeper.installation;

import gpukeeper.api.DaemonClient;
import gpukeeper.api.Report;
import gpukeeper.node.Node;
import gpukeeper.node.NodeSetup;
import gpukeeper.node.NodeState;
import gpukeeper.util.Threads;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;

/** One look at the node with the daemon's own rules. It writes nothing. */
public final class OneShotScan {
  /** Longer than a slow start of many cards, and than the longest deadline of a check. */
  private static final Duration LIMIT = Duration.ofMinutes(11);

  private static final Duration DAEMONS_FIRST_READING = Duration.ofSeconds(10);

  private OneShotScan() {}

  /** The running daemon's report, or else that of a scan. */
  public static Report unlessDaemonRuns(
      Installation installation, boolean demo, boolean withHostSources) {
    return unlessDaemonRuns(installation, () -> at(installation.nodeSetup(demo, withHostSources)));
  }

  static Report unlessDaemonRuns(Installation installation, Supplier<NodeState> scan) {
    return new DaemonClient(installation.runFolder)
        .await(Report::ready, DAEMONS_FIRST_READING)
        .orElseGet(() -> Report.of(scan.get()));
  }

  public static NodeState at(NodeSetup setup) {
    try (Node node = new Node(setup, true)) {
      node.start(changed -> {}, List::of);
      Threads.await(() -> node.isReady() && node.hostAsked(), Duration.ofMillis(20), LIMIT);
      return node.state();
    }
  }
}
