package gpukeeper.jobs;

import java.time.Instant;

/** What tells one record from every other. */
record RunId(String key, Instant start) {
  static RunId of(JobUsage job) {
    return new RunId(job.key(), job.start());
  }
}
