package gpukeeper.ledger;

import gpukeeper.health.Card;
import gpukeeper.health.CardFacts;
import gpukeeper.health.GpuHistory;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.LedgerRecord.Severity;
import gpukeeper.health.LedgerState;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Records that were made while the ledger could not be read. They take every card for new, so as
 * they are they would replace its peers, its best links and its count of losses.
 */
final class BlindRecords {
  private BlindRecords() {}

  /** What of {@code blind} is news after {@code stored}. The next round notes the rest again. */
  static List<LedgerRecord> following(List<LedgerRecord> stored, List<LedgerRecord> blind) {
    LedgerState state = new LedgerState();
    stored.forEach(state::apply);
    Map<String, CardFacts> known = state.cards();
    List<LedgerRecord> news = new ArrayList<>();
    for (LedgerRecord entry : blind) {
      Optional<String> card =
          known.keySet().stream()
              .filter(id -> id.equals(entry.card()) || standsFor(entry, state.of(id)))
              .max(Comparator.comparingLong(id -> state.of(id).lastSeenAt()));
      boolean isNews =
          switch (entry.type()) {
            case SEEN, FORGET -> card.isEmpty();
            case ACTION -> entry.baseline() == null;
            default ->
                entry.sequence() == null || entry.sequence() > state.kernelSequence(entry.boot());
          };
      if (isNews) {
        news.add(card.map(id -> refiled(entry, id, state.of(id))).orElse(entry));
      }
    }
    return news;
  }

  /** A lost card tells no UUID, so it was filed under its address. */
  private static boolean standsFor(LedgerRecord entry, GpuHistory card) {
    return card.lastSeen()
        .map(LedgerRecord::address)
        .filter(address -> Card.idAt(address).equals(entry.card()))
        .isPresent();
  }

  private static LedgerRecord refiled(LedgerRecord entry, String id, GpuHistory history) {
    if (entry.type() != LedgerRecord.Type.FAULT && entry.type() != LedgerRecord.Type.CLEARED) {
      return entry;
    }
    Severity severity = entry.severity();
    if (severity != null && entry.isLoss()) {
      boolean counted =
          history.lastLoss().filter(loss -> loss.boot().equals(entry.boot())).isPresent();
      int loss = counted ? 0 : history.lifetimeLosses() + severity.loss();
      severity = new Severity(severity.health(), severity.returns(), loss, null);
    }
    return LedgerRecord.fault(
        new LedgerRecord.Stamp(entry.time(), entry.boot()),
        new Card(id, history.facts().orElseThrow(), null),
        String.valueOf(entry.code()),
        entry.partOrWhole(),
        entry.text(),
        entry.sequence(),
        severity);
  }
}
