package gpukeeper.cli;

import gpukeeper.api.GpuReport;
import gpukeeper.api.Report;
import gpukeeper.gpu.GpuRef;
import gpukeeper.installation.LedgerClient;
import gpukeeper.util.Table;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Predicate;
import picocli.CommandLine.Parameters;

/** A command about one GPU. */
abstract class GpuCommand extends Subcommand {
  static final String GPU_HELP = "A UUID, a unique start of one, a PCI address or an index.";

  /** The daemon reads the ledger once a second. */
  private static final Duration TAKES_EFFECT = Duration.ofMillis(2500);

  @Parameters(index = "0", paramLabel = "GPU", description = GPU_HELP)
  String gpu = "";

  GpuCommand() {
    super(SOURCES);
  }

  static Optional<GpuReport> in(Report node, GpuRef card) {
    return node.gpus().stream().filter(gpu -> gpu.id().equals(card.id())).findFirst();
  }

  /** Waits for the daemon to take in a change, and prints the fences that then stand. */
  static void printFences(LedgerClient ledger, Predicate<Report> tookEffect, PrintWriter out) {
    Optional<Report> report = ledger.daemon.await(tookEffect, TAKES_EFFECT);
    if (report.isEmpty()) {
      out.println("No daemon is running. It will find this in the ledger when it starts.");
      return;
    }
    for (GpuReport gpu : report.get().gpus()) {
      if (gpu.fenced()) {
        Table.printLine(
            out, "", "Fenced now: " + gpu.title() + ". " + String.join(" ", gpu.reasons()));
      }
    }
  }
}
