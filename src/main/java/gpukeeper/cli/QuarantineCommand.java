package gpukeeper.cli;

import gpukeeper.api.GpuReport;
import gpukeeper.api.Report;
import gpukeeper.gpu.GpuRef;
import gpukeeper.health.LedgerRecord;
import gpukeeper.installation.Installation;
import gpukeeper.installation.LedgerChange;
import gpukeeper.installation.LedgerClient;
import gpukeeper.util.Failure;
import java.io.PrintWriter;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "quarantine", description = "Fence a GPU until it is released, across reboots.")
final class QuarantineCommand extends GpuCommand {
  @Option(
      names = "--reason",
      required = true,
      paramLabel = "TEXT",
      description = "Why, for whoever finds the fence.")
  String reason = "";

  @Override
  boolean survivesMistakes() {
    return true;
  }

  @Override
  int run(Installation installation, PrintWriter out) {
    if (reason.isBlank() || reason.codePointCount(0, reason.length()) > LedgerRecord.LONGEST_TEXT) {
      throw new Failure(
          Failure.USAGE,
          "--reason must have from 1 to " + LedgerRecord.LONGEST_TEXT + " characters.");
    }
    LedgerChange change = new LedgerChange(installation, this::warn);
    LedgerClient ledger = change.ledger;
    GpuRef card = ledger.find(gpu);
    if (card.uuid() == null && card.address() == null) {
      throw new Failure(
          "Only the index of "
              + card.title()
              + " is known, and an index may be another card's after a reboot. Quarantine it once"
              + " it has answered.");
    }
    Optional<Report> report =
        change.make(
            LedgerRecord.Type.QUARANTINE,
            card,
            null,
            reason,
            node -> node.gpu(card.id()).filter(GpuReport::quarantined).isPresent());
    out.println("Quarantined " + card.id() + ".");
    printFences(ledger, report, out);
    return 0;
  }
}
