package gpukeeper.cli;

import gpukeeper.host.pods.Relay;
import gpukeeper.installation.Installation;
import gpukeeper.util.Failure;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "relay",
    hidden = true,
    description = "Internal: lend the kubelet's pod-resources socket to this process's group.")
final class RelayCommand extends Subcommand {
  @Parameters(index = "0", paramLabel = "KUBELET_SOCKET")
  Path kubelet = Path.of("");

  @Parameters(index = "1", paramLabel = "OWN_SOCKET")
  Path own = Path.of("");

  @Override
  int run(Installation installation, PrintWriter out) {
    try (Relay relay = new Relay(kubelet, own, this::warn)) {
      relay.serve();
      return 0;
    } catch (IOException e) {
      throw new Failure(
          "Cannot listen on %s: %s. Give a free name in a folder that this user can write."
              .formatted(own, SafeFiles.explain(e)));
    }
  }
}
