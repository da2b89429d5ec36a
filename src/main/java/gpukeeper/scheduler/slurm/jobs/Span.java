package gpukeeper.scheduler.slurm.jobs;

import gpukeeper.jobs.Job;

/** The times of a run, as {@link Job} has them. */
record Span(long start, long end, long goneBy) {
  static Span runningSince(long start) {
    return new Span(start, Job.RUNNING, Job.RUNNING);
  }

  boolean isRunning() {
    return end == Job.RUNNING;
  }

  Span endedAt(long time) {
    return new Span(start, time, time);
  }

  Span endedBetween(long earliest, long latest) {
    return new Span(start, earliest, latest);
  }
}
