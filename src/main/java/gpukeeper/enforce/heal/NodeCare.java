package gpukeeper.enforce.heal;

import gpukeeper.enforce.EnforceException;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.ServiceRecords;
import gpukeeper.health.TestResult;
import gpukeeper.installation.Installation;
import gpukeeper.installation.LedgerChange;
import gpukeeper.maintenance.BugReport;
import gpukeeper.maintenance.CardReset;
import gpukeeper.maintenance.CardTest;
import gpukeeper.maintenance.CardUse;
import gpukeeper.util.Failure;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;

/** {@link Care} of this node's own cards. */
public record NodeCare(Installation installation) implements Care {
  @Override
  public List<String> resetGroup(String card) {
    return CardReset.group(installation, card);
  }

  @Override
  public Optional<String> whyBusy(String card) {
    return CardUse.whyBusy(installation, card);
  }

  @Override
  public void awaitTest(String card, String why) {
    record(
        card,
        ServiceRecords.TEST_AWAITED,
        why,
        action -> ServiceRecords.awaited(action, ServiceRecords.BY_HEALING));
  }

  @Override
  public void waiveTest(String card, String why) {
    record(card, ServiceRecords.TEST_WAIVED, why, UnaryOperator.identity());
  }

  private void record(String card, String code, String why, UnaryOperator<LedgerRecord> detail) {
    try {
      LedgerChange change = new LedgerChange(installation, toldByOtherCommands -> {});
      change.make(
          LedgerRecord.Type.ACTION, change.ledger.byId(card), code, why, detail, node -> true);
    } catch (Failure e) {
      throw new EnforceException(String.valueOf(e.getMessage()));
    }
  }

  @Override
  public Optional<String> reset(String card) {
    return CardReset.ofFenced(installation, card);
  }

  @Override
  public TestResult test(String card) {
    return CardTest.ofFenced(installation, card);
  }

  @Override
  public String collectEvidence() {
    return BugReport.collect(installation);
  }
}
