package gpukeeper.scheduler.htcondor.fence;

import gpukeeper.host.ProcessTable;
import gpukeeper.host.ProcessTable.Entry;
import gpukeeper.scheduler.htcondor.Slot;
import java.util.List;
import java.util.Optional;

/** A slot's job, as its starter's processes show it. */
record RunningJob(ProcessTable processes, Entry starter) {
  private static final String STARTER = "condor_starter";

  static Optional<RunningJob> in(Slot slot, long startd, ProcessTable processes) {
    String name = slot.name().split("@", 2)[0];
    return processes.search(each -> each.parent() == startd && each.name().equals(STARTER)).stream()
        .filter(
            starter -> {
              List<String> words = processes.arguments(starter.pid());
              // The only slot of a startd goes unnamed.
              return words.contains(name) || !words.contains("-a");
            })
        .findFirst()
        .map(starter -> new RunningJob(processes, starter));
  }

  /** False while its files are on their way in or out. */
  boolean hasProcess() {
    return processes.search(each -> each.parent() == starter.pid()).stream()
        .anyMatch(child -> !isHelper(child));
  }

  /** A transfer, its plugin, or a hook of ours. Whatever else may be the job. */
  private boolean isHelper(Entry child) {
    List<String> words = processes.arguments(child.pid());
    return child.name().equals(STARTER)
        || words.containsAll(List.of("-infile", "-outfile", "-upload"))
        || words.stream().limit(3).anyMatch(word -> word.contains("/libexec/gpukeeper-job-"));
  }
}
