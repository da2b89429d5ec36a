package gpukeeper.scheduler.htcondor.usage;

import gpukeeper.gpu.GpuRef;
import gpukeeper.jobs.Job.Holding;
import gpukeeper.node.GpuState;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.GpuIds;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The node's cards under the ids that the startd has for them. */
final class Cards {
  private final List<GpuState> gpus;
  private final GpuIds ids;

  Cards(List<GpuState> gpus, SlotsFile slots) {
    this.gpus = gpus;
    this.ids = new GpuIds(gpus.stream().map(GpuState::ref).toList(), ClassAd.all(slots.devices()));
  }

  /** None unless each id is known: the figures of only some would look low. */
  List<Holding> holdings(List<String> condorIds) {
    List<Holding> held = condorIds.stream().flatMap(id -> holding(id).stream()).toList();
    return held.size() == condorIds.size() ? held : List.of();
  }

  /** The cards that the startd does not have. None while any of its ids is unknown. */
  Set<String> foreign() {
    List<String> own = holdings(ids.detected()).stream().map(Holding::uuid).toList();
    return gpus.stream()
        .map(gpu -> gpu.card().id())
        .filter(card -> !own.isEmpty() && !own.contains(card))
        .collect(Collectors.toSet());
  }

  /** Every id under which a slot may hold this whole card. */
  List<String> idsOf(GpuRef card) {
    return Stream.concat(
            Stream.of(card.id(), GpuRef.shortId(card.id())),
            Stream.concat(ids.detected().stream(), Stream.of("CUDA" + card.index()))
                .filter(id -> holding(id).equals(Optional.of(new Holding(card.id())))))
        .distinct()
        .toList();
  }

  private Optional<Holding> holding(String id) {
    String mig = ids.migOf(id).orElse(null);
    return ids.cardOf(id)
        .or(() -> ids.cardByIndex(id).filter(card -> areAlike()))
        .filter(card -> mig != null || !id.startsWith("MIG-"))
        .map(card -> new Holding(card, mig));
  }

  /** CUDA counts like cards in NVML's order. */
  private boolean areAlike() {
    return gpus.stream().allMatch(gpu -> gpu.card().index() != null)
        && gpus.stream().map(gpu -> gpu.card().facts().identity().name()).distinct().count() == 1;
  }
}
