package gpukeeper.scheduler.slurm.jobs;

import gpukeeper.host.ProcessTable;
import java.nio.file.Path;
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

  private static final Pattern STEPD = Pattern.compile("slurmstepd: \\[(\\d+|s[0-9A-Z]{13})\\.");

  private final ProcessTable processes;

  JobProcesses(Path sysRoot) {
    processes = new ProcessTable(sysRoot);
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

  /**
   * Without cgroups, a job's processes descend from root's slurmstepd, which has the job in its
   * title. No other title is read: that can block on a process that is stuck in the driver.
   */
  private Optional<String> byAncestry(long pid) {
    return processes.lineage(pid).stream()
        .filter(process -> process.name().startsWith("slurmstepd"))
        .filter(process -> processes.user(process.pid()).orElse(-1) == 0)
        .map(process -> STEPD.matcher(String.join(" ", processes.arguments(process.pid()))))
        .filter(Matcher::lookingAt)
        .map(title -> title.group(1))
        .findFirst();
  }
}
