package gpukeeper.cli;

import gpukeeper.api.DaemonClient;
import gpukeeper.api.Report;
import gpukeeper.gpu.DriverStatus.State;
import gpukeeper.installation.Installation;
import gpukeeper.maintenance.CardReset;
import gpukeeper.util.Failure;
import gpukeeper.util.Table;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.Optional;
import picocli.CommandLine.Command;

@Command(name = "attach", description = "Make the daemon take up the driver again.")
public final class AttachCommand extends Subcommand {
  /** The daemon gives up sooner on a driver that makes no progress. */
  private static final Duration LIMIT = Duration.ofMinutes(6);

  @Override
  int run(Installation installation, PrintWriter out) {
    if (CardReset.isUnderWay(installation)) {
      throw new Failure(
          "A GPU is being reset, which the daemon would disturb. Let that end first.");
    }
    DetachCommand.request(installation, false);
    Optional<Report> report =
        new DaemonClient(installation.runFolder).await(Report::hasTriedTheDriver, LIMIT);
    if (report.isEmpty()) {
      out.println(
          "No daemon is running on "
              + installation.runFolder.path()
              + ". The next one will take up the driver.");
    } else if (report.get().driver().state() == State.UP) {
      Table.printLine(out, "", "Attached. " + StatusView.summary(report.get()));
    } else {
      throw new Failure(
          "The daemon has no driver yet, and keeps trying. " + StatusView.summary(report.get()));
    }
    return 0;
  }
}
