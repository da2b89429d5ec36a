package gpukeeper.scheduler.slurm.jobs;

import gpukeeper.host.ProcessTable;
import gpukeeper.host.ProcessTable.Entry;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds a process's Slurm job in what {@code /proc} shows to everyone and no user can choose. */
final class JobProcesses {
  /** From the root, since users may name the folders below their own as they like. */
  private static final Pattern CGROUP =
      Pattern.compile(
          "(?md)^\\d+:[^:\\n]*:(?![^\\n]*/user@\\d+\\.service/)(?:/[^/\\n]+)*?"
              + "/(?:slurm[^/\\n]*/uid_\\d+|[^/\\n]*slurmstepd\\.scope)"
              + "/(?:job_(\\d+)|(s[0-9A-Z]{13}))(?:/|$)");

  private static final Pattern STEPD =
      Pattern.compile("slurmstepd: \\[(\\d+|s[0-9A-Z]{13})\\.(\\w*)");

  /**
   * A step that runs here.
   *
   * @param job its job's number or SLUID
   * @param name {@code batch}, {@code extern} or a number
   */
  record Step(Entry stepd, String job, String name) {}

  private final ProcessTable processes;

  JobProcesses(ProcessTable processes) {
    this.processes = processes;
  }

  /** The job's number or SLUID, if {@code known} has it. */
  Optional<String> jobOf(long pid, Predicate<String> known) {
    Matcher cgroup = CGROUP.matcher(processes.cgroups(pid));
    Optional<String> named =
        cgroup.find()
            ? Optional.of(cgroup.group(1) != null ? cgroup.group(1) : cgroup.group(2))
            : Optional.empty();
    return named.filter(known).or(() -> byAncestry(pid)).filter(known);
  }

  /** Without cgroups, a job's processes descend from its slurmstepd, which is the outermost. */
  private Optional<String> byAncestry(long pid) {
    return processes.lineage(pid).stream()
        .filter(JobProcesses::isStepd)
        .flatMap(stepd -> stepOf(stepd).stream())
        .map(Step::job)
        .reduce((inner, outer) -> outer);
  }

  /** A Slurm in a container gives out the same job numbers, so its steps are left out. */
  List<Step> steps() {
    return processes.search(JobProcesses::isStepd).stream()
        .filter(stepd -> !processes.isInContainer(stepd.pid()))
        .flatMap(stepd -> stepOf(stepd).stream())
        .toList();
  }

  boolean isRunning(Step step) {
    return processes.isAlive(step.stepd());
  }

  private static boolean isStepd(Entry process) {
    return process.name().startsWith("slurmstepd");
  }

  /**
   * Root's slurmstepd has the step in its title. No other title is read: that can block on a
   * process that is stuck in the driver.
   */
  private Optional<Step> stepOf(Entry stepd) {
    if (processes.user(stepd.pid()).orElse(-1) != 0) {
      return Optional.empty();
    }
    Matcher title = STEPD.matcher(String.join(" ", processes.arguments(stepd.pid())));
    return title.lookingAt()
        ? Optional.of(new Step(stepd, title.group(1), title.group(2)))
        : Optional.empty();
  }
}
