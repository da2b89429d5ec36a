package gpukeeper.scheduler.kubernetes.fence;

import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.gpu.GpuRef;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What must be kept from work. The node's annotation keeps it for a pass that has no verdicts.
 *
 * @param failure why the whole node must be
 * @param cards the sound ones too, since a device that is no known card's may be a fenced one's
 */
record Target(@Nullable String failure, List<Card> cards) {
  static final Target NOTHING = new Target(null, List.of());

  record Card(
      String id,
      @Nullable Integer index,
      @Nullable Integer minor,
      List<String> migUuids,
      boolean fenced) {
    Card {
      Objects.requireNonNull(id);
      migUuids = List.copyOf(migUuids);
    }

    GpuRef ref() {
      return new GpuRef(id, index, null, minor, migUuids);
    }
  }

  Target {
    cards = List.copyOf(cards);
  }

  /** What stood {@code before} stays until the verdicts clear it. */
  static Target of(NodeVerdicts verdicts, Target before) {
    Set<String> stood = before.fenced();
    List<Card> cards = new ArrayList<>();
    for (GpuVerdict gpu : verdicts.gpus()) {
      GpuRef ref = gpu.ref();
      boolean fenced = gpu.fenced() || (stood.contains(gpu.id()) && !gpu.cleared());
      // A lost card no longer tells its instances.
      List<String> instances =
          fenced && ref.migUuids().isEmpty()
              ? before.card(gpu.id()).map(Card::migUuids).orElse(List.of())
              : ref.migUuids();
      cards.add(new Card(gpu.id(), ref.index(), ref.minor(), instances, fenced));
    }
    if (!verdicts.allKnown()) {
      before.cards.stream()
          .filter(card -> card.fenced && verdicts.gpu(card.id).isEmpty())
          .forEach(cards::add);
    }
    String failure = verdicts.failure().orElse(verdicts.allKnown() ? null : before.failure);
    Target target = new Target(failure, cards);
    return target.isEmpty() ? NOTHING : target;
  }

  boolean isEmpty() {
    return failure == null && fenced().isEmpty();
  }

  /** Whether this keeps something from work that {@code other} does not. */
  boolean exceeds(Target other) {
    return (failure != null && other.failure == null) || !other.fenced().containsAll(fenced());
  }

  Set<String> fenced() {
    return cards.stream()
        .filter(Card::fenced)
        .map(Card::id)
        .collect(Collectors.toCollection(LinkedHashSet::new));
  }

  Optional<Card> card(String id) {
    return cards.stream().filter(card -> card.id.equals(id)).findFirst();
  }

  List<GpuRef> refs() {
    return cards.stream().map(Card::ref).toList();
  }

  /** Whether a device of this card must be kept from work. One of no known card must. */
  boolean covers(Optional<GpuRef> card) {
    Set<String> fenced = fenced();
    return card.map(it -> fenced.contains(it.id())).orElse(!fenced.isEmpty());
  }
}
