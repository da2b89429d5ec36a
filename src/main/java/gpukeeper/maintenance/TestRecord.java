package gpukeeper.maintenance;

import gpukeeper.api.GpuReport;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.ServiceRecords;
import gpukeeper.health.TestResult.Outcome;
import gpukeeper.health.detect.TestRules;
import gpukeeper.health.verdict.Fence;
import gpukeeper.util.Failure;
import gpukeeper.util.Text;

/** A test's verdict on its way into the ledger, and from there into the daemon's report. */
record TestRecord(Hold hold, String card, CardTest.Verdict verdict) {
  void write() {
    Outcome outcome = verdict.result().outcome();
    String text = Text.oneLine(String.join(" ", verdict.problems()), LedgerRecord.LONGEST_TEXT);
    // Healing tries again at every pass.
    if (outcome == Outcome.NOT_RUN
        && hold.ledger()
            .history(card)
            .service
            .lastTest()
            .filter(last -> last.test() != null && last.test().outcome() == Outcome.NOT_RUN)
            .filter(last -> last.text().equals(text))
            .filter(last -> last.boot().equals(hold.installation.now().boot()))
            .isPresent()) {
      return;
    }
    // Until the daemon shows the failure, only the hold keeps jobs off.
    hold.keep(outcome == Outcome.FAILED);
    hold.change.make(
        LedgerRecord.Type.ACTION,
        hold.ref(card),
        ServiceRecords.TEST,
        text,
        action -> ServiceRecords.tested(action, verdict.result()),
        node -> node.gpu(card).map(now -> shows(now, outcome)).orElse(true));
    hold.keep(false);
  }

  /** What is in the ledger counts, however late the daemon reads it. */
  boolean isWritten() {
    try {
      return hold.ledger().entries.stream()
          .anyMatch(entry -> entry.card().equals(card) && verdict.result().equals(entry.test()));
    } catch (Failure unreadable) {
      return false;
    }
  }

  private boolean shows(GpuReport gpu, Outcome outcome) {
    boolean failed = gpu.has(TestRules.FAILED.code());
    return switch (outcome) {
      case FAILED ->
          failed
              || hold.installation.settings.policy().rules().of(TestRules.FAILED).health()
                  == Health.HEALTHY;
      // Under the gate, another fault renews the wait at once.
      case PASSED -> !failed && (gpu.health() == Health.FAILED || !gpu.has(Fence.AWAITING_TEST));
      case NOT_RUN -> true;
    };
  }
}
