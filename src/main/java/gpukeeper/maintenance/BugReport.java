package gpukeeper.maintenance;

import gpukeeper.installation.Installation;

/** The output of NVIDIA's {@code nvidia-bug-report.sh}, kept in the state folder. */
public final class BugReport {
  private BugReport() {}

  /** Ends by a deadline, and throws nothing. Returns where the report is, or why there is none. */
  public static String collect(Installation installation) {
    return "Not built yet.";
  }
}
