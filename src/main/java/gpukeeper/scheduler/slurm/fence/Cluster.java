package gpukeeper.scheduler.slurm.fence;

import java.time.Duration;

/** Slurm as a pass uses it. A failure is an {@link gpukeeper.enforce.EnforceException}. */
interface Cluster {
  Snapshot look();

  /** False if Slurm has moved since the look, so that the step was not taken. */
  boolean apply(Step step);

  void pause(Duration time);
}
