package gpukeeper.scheduler.htcondor.fence;

import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.gpu.GpuRef;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.GpuIds;
import gpukeeper.scheduler.htcondor.Slot;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The verdicts' fences, and those that may not be lifted yet, under the startd's ids. No I/O. */
final class FencedGpus {
  private final NodeVerdicts verdicts;
  private final GpuIds ids;
  private final List<String> listed;
  private final boolean countsOnly;
  private final NavigableMap<String, NavigableSet<String>> cards = new TreeMap<>();

  /**
   * Joins the verdicts to the standing fences.
   *
   * @param before what the file holds
   * @param ads the startd's slots; empty if it does not run
   * @param forgotten whether an operator has said that a card is gone for good
   */
  FencedGpus(
      NodeVerdicts verdicts,
      Map<String, NavigableSet<String>> before,
      List<ClassAd> ads,
      Predicate<String> forgotten) {
    this.verdicts = verdicts;
    this.ids = new GpuIds(verdicts.gpus().stream().map(GpuVerdict::ref).toList(), ads);
    // A list that the site made by hand is in AssignedGPUs only.
    this.listed =
        Stream.of("DetectedGPUs", "AssignedGPUs", "OfflineGPUs")
            .flatMap(name -> ads.stream().flatMap(ad -> ad.ids(name).stream()))
            .distinct()
            .toList();
    this.countsOnly =
        ads.stream().map(Slot::new).anyMatch(slot -> slot.hasGpus() && slot.gpuIds().isEmpty())
            && listed.isEmpty();
    before.forEach((card, names) -> cards.put(card, new TreeSet<>(names)));
    verdicts.gpus().stream()
        .filter(GpuVerdict::fenced)
        .forEach(gpu -> cards.putIfAbsent(gpu.id(), new TreeSet<>()));
    cards.keySet().removeIf(card -> verdicts.mayLift(card) || verdicts.hasItsUuidNow(card));
    cards.keySet().removeIf(card -> isGone(card) && forgotten.test(card));
    cards.forEach(this::learnNames);
    nameByElimination();
  }

  /** Each held card with the UUIDs by which any startd may know it. */
  NavigableMap<String, NavigableSet<String>> cards() {
    return cards;
  }

  /**
   * A node that was shut opens only when there is a verdict on all of it.
   *
   * @param slots null if no startd runs
   */
  FenceFile fileFor(@Nullable Slots slots, boolean wasShut) {
    boolean shut =
        verdicts.failure().isPresent() || doubt().isPresent() || (wasShut && !verdicts.allKnown());
    NavigableSet<String> offline = allIds();
    if (shut) {
      listed.stream().filter(FenceFile.ID.asMatchPredicate()).forEach(offline::add);
    }
    return new FenceFile(
        cards,
        shut,
        slots == null ? null : new FenceFile.Binding(slots.pid(), offline, slots.limits()));
  }

  /** Why the held cards cannot be told from the others, and the remedy. */
  Optional<String> doubt() {
    if ((countsOnly && !cards.isEmpty()) || !idsWithoutEvidence().isEmpty()) {
      return Optional.of(
          "The slot's ad does not say which cards "
              + (countsOnly ? "its GPUs" : String.join(", ", idsWithoutEvidence()))
              + " are. Remove any MACHINE_RESOURCE_GPUs, add -properties to the"
              + " condor_gpu_discovery in MACHINE_RESOURCE_INVENTORY_GPUs, and restart the"
              + " startd.");
    }
    return idsInDoubt().isEmpty()
        ? Optional.empty()
        : Optional.of(
            "Cannot tell whether "
                + String.join(", ", idsInDoubt())
                + " belong to a fenced card, because other cards do not answer either. See"
                + " `gpukeeper status`, and quarantine the silent cards.");
  }

  /** Only for ids that cannot be a sound card's. */
  List<String> failedCardsOf(Slot slot) {
    return slot.gpuIds().stream()
        .map(this::ownersOf)
        .filter(owners -> owners.stream().allMatch(this::hasFailed))
        .flatMap(List::stream)
        .distinct()
        .toList();
  }

