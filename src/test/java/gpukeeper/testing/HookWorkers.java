package gpukeeper.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** What Slurm's hooks leave running. It has a session of its own, so it is nobody's descendant. */
public final class HookWorkers {
  private HookWorkers() {}

  /** Kills those that were given this configuration, which must be the test's own file. */
  public static void endThoseOf(Path slurmConf) {
    List<ProcessHandle> workers;
    do {
      workers = ProcessHandle.allProcesses().filter(each -> reads(each, slurmConf)).toList();
      workers.forEach(ProcessHandle::destroyForcibly);
    } while (!workers.isEmpty());
  }

  private static boolean reads(ProcessHandle process, Path slurmConf) {
    try {
      return Files.readString(Path.of("/proc/" + process.pid() + "/environ"))
          .contains("SLURM_CONF=" + slurmConf + "\0");
    } catch (IOException othersOrGone) {
      return false;
    }
  }
}
