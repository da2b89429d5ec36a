package gpukeeper.ledger;

import gpukeeper.health.LedgerRecord;
import gpukeeper.health.LedgerState;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Chooses the records that a full ledger keeps. */
final class Compaction {
  private static final int NEWEST = 1000;

  /** Those of forgotten cards too: they show whether faults stay with a slot. */
  private static final int LOSSES = 300;

  private Compaction() {}

  static List<LedgerRecord> keep(List<LedgerRecord> entries) {
    return keep(entries, NEWEST);
  }

  /**
   * Every record that still counts, the latest losses, and the {@code newest} of the rest. A
   * forgotten card keeps its last facts, which its vendor will ask for.
   */
  static List<LedgerRecord> keep(List<LedgerRecord> entries, int newest) {
    LedgerState state = new LedgerState();
    entries.forEach(state::apply);
    Set<Long> counting = state.placesThatCount();
    List<LedgerRecord> kept = new ArrayList<>();
    Set<String> described = new HashSet<>();
    int losses = 0;
    for (int place = entries.size() - 1; place >= 0; place--) {
      LedgerRecord entry = entries.get(place);
      boolean recentLoss = entry.isLoss() && losses++ < LOSSES;
      boolean lastFacts = entry.facts() != null && described.add(entry.card());
      if (place >= entries.size() - newest
          || recentLoss
          || lastFacts
          || counting.contains((long) place)) {
        kept.add(entry);
      }
    }
    Collections.reverse(kept);
    return kept;
  }
}
