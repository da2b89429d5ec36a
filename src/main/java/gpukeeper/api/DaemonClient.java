package gpukeeper.api;

import gpukeeper.util.Failure;
import gpukeeper.util.SafeFiles;
import gpukeeper.util.Text;
import gpukeeper.util.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Predicate;

/** The running daemon, as a command sees it through the run folder. */
public final class DaemonClient {
  private static final Duration STALE = RunFolder.PERIOD.multipliedBy(3);

  private final RunFolder folder;

  public DaemonClient(RunFolder folder) {
    this.folder = folder;
  }

  /** Fails, and says why, unless a daemon runs and its report is fresh. */
  public Report report() {
    try {
      if (!folder.daemonRuns()) {
        throw new Failure(
            Failure.NO_DAEMON,
            "No daemon is running on "
                + folder.path()
                + ". Start one with `gpukeeper run`, name its --run-dir, or use `gpukeeper scan`.");
      }
      Report report = folder.read();
      Duration age = folder.ageOf(report);
      if (age.compareTo(STALE) > 0) {
        throw new Failure(
            Failure.NO_DAEMON,
            "The daemon's last report is "
                + Text.span(age)
                + " old. See its log, and whether "
                + folder.path()
                + " is full.");
      }
      return report;
    } catch (IOException e) {
      throw new Failure(
          Failure.NO_DAEMON,
          "Cannot read the daemon's report "
              + folder.status()
              + " ("
              + SafeFiles.explain(e)
              + "). See its log, or restart it.");
    }
  }

  public Optional<Report> ifRunning() {
    try {
      return Optional.of(report());
    } catch (Failure none) {
      return Optional.empty();
    }
  }

  /** The first report that passes, or the last one within {@code limit}. Empty with no daemon. */
  public Optional<Report> await(Predicate<Report> done, Duration limit) {
    long deadline = System.nanoTime() + limit.toNanos();
    Optional<Report> report = ifRunning();
    while (report.isPresent() && !done.test(report.get()) && System.nanoTime() - deadline < 0) {
      Threads.pause(Duration.ofMillis(50));
      report = ifRunning();
    }
    return report;
  }
}
