package gpukeeper.scheduler.htcondor.usage;

import gpukeeper.host.MountNamespace;
import gpukeeper.host.ProcessTable;
import gpukeeper.host.ProcessTable.Entry;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The processes of a Docker job, which descend from the engine. The engine's socket is as good as
 * root, so they are known by the job's sandbox instead, which only their container has as a volume.
 */
final class DockerContainer {
  private final ProcessTable table;
  private final Entry command;
  private final String sandbox;
  private final Set<Long> engineUsers;
  private final Map<String, Boolean> entered = new ConcurrentHashMap<>();

  /** {@code command} is the starter's {@code docker start}. */
  DockerContainer(ProcessTable table, Entry command, long starter, Set<Long> engineUsers) {
    this.table = table;
    this.command = command;
    this.sandbox = "dir_" + starter;
    this.engineUsers = engineUsers;
  }

  /** The one that the container begins and ends with. */
  Optional<Entry> firstProcess() {
    return table.search(process -> process.started() >= command.started()).stream()
        .filter(this::wasPutInByEngine)
        .min(Comparator.comparingLong(Entry::started).thenComparingLong(Entry::pid));
  }

  /** Takes a process with its ancestors. Any thread may ask. */
  boolean holds(List<Entry> lineage) {
    return lineage.stream()
        .filter(process -> process.started() >= command.started())
        .filter(this::hasEngineAsParent)
        .anyMatch(
            process -> entered.computeIfAbsent(process.key(), key -> wasPutInByEngine(process)));
  }

  private boolean wasPutInByEngine(Entry process) {
    if (!hasEngineAsParent(process)) {
      return false;
    }
    MountNamespace mounts = table.mounts(process.pid());
    return mounts.hasVolume(sandbox) && !mounts.isSameAs(table.mounts(process.parent()));
  }

  /** Any user can mount a folder in a namespace of their own, and leave it to init or a starter. */
  private boolean hasEngineAsParent(Entry process) {
    return process.parent() != 1
        && engineUsers.contains(table.user(process.parent()).orElse(Long.MIN_VALUE))
        && table.read(process.parent()).filter(it -> !it.name().startsWith("condor_")).isPresent();
  }
}
