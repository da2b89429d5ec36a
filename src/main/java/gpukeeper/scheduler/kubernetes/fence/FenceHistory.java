package gpukeeper.scheduler.kubernetes.fence;

import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.Journal;
import gpukeeper.health.LedgerRecord;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Keeps the ledger in step with the fence, also after a pass that was killed half-way. */
record FenceHistory(Journal journal) {
  private static final String FENCE = "kubernetes-fence";
  private static final String UNFENCE = "kubernetes-unfence";

  /** Whether it knows of no fence that stands. One that cannot be read must hold up nothing. */
  boolean isClear() {
    try {
      return journal.standing(FENCE, UNFENCE).isEmpty();
    } catch (EnforceException unreadable) {
      return false;
    }
  }

  /**
   * Records what has begun or ended since the ledger last heard of it.
   *
   * @param shutFor why the node was shut in this pass, if only for a moment
   */
  void record(Target target, @Nullable String shutFor, boolean stillShut) {
    Set<String> standing = journal.standing(FENCE, UNFENCE);
    if (shutFor != null && standing.add(LedgerRecord.NODE)) {
      journal.record(LedgerRecord.NODE, FENCE, "Takes no new pod: " + shutFor);
    }
    boolean opened = standing.remove(LedgerRecord.NODE) && !stillShut;
    for (String card : target.fenced()) {
      if (!standing.remove(card)) {
        journal.record(card, FENCE, "Kept from new pods");
      }
    }
    standing.forEach(card -> journal.record(card, UNFENCE, "Given to pods again"));
    if (opened) {
      journal.record(LedgerRecord.NODE, UNFENCE, "Takes pods again");
    }
  }
}
