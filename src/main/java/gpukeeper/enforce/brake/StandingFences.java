package gpukeeper.enforce.brake;

import gpukeeper.enforce.Cause;
import gpukeeper.enforce.NodeVerdicts.ByRule;
import gpukeeper.health.LedgerRecord;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Finds in the ledger a fence by rule that was placed with no claim, as before an upgrade. */
final class StandingFences {
  private StandingFences() {}

  static boolean any(ByRule rules, List<LedgerRecord> ledger) {
    return rules.causes().stream().anyMatch(cause -> stands(LedgerRecord.NODE, cause, ledger))
        || rules.gpus().stream()
            .anyMatch(gpu -> gpu.causes().stream().anyMatch(it -> stands(gpu.id(), it, ledger)));
  }

  /** A scheduler's actions are its name and a verb, of the card or of the whole node. */
  private static boolean stands(String card, Cause cause, List<LedgerRecord> ledger) {
    Set<String> shut = new HashSet<>();
    boolean raised = false;
    for (LedgerRecord entry : ledger) {
      String code = String.valueOf(entry.code());
      if (entry.type() == LedgerRecord.Type.FAULT
          && entry.card().equals(card)
          && code.equals(cause.code())) {
        raised = true;
        shut.clear();
      } else if (entry.type() == LedgerRecord.Type.ACTION) {
        if (code.endsWith("-fence") || code.endsWith("-drain")) {
          shut.add(entry.card());
        } else if (code.endsWith("-unfence") || code.endsWith("-resume")) {
          shut.remove(entry.card());
        }
      }
    }
    return cause.isFailure() && raised && (shut.contains(card) || shut.contains(LedgerRecord.NODE));
  }
}
