package gpukeeper.scheduler.htcondor.usage;

import gpukeeper.host.ProcessTable;
import gpukeeper.host.ProcessTable.Entry;
import gpukeeper.jobs.Processes;
import gpukeeper.scheduler.htcondor.usage.Starter.Run;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Whose each process is, as of one round.
 *
 * @param foreignCards those that the startd does not have, such as the rest of a glidein's node
 */
record JobProcesses(ProcessTable table, List<Run> runs, Set<String> foreignCards)
    implements Processes {

  @Override
  public Optional<String> jobOf(long pid) {
    List<Entry> lineage = table.lineage(pid);
    return runs.stream()
        .filter(run -> lineage.stream().anyMatch(each -> each.parent() == run.child().parent()))
        .findFirst()
        .or(() -> runs.stream().filter(run -> isInContainer(lineage, run)).findFirst())
        .map(Run::key);
  }

  @Override
  public boolean givesOut(String uuid) {
    return !foreignCards.contains(uuid);
  }

  private static boolean isInContainer(List<Entry> lineage, Run run) {
    DockerContainer container = run.container();
    return container != null && container.holds(lineage);
  }
}
