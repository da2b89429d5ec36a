package gpukeeper.scheduler.slurm.fence;

import gpukeeper.scheduler.slurm.SlurmJob;
import gpukeeper.scheduler.slurm.SlurmNode;
import gpukeeper.scheduler.slurm.WaitingJob;
import java.time.Instant;
import java.util.List;

/**
 * One look at Slurm.
 *
 * @param ours the placeholders, started or not
 * @param others at least those of the other jobs that have a fenced GPU or a shard
 * @param occupied whether the node has any other job, even a suspended one; true if not asked
 * @param queue the jobs that wait for a node like this one, if it has a fence and no job
 */
public record Snapshot(
    SlurmNode node,
    List<SlurmJob> ours,
    List<SlurmJob> others,
    boolean occupied,
    List<WaitingJob> queue,
    HookState hooks,
    Preconditions preconditions,
    BootState boot,
    Instant now) {

  /** Whether someone else has taken the node out of service. */
  boolean theirs() {
    return node.outOfService() && !node.drainedByUs() && !hooks.adopted() && !boot.takenOver();
  }
}
