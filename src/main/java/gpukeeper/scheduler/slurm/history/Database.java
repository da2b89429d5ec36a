package gpukeeper.scheduler.slurm.history;

import gpukeeper.util.Program;
import java.io.IOException;
import java.time.Duration;
import java.util.List;

/** The settings of slurmdbd by which sacct leaves jobs out without a word. */
final class Database {
  private Database() {}

  /** The last is slurmdbd's own setting, which decides. 26.05 shows slurm.conf's in its place. */
  static boolean hidesJobs() {
    return show("config").stream()
        .filter(line -> line.startsWith("PrivateData"))
        .reduce((earlier, later) -> later)
        .filter(line -> line.contains("jobs"))
        .isPresent();
  }

  static boolean ignoresGpus() {
    List<String> tracked = show("tres");
    return !tracked.isEmpty() && tracked.stream().noneMatch(line -> line.startsWith("gres|gpu"));
  }

  /** Empty if it cannot be asked. */
  private static List<String> show(String what) {
    try {
      Program.Result answer =
          Program.run(
              List.of("sacctmgr", "--noheader", "--parsable2", "show", what),
              Duration.ofSeconds(10));
      return answer.exitCode() == 0 ? answer.output().lines().toList() : List.of();
    } catch (IOException notHere) {
      return List.of();
    }
  }
}
