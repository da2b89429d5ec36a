package gpukeeper.health.detect;

import gpukeeper.gpu.Reading;
import gpukeeper.health.Card;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Wear;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/** Keeps each card's {@link Wear} among its facts, with few records even in a storm of errors. */
final class WearRecorder {
  /** Above this a count is news only when it passes a power of two, or after a day. */
  private static final int EXACT_UP_TO = 16;

  private final Map<String, Wear> latest = new HashMap<>();

  /** The card, with other facts if its readings are worth a record. */
  Card read(Card card, Evidence evidence) {
    if (!card.isRead() || !card.toldItsUuid()) {
      return card;
    }
    String boot = evidence.stamp().boot();
    Wear stored = card.facts().wear();
    Wear before = latest.getOrDefault(card.id(), stored);
    // A card that is dying gives fewer and fewer readings.
    Map<String, Long> counts =
        new HashMap<>(before != null && before.boot().equals(boot) ? before.counts() : Map.of());
    for (Reading reading : Wear.READINGS) {
      if (card.readings().has(reading)) {
        counts.put(reading.field(), (long) card.readings().get(reading));
      }
    }
    Wear now =
        new Wear(
            evidence.snapshot().driver().version(),
            boot,
            evidence.stamp().time().truncatedTo(ChronoUnit.SECONDS),
            counts);
    latest.put(card.id(), now);
    return stored == null || isNews(stored, now)
        ? new Card(card.id(), card.facts().with(now), card.observation())
        : card;
  }

  /** A fault may be the card's last word, so the counts are then written down exactly. */
  void noteAtFault(LedgerTransaction ledger, Card card) {
    Wear now = latest.get(card.id());
    Wear stored = card.facts().wear();
    if (now != null
        && stored != null
        && !now.counts().equals(stored.counts())
        // A new record of a card that is gone would make it seem the latest in its slot.
        && card.observation() != null
        && ledger.made().stream()
            .anyMatch(it -> it.type() == LedgerRecord.Type.FAULT && it.card().equals(card.id()))) {
      Card noted = new Card(card.id(), card.facts().with(now), card.observation());
      ledger.file(LedgerRecord.Type.SEEN, noted, "", null);
    }
  }

  private static boolean isNews(Wear stored, Wear now) {
    if (!stored.boot().equals(now.boot()) || !Objects.equals(stored.driver(), now.driver())) {
      return true;
    }
    boolean old = Duration.between(stored.time(), now.time()).abs().toDays() >= 1;
    return now.counts().entrySet().stream()
        .anyMatch(
            count -> {
              long was = stored.counts().getOrDefault(count.getKey(), -1L);
              return old ? was != count.getValue() : rough(was) != rough(count.getValue());
            });
  }

  private static long rough(long count) {
    return count <= EXACT_UP_TO ? count : Long.highestOneBit(count);
  }
}
