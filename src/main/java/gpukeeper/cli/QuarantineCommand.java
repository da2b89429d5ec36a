package gpukeeper.cli;

import gpukeeper.health.Entry;
import gpukeeper.node.GpuReport;
import java.io.PrintWriter;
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
  int run(Site site, PrintWriter out) {
    if (reason.isBlank() || reason.codePointCount(0, reason.length()) > Entry.LONGEST_TEXT) {
      throw new Failure(
          Failure.USAGE, "--reason must have from 1 to " + Entry.LONGEST_TEXT + " characters.");
    }
    Records records = new Records(site, this::warn);
    KnownCard card = records.find(gpu);
    if (card.facts().identity().uuid() == null && card.facts().identity().address() == null) {
      throw new Failure(
          "Only the index of "
              + card.title()
              + " is known, and an index may be another card's after a reboot. Quarantine it once"
              + " it has answered.");
    }
    records.add(Entry.Type.QUARANTINE, card, null, reason);
    out.println("Quarantined " + card.id() + ".");
    printFences(records, node -> in(node, card).filter(GpuReport::quarantined).isPresent(), out);
    return 0;
  }
}
