package gpukeeper.enforce;

import gpukeeper.health.DrainRecords.Before;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.LedgerState;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** The ledger as a pass uses it. The daemon can write there too, so its text is untrusted. */
public interface Journal {
  /** Every record, oldest first, with those of this pass. */
  List<LedgerRecord> entries();

  default LedgerState state() {
    LedgerState state = new LedgerState();
    entries().forEach(state::apply);
    return state;
  }

  /** The cards, and the node, that have the action {@code begin} and no {@code end} after it. */
  default Set<String> standing(String begin, String end) {
    Set<String> cards = new TreeSet<>();
    for (LedgerRecord entry : entries()) {
      if (entry.type() == LedgerRecord.Type.ACTION && begin.equals(entry.code())) {
        cards.add(entry.card());
      } else if (entry.type() == LedgerRecord.Type.ACTION && end.equals(entry.code())) {
        cards.remove(entry.card());
      }
    }
    return cards;
  }

  /**
   * Adds an action, which is on the disk when this returns. A dry run adds nothing.
   *
   * @param card a card's id, or {@link LedgerRecord#NODE}
   * @throws EnforceException if the ledger cannot be written
   */
  void record(String card, String code, String text);

  /** The same, for the action that begins a drain in the driver. */
  void recordDrain(String card, Before before);
}
