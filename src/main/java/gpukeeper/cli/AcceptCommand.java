package gpukeeper.cli;

import gpukeeper.api.Report;
import gpukeeper.api.RunFolder;
import gpukeeper.gpu.GpuRef;
import gpukeeper.health.Baseline;
import gpukeeper.health.LedgerRecord;
import gpukeeper.installation.Installation;
import gpukeeper.installation.LedgerChange;
import gpukeeper.installation.LedgerClient;
import gpukeeper.util.Failure;
import gpukeeper.util.Table;
import java.io.PrintWriter;
import java.time.Instant;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "accept",
    description = {
      "Take a GPU's PCIe link and NVLinks as they are now for its best.",
      "`accept node` does so for the network ports, power supplies, fans and sources of the node."
    })
final class AcceptCommand extends GpuCommand {
  @Option(
      names = "--reason",
      paramLabel = "TEXT",
      description = "What was changed, for the history.")
  String reason = "";

  @Override
  int run(Installation installation, PrintWriter out) {
    LedgerChange change = new LedgerChange(installation, this::warn);
    LedgerClient ledger = change.ledger;
    GpuRef card = gpu.equals(LedgerRecord.NODE) ? null : ledger.find(gpu);
    String whom = card == null ? "the node" : card.title();
    // Otherwise whatever the daemon reads first, perhaps after the next fault, would be the best.
    Report node = ledger.daemon.report();
    if (!node.ready()
        || (card != null && node.gpu(card.id()).filter(it -> !it.readings().isEmpty()).isEmpty())) {
      throw new Failure(
          "The daemon is not reading "
              + whom
              + " now, so nothing was changed. See `gpukeeper status`.");
    }
    change.make(LedgerRecord.Type.ACTION, card, Baseline.ACCEPTED, reason, any -> true);
    out.println("From now on " + whom + " is held to what it has now.");
    Instant read = Instant.now();
    ledger
        .daemon
        .await(now -> now.time().isAfter(read), RunFolder.PERIOD.multipliedBy(2))
        .ifPresent(now -> Table.printLine(out, "", StatusView.summary(now)));
    return 0;
  }
}
