package gpukeeper.usage;

import java.util.function.Consumer;

/** A scheduler's records of jobs. Each job is handed over once, and a failure is a Failure. */
public interface JobHistory {
  /** The scheduler's program without which there is nothing to read. */
  String program();

  /** The job, or each job of its array or cluster. It fails unless one of them has held a GPU. */
  void job(String id, QueryLog log, Consumer<GpuJob> found);

  /** At least the jobs that held a GPU in the period. */
  void period(Period period, QueryLog log, Consumer<GpuJob> found);
}
