package gpukeeper.enforce;

import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * The part of the verdicts whose change is news to people: the faults and fences.
 *
 * @param byId the node and the GPUs that have any, each with its codes and how grave they are
 */
record Findings(Map<String, Map<String, Health>> byId) {
  static final Findings NONE = new Findings(Map.of());

  /** Of one GPU, or of the node. The names of the components are part of the JSON. */
  record Change(String id, List<String> began, List<String> ended) {}

  /**
   * Nothing of {@code before} ends where the health is unknown, nor anywhere if {@code partial}.
   */
  static Findings of(NodeVerdicts verdicts, Findings before, boolean partial) {
    Map<String, Map<String, Health>> byId = new TreeMap<>();
    boolean doubt = partial || isUnknown(verdicts.causes());
    for (String id : before.byId.keySet()) {
      if (verdicts.gpu(id).map(gpu -> partial || isUnknown(gpu.causes())).orElse(doubt)) {
        byId.put(id, new TreeMap<>(before.of(id)));
      }
    }
    add(byId, LedgerRecord.NODE, verdicts.causes());
    verdicts.gpus().forEach(gpu -> add(byId, gpu.id(), gpu.causes()));
    return new Findings(byId);
  }

  private static boolean isUnknown(List<Cause> causes) {
    return causes.stream().anyMatch(cause -> cause.health() == Health.UNKNOWN);
  }

  private static void add(Map<String, Map<String, Health>> byId, String id, List<Cause> causes) {
    for (Cause cause : causes) {
      if (cause.isFailure() || cause.isFence() || cause.health() == Health.DEGRADED) {
        byId.computeIfAbsent(id, none -> new TreeMap<>()).put(cause.code(), cause.health());
      }
    }
  }

  List<Change> since(Findings before) {
    List<Change> changes = new ArrayList<>();
    for (String id : new TreeSet<>(Stream.concat(ids(), before.ids()).toList())) {
      Map<String, Health> was = before.of(id);
      Map<String, Health> is = of(id);
      if (!was.equals(is)) {
        changes.add(
            new Change(
                id,
                is.keySet().stream().filter(code -> is.get(code) != was.get(code)).toList(),
                was.keySet().stream().filter(code -> !is.containsKey(code)).toList()));
      }
    }
    return changes;
  }

  /** Whether a file that the daemon can write holds only what verdicts could. */
  boolean isSound() {
    return ids().allMatch(id -> NodeVerdicts.ID.matcher(id).matches() && !of(id).isEmpty())
        && ids()
            .flatMap(id -> of(id).keySet().stream())
            .allMatch(it -> it.matches("[\\w.-]{1,64}"));
  }

  private Stream<String> ids() {
    return byId.keySet().stream();
  }

  private Map<String, Health> of(String id) {
    return byId.getOrDefault(id, Map.of());
  }
}
