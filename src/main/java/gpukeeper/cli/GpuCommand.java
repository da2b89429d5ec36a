package gpukeeper.cli;

import gpukeeper.api.GpuReport;
import gpukeeper.api.Report;
import gpukeeper.installation.LedgerClient;
import gpukeeper.util.Table;
import java.io.PrintWriter;
import java.util.Optional;
import picocli.CommandLine.Parameters;

/** A command about one GPU. */
abstract class GpuCommand extends Subcommand {
  static final String GPU_HELP = "A UUID, a unique start of one, a PCI address or an index.";

  @Parameters(index = "0", paramLabel = "GPU", description = GPU_HELP)
  String gpu = "";

  GpuCommand() {
    super(SOURCES);
  }

  /** Those that stand after a change. */
  static void printFences(LedgerClient ledger, Optional<Report> report, PrintWriter out) {
    if (report.isEmpty()) {
      out.println(
          "No daemon is running. One that starts on " + ledger.folder + " will find this there.");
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
