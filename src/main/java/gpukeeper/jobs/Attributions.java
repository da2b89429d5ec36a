package gpukeeper.jobs;

import gpukeeper.gpu.Meters;
import gpukeeper.gpu.Parts;
import gpukeeper.jobs.JobsState.Stray;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongFunction;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Whose processes are on each of the node's GPUs. */
final class Attributions {
  private final Meters meters;
  private final Collection<Account> accounts;
  private final LongFunction<Optional<String>> processNames;
  private final Map<String, ProcessAttribution> byUuid = new HashMap<>();

  Attributions(
      Meters meters, Collection<Account> accounts, LongFunction<Optional<String>> processNames) {
    this.meters = meters;
    this.accounts = accounts;
    this.processNames = processNames;
  }

  /** Also has the processes read closely on the cards where a bill hangs on them. */
  void look(long now, Map<String, Parts> parts, Map<Long, String> owners) {
    Set<String> byProcess = new HashSet<>();
    byUuid.keySet().retainAll(parts.keySet());
    parts.forEach(
        (uuid, latest) -> {
          Set<String> holders =
              accounts.stream()
                  .filter(account -> account.holds(uuid))
                  .map(account -> account.job.key())
                  .collect(Collectors.toSet());
          byUuid
              .computeIfAbsent(uuid, ProcessAttribution::new)
              .look(now, latest, owners, holders, processNames);
          if ((holders.size() > 1 && latest.instances().isEmpty())
              || (!holders.isEmpty() && Portions.needsProcessMemory(meters, uuid))) {
            byProcess.add(uuid);
          }
        });
    meters.readProcessesClosely(byProcess);
  }

  @Nullable ProcessAttribution get(String uuid) {
    return byUuid.get(uuid);
  }

  List<Stray> strays() {
    return byUuid.values().stream()
        .flatMap(attribution -> attribution.strays().stream())
        .sorted(Comparator.comparing(Stray::gpu).thenComparing(Stray::pid))
        .toList();
  }
}
