package gpukeeper.health.detect;

import gpukeeper.gpu.Observation;
import gpukeeper.gpu.Observation.Contact;
import gpukeeper.health.Card;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;

/** Tells a silent card from a silent driver. */
public final class Silence {
  /** Cards that fell silent within this time of each other did so together. */
  private static final Duration TOGETHER = Duration.ofSeconds(10);

  private Silence() {}

  /** The listed cards, without those that are known to be gone or closed to us. */
  static List<Card> expectedToAnswer(LedgerTransaction ledger, List<Card> cards) {
    return cards.stream()
        .filter(
            card ->
                card.observation() != null
                    && !card.isIn(Contact.REFUSED)
                    && !card.isIn(Contact.DENIED))
        .filter(card -> card.isIn(Contact.ANSWERING) || !ledger.isLost(card))
        .toList();
  }

  /** The cards whose silence is the driver's doing: several, with none left that answers. */
  public static List<Card> silencedByDriver(LedgerTransaction ledger, List<Card> cards) {
    List<Card> expected = expectedToAnswer(ledger, cards);
    if (!expected.stream()
        .allMatch(
            card ->
                card.isIn(Contact.ERRORS)
                    || of(card).compareTo(ledger.policy.unknownAfter()) >= 0)) {
      return List.of();
    }
    Duration latest =
        expected.stream().map(Silence::of).min(Comparator.naturalOrder()).orElse(Duration.ZERO);
    List<Card> together =
        expected.stream().filter(card -> of(card).compareTo(latest.plus(TOGETHER)) <= 0).toList();
    return together.size() > 1 ? together : List.of();
  }

  static Duration of(Card card) {
    Observation seen = Objects.requireNonNull(card.observation());
    return seen.silence();
  }
}
