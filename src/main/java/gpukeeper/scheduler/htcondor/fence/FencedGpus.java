package gpukeeper.scheduler.htcondor.fence;

import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.gpu.GpuRef;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.GpuIds;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The verdicts' fences, and those that may not be lifted yet, under the startd's ids. No I/O. */
final class FencedGpus {
  private final NodeVerdicts verdicts;
  private final GpuIds ids;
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

  /** {@code slots} is null if no startd runs. */
  FenceFile fileFor(@Nullable Slots slots) {
    return new FenceFile(
        cards,
        slots != null && idsWithoutEvidence().isEmpty()
            ? new FenceFile.Binding(slots.pid(), allIds())
            : null);
  }

  /** What this startd calls a card, its MIG instances included. */
  List<String> idsOf(String card) {
    NavigableSet<String> names = cards.getOrDefault(card, new TreeSet<>());
    return ids.detected().stream()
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
    List<String> unclaimed = new ArrayList<>(ids.detected());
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
