package gpukeeper.cli;

import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.Journal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.gpu.GpuIdentity;
import gpukeeper.health.CardFacts;
import gpukeeper.health.Entry;
import java.util.List;
import java.util.Optional;

/** Opens the ledger only when asked, so that a broken one cannot keep a fence from going up. */
final class LedgerJournal implements Journal {
  private final Site site;
  private final NodeVerdicts verdicts;
  private final boolean dryRun;

  LedgerJournal(Site site, NodeVerdicts verdicts, boolean dryRun) {
    this.site = site;
    this.verdicts = verdicts;
    this.dryRun = dryRun;
  }

  @Override
  public List<Entry> entries() {
    try {
      return records().entries;
    } catch (Failure e) {
      throw new EnforceException(String.valueOf(e.getMessage()));
    }
  }

  @Override
  public void record(String card, String code, String text) {
    if (dryRun) {
      return;
    }
    try {
      Records records = records();
      records.add(
          Entry.Type.ACTION, card.equals(Entry.NODE) ? null : known(records, card), code, text);
    } catch (Failure e) {
      throw new EnforceException(String.valueOf(e.getMessage()));
    }
  }

  private KnownCard known(Records records, String id) {
    Optional<GpuVerdict> gpu = verdicts.gpu(id);
    GpuIdentity bare =
        gpu.map(it -> GpuIdentity.bare(it.uuid(), it.address()))
            .orElseGet(() -> GpuIdentity.bare(null, null));
    return new KnownCard(
        id,
        gpu.map(GpuVerdict::index).orElse(null),
        records.dossier(id).facts().orElseGet(() -> CardFacts.of(bare)));
  }

  private Records records() {
    return new Records(site, toldByOtherCommands -> {});
  }
}
