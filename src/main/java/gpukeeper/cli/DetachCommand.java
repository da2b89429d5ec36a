package gpukeeper.cli;

import gpukeeper.gpu.DriverStatus.State;
import gpukeeper.node.Report;
import gpukeeper.store.SafeFiles;
import java.io.IOException;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "detach",
    description = "Make the daemon let go of the driver, for a GPU reset or an upgrade.")
final class DetachCommand extends Subcommand {
  @Option(
      names = "--wait",
      paramLabel = "TIME",
      description = "How long the daemon may take to let go. Default: 15s.")
  String patience = "15s";

  DetachCommand() {
    super(List.of());
  }

  @Override
  int run(Site site, PrintWriter out) {
    Duration limit = durationFlag("--wait", patience, "2s", "10m");
    request(site, true);
    Optional<Report> report =
        new DaemonView(site.runFolder).await(DetachCommand::isDetached, limit);
    if (report.isEmpty()) {
      out.println(
          "No daemon is running on "
              + site.runFolder.path()
              + ". One that starts stays detached until `gpukeeper attach` or a reboot.");
    } else if (isDetached(report.get())) {
      out.println("Detached: gpukeeper holds no GPU. Run `gpukeeper attach` when you are done.");
    } else {
      request(site, false);
      throw new Failure(
          "The daemon cannot let go, because one of its calls is stuck in the driver. It stays"
              + " attached. Only a reboot ends such a call.");
    }
    return 0;
  }

  static boolean isDetached(Report node) {
    return node.driver().state() == State.DETACHED;
  }

  static void request(Site site, boolean detached) {
    try {
      site.runFolder.setDetachWanted(detached);
    } catch (IOException e) {
      throw new Failure(
          "Cannot write to the run folder: "
              + SafeFiles.explain(e)
              + ". Run this as root or as the daemon's user.");
    }
  }
}
