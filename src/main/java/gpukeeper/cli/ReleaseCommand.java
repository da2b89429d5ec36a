package gpukeeper.cli;

import gpukeeper.health.Entry;
import gpukeeper.node.GpuReport;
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
  int run(Site site, PrintWriter out) {
    Records records = new Records(site, this::warn);
    if (gpu.equals(Entry.NODE)) {
      records.add(Entry.Type.RELEASE, null, null, reason);
      out.println("Released the node's own faults.");
      return 0;
    }
    KnownCard card = records.find(gpu);
    Instant asked = Instant.now();
    records.add(Entry.Type.RELEASE, card, null, reason);
    out.println("Released " + card.id() + ".");
    printFences(
        records, node -> in(node, card).filter(now -> isAfresh(now, asked)).isPresent(), out);
    return 0;
  }

  /** Whether nothing from before the release is left. */
  private static boolean isAfresh(GpuReport gpu, Instant asked) {
    return gpu.findings().stream()
        .allMatch(
            finding -> finding.since() == null ? !gpu.fenced() : finding.since().isAfter(asked));
  }
}
