package gpukeeper.health.verdict;

import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.Observation.Contact;
import gpukeeper.gpu.PciAddress;
import gpukeeper.health.Card;
import gpukeeper.health.CardFacts;
import gpukeeper.health.GpuHistory;
import gpukeeper.health.GpuHistory.Filed;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Remedy;
import gpukeeper.health.detect.LedgerTransaction;
import gpukeeper.health.inventory.GpuInventory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/** Why a GPU must take no work, other than for having failed. */
final class Fences {
  private final LedgerTransaction view;
  private final List<Card> cards;

  /** For each card that is fenced on its own account, the ledger place of the latest cause. */
  private final Map<String, Long> ownCause = new HashMap<>();

  Fences(LedgerTransaction view, List<Card> cards) {
    this.view = view;
    this.cards = cards;
    for (Card card : cards) {
      GpuHistory history = view.history(card);
      Stream<Filed> failures =
          view.openFiled(card).stream()
              .filter(fault -> view.ruleOf(fault.entry()).health() == Health.FAILED);
      // A sound card that healing holds for its peer's reset takes no other with it.
      Stream<Filed> gated = history.service.gateWait(view.policy.gate()).stream();
      Stream.of(failures, gated, history.quarantine().stream(), history.repeatOffence().stream())
          .flatMap(causes -> causes)
          .forEach(cause -> ownCause.merge(card.id(), cause.place(), Math::max));
    }
  }

  List<Fence> on(Card card) {
    GpuHistory history = view.history(card);
    String id = GpuRef.shortId(card.id());
    String release = "`gpukeeper release " + id + "`";
    List<Fence> fences = new ArrayList<>();
    if (history.quarantine().isPresent()) {
      LedgerRecord entry = history.quarantine().get().entry();
      String next = "End it with " + release + ".";
      fences.add(fence("quarantined", "Quarantined by " + entry.by(), entry, Remedy.NOTHING, next));
    }
    if (history.repeatOffence().isPresent()) {
      LedgerRecord entry = history.repeatOffence().get().entry();
      String next =
          "Next: see `gpukeeper history %s`, replace the card or mend its slot, then %s."
              .formatted(id, release);
      fences.add(
          fence("repeat-offender", "Fenced as a repeat offender", entry, Remedy.REPLACE, next));
    }
    String test = "Next: `gpukeeper test " + id + "`, unless `enforce` runs it.";
    history
        .service
        .awaitedTest(view.policy.gate())
        .map(Filed::entry)
        .map(
            entry ->
                fence(
                    Fence.AWAITING_TEST,
                    "Awaiting a test",
                    entry,
                    Remedy.NOTHING,
                    view.hasFailed(card) ? "" : test))
        .ifPresent(fences::add);
    history
        .service
        .hold(view.stamp)
        .map(entry -> fence(Fence.HELD, "Held out of service", entry, Remedy.NOTHING, ""))
        .ifPresent(fences::add);
    if (view.isDrained(card)) {
      String until = history.quarantine().isPresent() ? "" : " until `gpukeeper enforce` runs";
      fences.add(Fence.plain("drained", "Drained in the driver" + until));
    }
    for (Card other : cards) {
      if (takesAlong(other, card)) {
        String tie = card.facts().peers().contains(other.id()) ? "its NVLink peer " : "";
        fences.add(Fence.plain(Fence.WITH_PEER, "Fenced together with " + tie + other.title()));
      } else if (mayBe(card, other)) {
        String why = "Fenced until it answers, since it cannot be told from the lost ";
        fences.add(Fence.plain(Fence.WITH_PEER, why + other.title()));
      }
    }
    return fences;
  }

  Stream<Card> takenAlongBy(Card card) {
    return cards.stream().filter(other -> takesAlong(other, card));
  }

  boolean mayBeLost(Card card) {
    return cards.stream().anyMatch(other -> mayBe(card, other));
  }

  /** A release ends this fence too, until the other card gives new cause. */
  private boolean takesAlong(Card other, Card card) {
    return !other.id().equals(card.id())
        && ownCause.getOrDefault(other.id(), -1L) > view.history(card).releasedAt()
        && goesWith(card, other);
  }

  /** While a slot is empty, an index does not say which of the nameless cards is the lost one. */
  private boolean mayBe(Card card, Card lost) {
    return lost.isIn(Contact.REFUSED)
        && !card.isIn(Contact.REFUSED)
        && lost.isKnownByIndexAlone()
        && card.isKnownByIndexAlone()
        && cards.stream().map(Card::address).filter(Objects::nonNull).anyMatch(this::isEmptySlot);
  }

  private boolean isEmptySlot(PciAddress address) {
    return GpuInventory.at(cards, address).orElseThrow().observation() == null;
  }

  private static Fence fence(
      String code, String meaning, LedgerRecord entry, Remedy remedy, String nextStep) {
    return new Fence(code, meaning, entry.text(), remedy, nextStep, entry.time());
  }

  private boolean goesWith(Card card, Card fenced) {
    CardFacts facts = card.facts();
    return switch (view.policy.fenceScope()) {
      case NONE -> false;
      case PAIR -> !facts.switched() && facts.peers().equals(List.of(fenced.id()));
      case LINKED ->
          facts.peers().contains(fenced.id()) || (facts.switched() && fenced.facts().switched());
      case NODE -> true;
    };
  }
}
