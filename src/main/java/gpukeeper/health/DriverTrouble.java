package gpukeeper.health;

import gpukeeper.gpu.Observation;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Remembers when the driver failed or hung for every card at once. Cards come back from that one by
 * one, and the last of them must not be blamed for it.
 */
final class DriverTrouble {
  private final Map<String, Long> sharedAt = new HashMap<>();

  void note(Docket docket, List<Card> cards) {
    List<Card> expected = Silence.expectedToAnswer(docket, cards);
    boolean allFail =
        expected.size() > 1
            && expected.stream()
                .map(card -> Objects.requireNonNull(card.observation()))
                .allMatch(Observation::failing);
    for (Card card : allFail ? expected : Silence.silencedByDriver(docket, cards)) {
      sharedAt.put(card.id(), docket.nanos);
    }
  }

  /** Whether the card's trouble was the driver's within this time. */
  boolean excuses(Docket docket, Card card, Duration within) {
    Long at = sharedAt.get(card.id());
    return at != null && docket.nanos - at < within.toNanos();
  }
}
