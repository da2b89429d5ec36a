package gpukeeper.scheduler.htcondor.usage;

import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.MigInstance;
import gpukeeper.health.Card;
import gpukeeper.jobs.Job.Holding;
import gpukeeper.node.GpuState;
import gpukeeper.scheduler.htcondor.GpuIds;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The node's cards under the ids that the startd has for them. */
final class Cards {
  private final List<GpuState> gpus;
  private final GpuIds ids;

  Cards(List<GpuState> gpus, SlotsFile slots) {
    this.gpus = gpus;
    this.ids =
        new GpuIds(
            gpus.stream()
                .map(
                    gpu ->
                        new GpuIds.Gpu(
                            gpu.card().id(),
                            gpu.card().address(),
                            gpu.parts().instances().stream().map(MigInstance::uuid).toList()))
                .toList(),
            slots.devices());
  }

  /** None unless each id is known: the figures of only some would look low. */
  List<Holding> holdings(List<String> condorIds) {
    List<Holding> held = condorIds.stream().flatMap(id -> holding(id).stream()).toList();
    return held.size() == condorIds.size() ? held : List.of();
  }

  /** Every id under which a slot may hold this whole card. */
  List<String> idsOf(Card card) {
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
        .or(() -> byIndex(id))
        .filter(card -> mig != null || !id.startsWith("MIG-"))
        .map(card -> new Holding(card, mig));
  }

  /** For ids that a site listed by hand. CUDA counts like cards in NVML's order. */
  private Optional<String> byIndex(String id) {
    boolean alike =
        gpus.stream().allMatch(gpu -> gpu.card().index() != null)
            && gpus.stream().map(gpu -> gpu.card().facts().identity().name()).distinct().count()
                == 1;
    return gpus.stream()
        .map(GpuState::card)
        .filter(card -> alike && ids.uuidOf(id).isEmpty() && id.equals("CUDA" + card.index()))
        .map(Card::id)
        .findFirst();
  }
}
