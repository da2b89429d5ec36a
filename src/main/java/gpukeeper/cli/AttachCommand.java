package gpukeeper.cli;

import gpukeeper.gpu.DriverStatus.State;
import gpukeeper.gpu.Table;
import gpukeeper.health.Finding;
import gpukeeper.node.Report;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine.Command;

@Command(name = "attach", description = "Make the daemon take up the driver again.")
final class AttachCommand extends Subcommand {
  /** The daemon gives up sooner on a driver that makes no progress. */
  private static final Duration LIMIT = Duration.ofMinutes(6);

  AttachCommand() {
    super(List.of());
  }

  @Override
  int run(Site site, PrintWriter out) {
    DetachCommand.request(site, false);
    Optional<Report> report = new DaemonView(site.runFolder).await(AttachCommand::hasTried, LIMIT);
    if (report.isEmpty()) {
      out.println(
          "No daemon is running on "
              + site.runFolder.path()
              + ". The next one will take up the driver.");
    } else if (report.get().driver().state() == State.UP) {
      Table.printLine(out, "", "Attached. " + StatusView.summary(report.get()));
    } else {
      throw new Failure(
          "The daemon has no driver yet, and keeps trying. " + StatusView.summary(report.get()));
    }
    return 0;
  }

  static boolean hasTried(Report node) {
    State driver = node.driver().state();
    return driver == State.DOWN
        || (driver == State.UP
            && node.gpus().stream()
                .noneMatch(gpu -> gpu.findings().contains(Finding.NOT_READ_YET)));
  }
}
