package gpukeeper.scheduler.slurm.fence;

import gpukeeper.api.RunFolder;
import java.nio.file.Path;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The jobs for which our prolog has run and our epilog has not, by the guard's marks. Slurm skips
 * an epilog when one before it fails, so a mark that outlives its job tells of that.
 */
final class BegunJobs {
  private static final String ENDING = ".begun";

  private final Path folder;

  BegunJobs(RunFolder runFolder) {
    folder = runFolder.path().resolve("slurm");
  }

  Set<Long> read() {
    String[] names = folder.toFile().list();
    return Stream.of(names == null ? new String[0] : names)
        .filter(name -> name.matches("\\d{1,18}\\" + ENDING))
        .map(name -> Long.valueOf(name.replace(ENDING, "")))
        .collect(Collectors.toSet());
  }

  /** A mark that stays only leaves the node to its administrator. */
  void forget(Set<Long> jobs) {
    jobs.forEach(job -> folder.resolve(job + ENDING).toFile().delete());
  }
}
