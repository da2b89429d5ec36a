package gpukeeper.enforce;

import gpukeeper.gpu.GpuRef;
import gpukeeper.health.DrainRecords;
import gpukeeper.health.DrainRecords.Before;
import gpukeeper.health.LedgerRecord;
import gpukeeper.installation.Installation;
import gpukeeper.installation.LedgerClient;
import gpukeeper.util.Failure;
import java.util.List;
import java.util.function.UnaryOperator;

/** Opens the ledger only when asked, so that a broken one cannot keep a fence from going up. */
public final class LedgerJournal implements Journal {
  private final Installation installation;
  private final NodeVerdicts verdicts;
  private final boolean dryRun;

  public LedgerJournal(Installation installation, NodeVerdicts verdicts, boolean dryRun) {
    this.installation = installation;
    this.verdicts = verdicts;
    this.dryRun = dryRun;
  }

  @Override
  public List<LedgerRecord> entries() {
    try {
      return records().entries;
    } catch (Failure e) {
      throw new EnforceException(String.valueOf(e.getMessage()));
    }
  }

  @Override
  public void record(String card, String code, String text) {
    add(card, code, text, UnaryOperator.identity());
  }

  @Override
  public void recordDrain(String card, Before before) {
    add(card, DrainRecords.BEGUN, "", before::into);
  }

  private void add(String card, String code, String text, UnaryOperator<LedgerRecord> detail) {
    if (dryRun) {
      return;
    }
    try {
      records()
          .add(
              LedgerRecord.Type.ACTION,
              card.equals(LedgerRecord.NODE) ? null : known(card),
              code,
              text,
              detail);
    } catch (Failure e) {
      throw new EnforceException(String.valueOf(e.getMessage()));
    }
  }

  private GpuRef known(String id) {
    return verdicts
        .gpu(id)
        .map(GpuVerdict::ref)
        .orElseGet(() -> new GpuRef(id, null, null, null, List.of()));
  }

  private LedgerClient records() {
    return new LedgerClient(installation, toldByOtherCommands -> {});
  }
}
