package gpukeeper.installation;

import gpukeeper.node.Node;
import gpukeeper.node.NodeSetup;
import gpukeeper.node.NodeState;
import gpukeeper.util.Threads;
import java.time.Duration;

/** One look at the node with the daemon's own rules. It writes nothing. */
public final class OneShotScan {
  /** Longer than a slow start of many cards, and than the longest deadline of a check. */
  private static final Duration LIMIT = Duration.ofMinutes(11);

  private OneShotScan() {}

  public static NodeState at(NodeSetup setup) {
    Node node = new Node(setup, true);
    node.start(changed -> {});
    long deadline = System.nanoTime() + LIMIT.toNanos();
    while (!(node.state().ready() && node.hostAsked()) && System.nanoTime() - deadline < 0) {
      Threads.pause(Duration.ofMillis(20));
    }

    return node.state();
  }
}
