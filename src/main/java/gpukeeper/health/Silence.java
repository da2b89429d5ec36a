package gpukeeper.health;

import gpukeeper.gpu.Observation;
import gpukeeper.gpu.Observation.Contact;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;

/** Tells a silent card from a silent driver. */
final class Silence {
  /** Cards that fell silent within this time of each other did so together. */
  private static final Duration TOGETHER = Duration.ofSeconds(10);

  private Silence() {}

  /** The listed cards, without those that are known to be gone or closed to us. */
  static List<Card> expectedToAnswer(Docket docket, List<Card> cards) {
    return cards.stream()
        .filter(
            card ->
                card.observation() != null
                    && !card.isIn(Contact.REFUSED)
                    && !card.isIn(Contact.DENIED))
        .filter(card -> card.isIn(Contact.ANSWERING) || !docket.isLost(card))
        .toList();
  }

  /** The cards whose silence is the driver's doing: several, with none left that answers. */
  static List<Card> silencedByDriver(Docket docket, List<Card> cards) {
    List<Card> expected = expectedToAnswer(docket, cards);
    if (!expected.stream()
        .allMatch(
            card ->
                card.isIn(Contact.ERRORS)
                    || of(card).compareTo(docket.policy.unknownAfter()) >= 0)) {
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
