package gpukeeper.cli;

import gpukeeper.installation.Installation;
import gpukeeper.util.Failure;
import java.io.PrintWriter;
import picocli.CommandLine.Command;

@Command(name = "fleet", description = "Not built yet.")
final class FleetCommand extends Subcommand {
  @Override
  int run(Installation installation, PrintWriter out) {
    throw new Failure("Not built yet.");
  }
}
