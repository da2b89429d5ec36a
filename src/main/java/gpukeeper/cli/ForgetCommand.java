package gpukeeper.cli;

import gpukeeper.health.Entry;
import java.io.PrintWriter;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "forget",
    description = "Stop expecting a card that was swapped or taken out. Its history stays.")
final class ForgetCommand extends GpuCommand {
  @Option(names = "--reason", paramLabel = "TEXT", description = "Where it went, for the history.")
  String reason = "";

  @Override
  int run(Site site, PrintWriter out) {
    Records records = new Records(site, this::warn);
    KnownCard card = records.find(gpu);
    // Forgetting would wipe its fence while jobs can still land on it.
    if (records.isListed(card)) {
      throw new Failure(
          "The driver still lists "
              + card.title()
              + ". Forget it once it is out of the node. Until then, `gpukeeper quarantine` keeps"
              + " it from counting against the node.");
    }
    records.add(Entry.Type.FORGET, card, null, reason);
    out.println("Forgot " + card.id() + ".");
    printFences(records, node -> in(node, card).isEmpty(), out);
    return 0;
  }
}
