package gpukeeper.cli;

import gpukeeper.api.GpuReport;
import gpukeeper.gpu.GpuRef;
import gpukeeper.health.LedgerRecord;
import gpukeeper.installation.Installation;
import gpukeeper.installation.LedgerChange;
import gpukeeper.installation.LedgerClient;
import java.io.PrintWriter;
import java.time.Duration;
import java.time.Instant;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "release",
    description = {
      "End every fence and fault of a GPU.",
      "A fault that still holds comes back at once. `release node` ends the node's own faults."
    })
final class ReleaseCommand extends GpuCommand {
  private static final Duration REPORT_FOLLOWS = Duration.ofSeconds(1);

  @Option(names = "--reason", paramLabel = "TEXT", description = "What was done, for the history.")
  String reason = "";

  @Override
  int run(Installation installation, PrintWriter out) {
    LedgerChange change = new LedgerChange(installation, this::warn);
    LedgerClient ledger = change.ledger;
    if (gpu.equals(LedgerRecord.NODE)) {
      change.make(LedgerRecord.Type.RELEASE, null, null, reason, node -> true);
      out.println("Released the node's own faults.");
      return 0;
    }
    GpuRef card = ledger.find(gpu);
    Instant asked = Instant.now();
    change.make(
        LedgerRecord.Type.RELEASE,
        card,
        null,
        reason,
        node -> node.gpu(card.id()).filter(GpuReport::quarantined).isEmpty());
    out.println("Released " + card.id() + ".");
    // A fault that still holds is back at once, so its end cannot be demanded.
    printFences(
        ledger,
        ledger.daemon.await(
            node -> node.gpu(card.id()).filter(now -> isAfresh(now, asked)).isPresent(),
            REPORT_FOLLOWS),
        out);
    return 0;
  }

  /** Whether nothing from before the release is left. */
  private static boolean isAfresh(GpuReport gpu, Instant asked) {
    return gpu.findings().stream()
        .allMatch(
            finding -> finding.since() == null ? !gpu.fenced() : finding.since().isAfter(asked));
  }
}
