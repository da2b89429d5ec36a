package gpukeeper.jobs;

import gpukeeper.util.Json;
import java.io.IOException;
import java.util.Optional;

/** A finished job as it is stored. The names of the components are part of the format. */
record JobLine(int version, JobUsage job) {
  private static final int VERSION = 3;

  /** Its jobs only lack some fields. */
  static final int OLDEST_VERSION = 1;

  JobLine {
    if (version < OLDEST_VERSION || version > VERSION || job == null) {
      throw new IllegalArgumentException("Not a job of this format");
    }
  }

  static String of(JobUsage job) {
    return Json.compact(new JobLine(VERSION, job));
  }

  /** Empty if it is damaged, or of a newer version. */
  static Optional<JobUsage> parse(String line) {
    try {
      return Optional.of(Json.parse(line, JobLine.class).job());
    } catch (IOException damagedOrNewer) {
      return Optional.empty();
    }
  }
}
