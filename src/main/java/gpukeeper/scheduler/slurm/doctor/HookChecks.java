package gpukeeper.scheduler.slurm.doctor;

import gpukeeper.doctor.DoctorContext;
import gpukeeper.doctor.DoctorReport;
import gpukeeper.scheduler.slurm.Controller;
import gpukeeper.scheduler.slurm.Hooks;
import gpukeeper.util.SafeFiles;
import gpukeeper.util.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Whether Slurm tells the daemon of its jobs. This node's file counts, as slurmd runs them. */
final class HookChecks {
  private static final String LINK = "slurm-hooks";

  private final DoctorContext context;
  private final DoctorReport report;

  HookChecks(DoctorContext context, DoctorReport report) {
    this.context = context;
    this.report = report;
  }

  void examine(Path slurmConf, Controller controller) {
    try {
      Hooks hooks = Hooks.read(slurmConf);
      boolean prolog =
          examine(hooks.prologs(), "prolog", "no usage is recorded, and no job is turned back");
      boolean epilog =
          examine(
              hooks.epilogs(),
              "epilog",
              "no usage reaches sacct, and a busy GPU is not fenced live");
      if (prolog && epilog && areLoaded(controller) && findTheDaemon(slurmConf, controller)) {
        report.ok(LINK, "slurm.conf names gpukeeper's prolog and epilog.");
        examineOrder(hooks);
      }
    } catch (IOException e) {
      report.broken(
          LINK, "Cannot read " + SafeFiles.explain(e) + ".", "Mend the file, or set SLURM_CONF.");
    }
    examineJob();
  }

  private boolean examine(List<Path> programs, String hook, String loss) {
    Path ours = programs.stream().filter(Hooks::isOurs).findFirst().orElse(null);
    if (ours == null) {
      report.broken(
          LINK,
          "slurm.conf does not name gpukeeper's " + hook + ", so " + loss + ".",
          "Add the lines of `gpukeeper setup slurm`, then run `scontrol reconfigure`.");
    } else if (!Files.isExecutable(ours)) {
      report.broken(
          LINK,
          "The " + hook + " " + ours + " cannot be run, so each job drains the node.",
          "Replace the line with that of `gpukeeper setup slurm`.");
    }
    return ours != null && Files.isExecutable(ours);
  }

  private boolean areLoaded(Controller controller) {
    Set<String> loaded = controller.config().keySet();
    boolean both =
        Stream.of("Prolog", "Epilog")
            .allMatch(kind -> loaded.stream().anyMatch(key -> key.matches(kind + "(\\[\\d+])?")));
    if (!both) {
      report.broken(
          LINK,
          "slurm.conf names gpukeeper's prolog and epilog, but Slurm has not loaded them.",
          "Copy the file to the controller, and run `scontrol reconfigure`.");
    }
    return both;
  }

  /** By the hooks' own reading of the comments. */
  private boolean findTheDaemon(Path slurmConf, Controller controller) {
    String script = ". \"$0\" && SLURM_CONF=$1 read_our_comments && echo \"$run_dir\"";
    Path library = context.home().resolve("libexec/gpukeeper-slurm-conf.bash");
    String theirs =
        controller
            .attempt(List.of("bash", "-c", script, "" + library, "" + slurmConf))
            .output()
            .strip();
    Path ours = context.runFolder().path();
    boolean same = Path.of(theirs).normalize().equals(ours.toAbsolutePath().normalize());
    if (!same) {
      report.broken(
          LINK,
          "The prolog and epilog look in %s, so they neither guard nor record a job."
              .formatted(Text.oneLine(theirs, 200)),
          "Add `#gpukeeper-run-dir "
              + ours
              + "` and the other comments of `gpukeeper setup slurm`.");
    }
    return same;
  }

  private void examineOrder(Hooks hooks) {
    if (!Hooks.isOurs(hooks.prologs().get(0))) {
      report.note(
          LINK,
          ("%s runs before gpukeeper's prolog. If it fails on a bad GPU, Slurm holds the job and"
                  + " drains the node before the job can be turned back.")
              .formatted(hooks.prologs().get(0)),
          "Make gpukeeper's the first Prolog line.");
    }
    if (!hooks.showFailedEpilogs()) {
      report.note(
          LINK,
          "An epilog runs after gpukeeper's, and its failure would not show behind our drain. So "
              + (hooks.siteHasHealthCheck()
                  ? "your health check must pass before a resume."
                  : "you must resume the node by hand after each."),
          "Make gpukeeper's the last Epilog line.");
    }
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
