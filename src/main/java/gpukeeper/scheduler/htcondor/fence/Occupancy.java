package gpukeeper.scheduler.htcondor.fence;

import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.Conjunction;
import gpukeeper.scheduler.htcondor.GpuIds;
import gpukeeper.scheduler.htcondor.Slot;
import gpukeeper.util.Text;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Who has the node and its cards, by all slots of its startd. No I/O. */
record Occupancy(NodeVerdicts verdicts, FencedGpus held, List<Slot> slots) {
  /** Where an id cannot be put to a card, its job may hold any. */
  Set<String> busy() {
    Set<String> busy = new TreeSet<>();
    List<String> cards = verdicts.gpus().stream().map(GpuVerdict::id).toList();
    for (Slot slot : slots.stream().filter(Slot::isOccupied).filter(Slot::hasGpus).toList()) {
      if (slot.gpuIds().isEmpty()) {
        busy.addAll(cards);
      }
      for (String id : slot.gpuIds()) {
        List<String> owners = cards.stream().filter(card -> held.idsOf(card).contains(id)).toList();
        busy.addAll(owners.isEmpty() && !id.startsWith("GPU-") ? cards : owners);
      }
    }
    return busy;
  }

  /** The cards of which the site's own offline list leaves nothing. */
  Set<String> outOfReach(String offline) {
    List<String> ids = ClassAd.items(offline);
    GpuIds byUuid = new GpuIds(verdicts.gpus().stream().map(GpuVerdict::ref).toList(), List.of());
    Set<String> cards = new TreeSet<>();
    for (GpuVerdict gpu : verdicts.gpus()) {
      List<String> own = held.idsOf(gpu.id());
      if (own.isEmpty()
          ? ids.stream().anyMatch(id -> byUuid.cardOf(id).equals(Optional.of(gpu.id())))
          : ids.containsAll(own)) {
        cards.add(gpu.id());
      }
    }
    return cards;
  }

  boolean isDrainedAndIdle() {
    return slots.stream()
        .allMatch(slot -> !slot.isOccupied() && (slot.hasOurDrain() || slot.takesNoJob()));
  }

  /** The defrag daemon's drain ends by itself, and is nobody's wish to keep the node out. */
  Optional<String> theirs() {
    return slots.stream()
        .filter(Slot::isDraining)
        .map(slot -> slot.ad().string("DrainReason"))
        .filter(reason -> !reason.startsWith("Defrag "))
        .findFirst()
        .map(reason -> "condor_drain is in force (" + Text.oneLine(reason, 100) + ")")
        .or(() -> Optional.of("START is false").filter(why -> isClosedBySite()));
  }

  private boolean isClosedBySite() {
    return !slots.isEmpty()
        && slots.stream()
            .allMatch(
                slot ->
                    !slot.isDraining()
                        && Conjunction.terms(slot.ad().raw("Start")).contains("false"));
  }
}
