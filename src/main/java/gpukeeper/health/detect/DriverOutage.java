package gpukeeper.health.detect;

import gpukeeper.gpu.Observation;
import gpukeeper.gpu.Observation.Contact;
import gpukeeper.health.Card;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Tells a silent card from a silent driver, and remembers when the driver failed or hung for every
 * card at once. Cards come back from that one by one, and the last of them must not be blamed for
 * it.
 */
public final class DriverOutage {
  /** Cards that fell silent within this time of each other did so together. */
  private static final Duration TOGETHER = Duration.ofSeconds(10);

  private final Map<String, Long> sharedAt = new HashMap<>();

  void note(LedgerTransaction ledger, List<Card> cards) {
    List<Card> expected = expectedToAnswer(ledger, cards);
    boolean allFail =
        expected.size() > 1
            && expected.stream()
                .map(card -> Objects.requireNonNull(card.observation()))
                .allMatch(Observation::failing);
    for (Card card : allFail ? expected : silencedByDriver(ledger, cards)) {
      sharedAt.put(card.id(), ledger.nanos);
    }
  }

  /** Whether the card's trouble was the driver's within this time. */
  boolean excuses(LedgerTransaction ledger, Card card, Duration within) {
    Long at = sharedAt.get(card.id());
    return at != null && ledger.nanos - at < within.toNanos();
  }

  /** The listed cards, without those that are known to be gone or closed to us. */
  private static List<Card> expectedToAnswer(LedgerTransaction ledger, List<Card> cards) {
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
                    || silence(card).compareTo(ledger.policy.unknownAfter()) >= 0)) {
      return List.of();
    }
    Duration latest =
        expected.stream()
            .map(DriverOutage::silence)
            .min(Comparator.naturalOrder())
            .orElse(Duration.ZERO);
    List<Card> together =
        expected.stream()
            .filter(card -> silence(card).compareTo(latest.plus(TOGETHER)) <= 0)
            .toList();
    return together.size() > 1 ? together : List.of();
  }

  private static Duration silence(Card card) {
    return Objects.requireNonNull(card.observation()).silence();
  }
}
