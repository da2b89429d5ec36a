package gpukeeper.cli;

import gpukeeper.gpu.Table;
import gpukeeper.health.Baseline;
import gpukeeper.health.Entry;
import gpukeeper.node.Report;
import gpukeeper.node.RunFolder;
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
  int run(Site site, PrintWriter out) {
    Records records = new Records(site, this::warn);
    KnownCard card = gpu.equals(Entry.NODE) ? null : records.find(gpu);
    String whom = card == null ? "the node" : card.title();
    // Otherwise whatever the daemon reads first, perhaps after the next fault, would be the best.
    Report node = records.daemon.report();
    if (!node.ready()
        || (card != null && in(node, card).filter(it -> !it.readings().isEmpty()).isEmpty())) {
      throw new Failure(
          "The daemon is not reading "
              + whom
              + " now, so nothing was changed. See `gpukeeper status`.");
    }
    records.add(Entry.Type.ACTION, card, Baseline.ACCEPTED, reason);
    out.println("From now on " + whom + " is held to what it has now.");
    // The daemon reads the ledger once a second.
    Instant read = Instant.now().plusSeconds(1);
    records
        .daemon
        .await(now -> now.time().isAfter(read), RunFolder.PERIOD.multipliedBy(2))
        .ifPresent(now -> Table.printLine(out, "", StatusView.summary(now)));
    return 0;
  }
}
