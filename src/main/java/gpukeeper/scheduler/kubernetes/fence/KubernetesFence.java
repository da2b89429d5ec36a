package gpukeeper.scheduler.kubernetes.fence;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.Journal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.Orders;
import gpukeeper.enforce.SchedulerFence;
import gpukeeper.enforce.Standing;
import gpukeeper.enforce.heal.HealPolicy;
import gpukeeper.installation.Installation;
import gpukeeper.scheduler.kubernetes.cluster.Cluster;
import gpukeeper.scheduler.kubernetes.signal.FenceState;
import gpukeeper.scheduler.kubernetes.signal.Signals;
import java.util.Map;

/** One pass under Kubernetes. */
public final class KubernetesFence implements SchedulerFence {
  private final Installation installation;
  private final Cluster cluster;

  public KubernetesFence(Installation installation) {
    this.installation = installation;
    cluster = new Cluster(installation.settings);
  }

  @Override
  public void enforce(NodeVerdicts verdicts, Orders orders, Actions actions, Journal journal) {
    // Not built yet: taint and narrow.
    FenceState state = new FenceState(null, Map.of());
    new Signals(cluster, installation.settings, actions, journal).give(verdicts, state, orders);
  }

  /**
   * For a pass that has no verdicts, as while the daemon's pod is away. It lifts nothing, and
   * taints the node if a fence that stood no longer holds.
   */
  public void keepStanding(Actions actions) {
    throw new UnsupportedOperationException("Not built yet");
  }

  @Override
  public HealPolicy healPolicy() {
    return HealPolicy.OFF;
  }

  @Override
  public Standing look(NodeVerdicts verdicts, Actions actions) {
    throw new UnsupportedOperationException("Not built yet");
  }

  @Override
  public void reboot(NodeVerdicts verdicts, Actions actions) {
    throw new EnforceException("gpukeeper reboots no Kubernetes node.");
  }
}