  /** A card is not held by itself when it fails with the whole node. */
  private List<String> ownersOf(String id) {
    List<String> held = cards.keySet().stream().filter(card -> idsOf(card).contains(id)).toList();
    return held.isEmpty() ? ids.cardOf(id).stream().toList() : held;
  }

  private boolean hasFailed(String card) {
    return verdicts.gpu(card).filter(verdicts::ruinsJobsOn).isPresent();
  }

  /** What this startd calls a card, its MIG instances included. */
  List<String> idsOf(String card) {
    NavigableSet<String> names = cards.getOrDefault(card, new TreeSet<>());
    return listed.stream()
        .filter(
            id ->
                ids.cardOf(id).equals(Optional.of(card))
                    || names.contains(id)
                    || ids.uuidOf(id).filter(names::contains).isPresent())
        .toList();
  }

  NavigableSet<String> allIds() {
    NavigableSet<String> all = new TreeSet<>();
    cards.keySet().forEach(card -> all.addAll(idsOf(card)));
    return all;
  }

  /** The startd's ids of which nothing says what they are, so that any may be a held card. */
  List<String> idsWithoutEvidence() {
    return cards.isEmpty()
        ? List.of()
        : unclaimed().stream().filter(id -> ids.uuidOf(id).isEmpty()).toList();
  }

  /** The startd's ids that may be a held card's, or those of another card that does not answer. */
  List<String> idsInDoubt() {
    return unclaimed().stream()
        .filter(id -> suspects(id).stream().anyMatch(card -> idsOf(card).isEmpty()))
        .toList();
  }

  /** Whether neither we nor the startd list it. */
  boolean isGone(String card) {
    return verdicts.gpu(card).isEmpty() && idsOf(card).isEmpty();
  }

  private void learnNames(String card, NavigableSet<String> names) {
    names.removeIf(name -> ids.cardOf(name).filter(verdicts::mayLift).isPresent());
    if (GpuIds.isUuid(card)) {
      names.addAll(List.of(card, GpuRef.shortId(card)));
    }
    verdicts.gpu(card).ifPresent(gpu -> names.addAll(gpu.ref().migUuids()));
    ids.idsOf(card).forEach(id -> learn(id, names));
    verdicts.gpu(card).ifPresent(gpu -> successorsOf(gpu).forEach(id -> learn(id, names)));
  }

  /** A new card that fails before it has told us its UUID goes by that of the last in its slot. */
  private List<String> successorsOf(GpuVerdict gpu) {
    return ids.detected().stream()
        .filter(id -> ids.cardOf(id).isEmpty())
        .filter(id -> ids.addressOf(id).filter(at -> at.equals(gpu.ref().address())).isPresent())
        .toList();
  }

  private void learn(String id, NavigableSet<String> names) {
    (GpuIds.isUuid(id) ? Optional.of(id) : ids.uuidOf(id)).ifPresent(names::add);
  }

  /** A lost card lists no MIG instances. If all the others answer, what none of them has is its. */
  private void nameByElimination() {
    if (verdicts.gpus().stream()
        .allMatch(gpu -> gpu.health().works() || cards.containsKey(gpu.id()))) {
      for (String id : unclaimed()) {
        suspects(id).forEach(card -> learn(id, cards.getOrDefault(card, new TreeSet<>())));
      }
    }
  }

  private List<String> unclaimed() {
    List<String> unclaimed = new ArrayList<>(listed);
    unclaimed.removeAll(allIds());
    unclaimed.removeIf(id -> ids.cardOf(id).isPresent());
    return unclaimed;
  }

  /** The held cards that could have this id without our knowing. */
  private List<String> suspects(String id) {
    String uuid = ids.uuidOf(id).orElse("");
    return verdicts.gpus().stream()
        .filter(gpu -> cards.containsKey(gpu.id()) && ids.idsOf(gpu.id()).isEmpty())
        .filter(
            gpu ->
                uuid.startsWith("MIG-")
                    ? !gpu.health().works()
                    : !uuid.isEmpty() && gpu.ref().uuid() == null)
        .map(GpuVerdict::id)
        .toList();
  }
}
