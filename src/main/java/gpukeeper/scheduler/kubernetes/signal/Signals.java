package gpukeeper.scheduler.kubernetes.signal;

import gpukeeper.config.Settings;
import gpukeeper.enforce.Actions;
import gpukeeper.enforce.Journal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.Orders;
import gpukeeper.scheduler.kubernetes.cluster.Cluster;

/** Tells the cluster what a pass found. It writes only what has changed. */
public record Signals(Cluster cluster, Settings settings, Actions actions, Journal journal) {
  /** Ends every pass, also one that could not narrow its fence. */
  public void give(NodeVerdicts verdicts, FenceState state, Orders orders) {
    // Not built yet: the condition, Events and evictions.
  }

  /** Ends a pass that had no verdicts. */
  public void giveUnknown(String why) {
    // Not built yet.
  }
}
