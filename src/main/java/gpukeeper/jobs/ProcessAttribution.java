package gpukeeper.jobs;

import gpukeeper.gpu.GpuProcess;
import gpukeeper.gpu.Parts;
import gpukeeper.jobs.JobsState.Stray;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongFunction;

/** Whose processes are on one GPU: the recent splits between its jobs, and the strays. */
final class ProcessAttribution {
  private static final int SPLITS_KEPT = 16;

  /** Longer than a process list can be old, so a job that has just ended leaves no stray. */
  private static final long STRAY_AFTER = Duration.ofSeconds(7).toNanos();

  private static final int MOST_STRAYS = 100;

  private final String uuid;
  private final Deque<Split> splits = new ArrayDeque<>();
  private Map<Long, Long> unownedSince = Map.of();
  private List<Stray> strays = List.of();

  ProcessAttribution(String uuid) {
    this.uuid = uuid;
  }

  /**
   * {@code owners} maps a pid to the key of its job; {@code holders} are the jobs given this GPU.
   */
  void look(
      long now,
      Parts parts,
      Map<Long, String> owners,
      Set<String> holders,
      LongFunction<Optional<String>> names) {
    Map<String, Double> load = new HashMap<>();
    Map<String, Double> memory = new HashMap<>();
    Map<Long, Long> unowned = new HashMap<>();
    List<Stray> found = new ArrayList<>();
    double total = 0;
    for (GpuProcess process : processes(parts)) {
      total += process.load();
      String job = owners.get(process.pid());
      if (job != null && holders.contains(job)) {
        load.merge(job, process.load(), Double::sum);
        memory.merge(job, process.memoryBytes(), Double::sum);
        continue;
      }
      long since = unownedSince.getOrDefault(process.pid(), now);
      unowned.put(process.pid(), since);
      if (now - since >= STRAY_AFTER && found.size() < MOST_STRAYS) {
        Long bytes =
            Double.isNaN(process.memoryBytes()) ? null : Long.valueOf((long) process.memoryBytes());
        found.add(new Stray(uuid, process.pid(), names.apply(process.pid()).orElse(null), bytes));
      }
    }
    unownedSince = unowned;
    strays = found;
    if (!parts.equals(Parts.NONE)) {
      boolean listed = parts.processes() != null && !parts.refused().contains(Parts.Kind.PROCESSES);
      splits.addLast(
          new Split(now, load, total, memory, parts.instances(), listed && unowned.isEmpty()));
    }
    if (splits.size() > SPLITS_KEPT) {
      splits.removeFirst();
    }
  }

  static List<GpuProcess> processes(Parts parts) {
    return Objects.requireNonNullElse(parts.processes(), List.of());
  }

  /** A split tells of the second before it, unless a job began or ended at {@code edge} first. */
  Split splitAt(long nanos, long edge) {
    Split before = null;
    for (Split split : splits) {
      if (split.nanos() >= nanos) {
        return before != null && split.nanos() > edge ? before : split;
      }
      before = split;
    }
    return before == null ? Split.UNKNOWN : before;
  }

  List<Stray> strays() {
    return strays;
  }
}
