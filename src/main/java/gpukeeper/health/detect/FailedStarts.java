package gpukeeper.health.detect;

import gpukeeper.gpu.KernelEvent;
import gpukeeper.gpu.Observation.Contact;
import gpukeeper.health.Card;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * {@code RmInitAdapter failed} tells of one attempt to open a card. It also comes early in a boot,
 * before the firmware can be read, and then the next attempt succeeds.
 */
public final class FailedStarts {
  /** The part of a fault that an answer from the card ends. */
  public static final String BEFORE_ANSWERING = "before-answering";

  /** The cards that answered in the last round, when the log had been read to its end. */
  private Set<String> answered = Set.of();

  void hear(LedgerTransaction ledger, Card card, KernelEvent line) {
    if (answered.contains(card.id())) {
      ledger.raise(card, DriverRules.INIT_FAILED, line.text(), line.sequence());
    } else if (!card.isIn(Contact.ANSWERING)
        && ledger.open(card, DriverRules.INIT_FAILED).isEmpty()) {
      ledger.raise(card, DriverRules.INIT_FAILED, BEFORE_ANSWERING, line.text(), line.sequence());
    }
  }

  /** Comes after the round's lines. */
  void judge(LedgerTransaction ledger, List<Card> cards, boolean caughtUp) {
    List<Card> answering = cards.stream().filter(card -> card.isIn(Contact.ANSWERING)).toList();
    for (Card card : answering) {
      ledger
          .open(card, DriverRules.INIT_FAILED, BEFORE_ANSWERING)
          .ifPresent(fault -> ledger.clear(card, fault.entry(), "It has started since"));
    }
    answered = caughtUp ? answering.stream().map(Card::id).collect(Collectors.toSet()) : Set.of();
  }
}
