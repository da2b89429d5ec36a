package gpukeeper.cli;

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

@Command(
    name = "forget",
    description = "Stop expecting a card that was swapped or taken out. Its history stays.")
final class ForgetCommand extends GpuCommand {
  @Option(names = "--reason", paramLabel = "TEXT", description = "Where it went, for the history.")
  String reason = "";

  @Override
  int run(Installation installation, PrintWriter out) {
    LedgerChange change = new LedgerChange(installation, this::warn);
    LedgerClient ledger = change.ledger;
    GpuRef card = ledger.find(gpu);
    // Forgetting would wipe its fence while jobs can still land on it.
    if (ledger.isListed(card)) {
      throw new Failure(
          "The driver still lists "
              + card.title()
              + ". Forget it once it is out of the node. Until then, `gpukeeper quarantine` keeps"
              + " it from counting against the node.");
    }
    Optional<Report> report =
        change.make(
            LedgerRecord.Type.FORGET, card, null, reason, node -> node.gpu(card.id()).isEmpty());
    out.println("Forgot " + card.id() + ".");
    printFences(ledger, report, out);
    return 0;
  }
}
