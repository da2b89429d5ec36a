package gpukeeper.health.detect;

import gpukeeper.gpu.Observation;
import gpukeeper.health.Card;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Remembers when the driver failed or hung for every card at once. Cards come back from that one by
 * one, and the last of them must not be blamed for it.
 */
final class DriverOutage {
  private final Map<String, Long> sharedAt = new HashMap<>();

  void note(LedgerTransaction ledger, List<Card> cards) {
    List<Card> expected = Silence.expectedToAnswer(ledger, cards);
    boolean allFail =
        expected.size() > 1
            && expected.stream()
                .map(card -> Objects.requireNonNull(card.observation()))
                .allMatch(Observation::failing);
    for (Card card : allFail ? expected : Silence.silencedByDriver(ledger, cards)) {
      sharedAt.put(card.id(), ledger.nanos);
    }
  }

  /** Whether the card's trouble was the driver's within this time. */
  boolean excuses(LedgerTransaction ledger, Card card, Duration within) {
    Long at = sharedAt.get(card.id());
    return at != null && ledger.nanos - at < within.toNanos();
  }
}
