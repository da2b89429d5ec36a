package gpukeeper.cli;

import gpukeeper.installation.Installation;
import gpukeeper.util.Failure;
import java.io.PrintWriter;
import picocli.CommandLine.Command;

@Command(name = "reset", description = "Not built yet.")
final class ResetCommand extends GpuCommand {
  @Override
  int run(Installation installation, PrintWriter out) {
    throw new Failure("Not built yet.");
  }
}
