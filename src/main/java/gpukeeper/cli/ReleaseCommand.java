package gpukeeper.cli;

import gpukeeper.api.GpuReport;
import gpukeeper.gpu.GpuRef;
import gpukeeper.health.LedgerRecord;
import gpukeeper.installation.Installation;
import gpukeeper.installation.LedgerClient;
import java.io.PrintWriter;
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
  @Option(names = "--reason", paramLabel = "TEXT", description = "What was done, for the history.")
  String reason = "";

  @Override
  int run(Installation installation, PrintWriter out) {
    LedgerClient ledger = new LedgerClient(installation, this::warn);
    if (gpu.equals(LedgerRecord.NODE)) {
      ledger.add(LedgerRecord.Type.RELEASE, null, null, reason);
      out.println("Released the node's own faults.");
      return 0;
    }
    GpuRef card = ledger.find(gpu);
    Instant asked = Instant.now();
    ledger.add(LedgerRecord.Type.RELEASE, card, null, reason);
    out.println("Released " + card.id() + ".");
    printFences(
        ledger, node -> in(node, card).filter(now -> isAfresh(now, asked)).isPresent(), out);
    return 0;
  }

  /** Whether nothing from before the release is left. */
  private static boolean isAfresh(GpuReport gpu, Instant asked) {
    return gpu.findings().stream()
        .allMatch(
            finding -> finding.since() == null ? !gpu.fenced() : finding.since().isAfter(asked));
  }
}
