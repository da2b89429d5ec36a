package gpukeeper.scheduler.slurm.fence;

import java.time.Duration;
import java.time.Instant;

/** Slurm as a pass uses it. A failure is an {@link gpukeeper.enforce.EnforceException}. */
interface Cluster {
  Snapshot look();

  void apply(Step step);

  Instant now();

  void pause(Duration time);
}
