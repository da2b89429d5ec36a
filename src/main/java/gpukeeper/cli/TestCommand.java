package gpukeeper.cli;

import gpukeeper.installation.Installation;
import gpukeeper.util.Failure;
import java.io.PrintWriter;
import picocli.CommandLine.Command;

@Command(name = "test", description = "Not built yet.")
final class TestCommand extends GpuCommand {
  @Override
  int run(Installation installation, PrintWriter out) {
    throw new Failure("Not built yet.");
  }
}
