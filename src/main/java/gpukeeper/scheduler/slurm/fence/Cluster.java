package gpukeeper.scheduler.slurm.fence;

import java.time.Duration;

/** Slurm as a pass uses it. A failure is an {@link gpukeeper.enforce.EnforceException}. */
interface Cluster {
  Snapshot look();

  void apply(Step step);

  void pause(Duration time);
}
