package gpukeeper.cli;

import gpukeeper.api.DaemonClient;
import gpukeeper.api.Report;
import gpukeeper.installation.Installation;
import gpukeeper.util.Failure;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "detach",
    description = "Make the daemon let go of the driver, for a GPU reset or an upgrade.")
public final class DetachCommand extends Subcommand {
  @Option(
      names = "--wait",
      paramLabel = "TIME",
      description = "How long the daemon may take to let go. Default: 15s.")
  String patience = "15s";

  @Override
  int run(Installation installation, PrintWriter out) {
    Duration limit = durationFlag("--wait", patience, "2s", "10m");
    request(installation, true);
    Optional<Report> report =
        new DaemonClient(installation.runFolder).await(Report::isDetached, limit);
    if (report.isEmpty()) {
      out.println(
          "No daemon is running on "
              + installation.runFolder.path()
              + ". One that starts stays detached until `gpukeeper attach` or a reboot.");
    } else if (report.get().isDetached()) {
      out.println("Detached: gpukeeper holds no GPU. Run `gpukeeper attach` when you are done.");
    } else {
      request(installation, false);
      throw new Failure(
          "The daemon cannot let go, because one of its calls is stuck in the driver. It stays"
              + " attached. Only a reboot ends such a call.");
    }
    return 0;
  }

  static void request(Installation installation, boolean detached) {
    try {
      if (detached) {
        installation.detach().make();
      } else {
        installation.detach().withdraw();
      }
    } catch (IOException e) {
      throw new Failure(
          "Cannot write to the run folder: "
              + SafeFiles.explain(e)
              + ". Run this as root or as the daemon's user.");
    }
  }
}
