package gpukeeper.scheduler.slurm.doctor;

import gpukeeper.doctor.DoctorContext;
import gpukeeper.doctor.DoctorReport;
import gpukeeper.scheduler.slurm.ConfFile;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Whether Slurm tells the daemon of its jobs. This node's file counts, as slurmd runs them. */
final class HookChecks {
  private static final String LINK = "slurm-hooks";

  private final DoctorContext context;
  private final DoctorReport report;

  HookChecks(DoctorContext context, DoctorReport report) {
    this.context = context;
    this.report = report;
  }

  void examine(Path slurmConf) {
    try {
      List<Map<String, String>> lines = ConfFile.read(slurmConf);
      boolean prolog = examine(lines, "prolog", "no job's usage is recorded");
      boolean epilog = examine(lines, "epilog", "no job's usage reaches sacct");
      if (prolog && epilog) {
        report.ok(LINK, "slurm.conf names gpukeeper's prolog and epilog.");
      }
    } catch (IOException e) {
      report.broken(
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
      boolean named = program.endsWith("/" + name);
      if (named && !isPattern(program) && !Files.isExecutable(Path.of(program))) {
        report.broken(
            LINK,
            "The " + hook + " " + program + " cannot be run, so each job drains the node.",
            "Replace the line with that of `gpukeeper setup slurm`.");
        return false;
      }
      if (named || matchesOurs(program, name)) {
        return true;
      }
    }
    report.broken(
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

  private void examineJob() {
    String job = context.job();
    if (job == null || job.contains(".")) {
      return;
    }
    if (context.runs().isEmpty()) {
      report.note(
          "slurm-job",
          "This node has no record of a finished job " + job + ".",
          "If it still runs, see `gpukeeper jobs`. Else ask on the node that `sacct -j "
              + job
              + " -o NodeList,AllocTRES` names: a job with no GPU has no record.");
    } else {
      report.ok("slurm-job", "Job " + job + " is recorded here. See `gpukeeper jobs`.");
    }
  }
}
