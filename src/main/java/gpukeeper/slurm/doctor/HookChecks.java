package gpukeeper.slurm.doctor;

import gpukeeper.doctor.Checkup;
import gpukeeper.doctor.Patient;
import gpukeeper.slurm.ConfFile;
import gpukeeper.store.SafeFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Whether Slurm tells the daemon of its jobs. This node's file counts, as slurmd runs them. */
final class HookChecks {
  private static final String LINK = "slurm-hooks";

  private final Patient patient;
  private final Checkup checkup;

  HookChecks(Patient patient, Checkup checkup) {
    this.patient = patient;
    this.checkup = checkup;
  }

  void examine(Path slurmConf) {
    try {
      List<Map<String, String>> lines = ConfFile.read(slurmConf, "");
      boolean prolog = examine(lines, "prolog", "no job's usage is recorded");
      boolean epilog = examine(lines, "epilog", "no job's usage reaches sacct");
      if (prolog && epilog) {
        checkup.ok(LINK, "slurm.conf names gpukeeper's prolog and epilog.");
      }
    } catch (IOException e) {
      checkup.broken(
          LINK, "Cannot read " + SafeFiles.explain(e) + ".", "Mend the file, or set SLURM_CONF.");
    }
    examineJob();
  }

  private boolean examine(List<Map<String, String>> lines, String hook, String loss) {
    String name = "gpukeeper-slurm-" + hook;
    List<String> programs =
        lines.stream()
            .map(line -> line.getOrDefault(hook, ""))
            .filter(it -> !it.isEmpty())
            .toList();
    for (String program : programs) {
      if (program.endsWith("/" + name) && !isPattern(program) && !isProgram(program)) {
        checkup.broken(
            LINK,
            "The " + hook + " " + program + " cannot be run, so each job drains the node.",
            "Replace the line with that of `gpukeeper setup slurm`.");
        return false;
      }
      if (program.endsWith("/" + name) || matchesOurs(program, name)) {
        return true;
      }
    }
    checkup.broken(
        LINK,
        "slurm.conf does not name gpukeeper's " + hook + ", so " + loss + ".",
        "Add the lines of `gpukeeper setup slurm`, then run `scontrol reconfigure`.");
    return false;
  }

  /** A site may keep a link to ours in a folder that it names with a pattern. */
  private static boolean matchesOurs(String pattern, String name) {
    Path path = Path.of(pattern);
    Path folder = path.getParent();
    if (folder == null) {
      return false;
    }
    try (var files = Files.newDirectoryStream(folder, String.valueOf(path.getFileName()))) {
      for (Path file : files) {
        if (Files.exists(file) && file.toRealPath().endsWith(name)) {
          return true;
        }
      }
      return false;
    } catch (IOException | IllegalArgumentException unreadable) {
      return false;
    }
  }

  private static boolean isPattern(String program) {
    return program.matches(".*[*?\\[].*");
  }

  private static boolean isProgram(String program) {
    return Files.isExecutable(Path.of(program));
  }

  private void examineJob() {
    String job = patient.job();
    if (job == null || job.contains(".")) {
      return;
    }
    if (patient.runs().isEmpty()) {
      checkup.note(
          "slurm-job",
          "This node has no record of a finished job " + job + ".",
          "If it still runs, see `gpukeeper jobs`. Else ask on the node that `sacct -j "
              + job
              + " -o NodeList,AllocTRES` names: a job with no GPU has no record.");
    } else {
      checkup.ok("slurm-job", "Job " + job + " is recorded here. See `gpukeeper jobs`.");
    }
  }
}
