package gpukeeper.cli;

import gpukeeper.api.DaemonClient;
import gpukeeper.api.LiveFeed;
import gpukeeper.api.RecentHistory;
import gpukeeper.api.Report;
import gpukeeper.installation.Installation;
import gpukeeper.jobs.JobFiles;
import gpukeeper.util.Failure;
import gpukeeper.util.SafeFiles;
import gpukeeper.util.Threads;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "top", description = "Show the node live, with every sample plotted. q ends it.")
final class TopCommand extends Subcommand {
  private static final Duration FIRST_SAMPLES = Duration.ofSeconds(3);
  private static final int ROUNDS_BETWEEN_SIZES = 4;

  @Option(
      names = "--once",
      description = "Print one screen and end, as when the output is no terminal.")
  boolean once;

  @Option(names = "--json", description = "Print the JSON of `status` once.")
  boolean json;

  @Override
  @SuppressWarnings("try") // The subscription is only held.
  int run(Installation installation, PrintWriter out) {
    DaemonClient daemon = new DaemonClient(installation.runFolder);
    Report first = daemon.report();
    if (json) {
      StatusView.print(first, true, out);
      return 0;
    }
    Path records = installation.recordsFolder(installation.inDemo());
    LiveFeed feed = new LiveFeed(installation.runFolder);
    TopView view =
        new TopView(
            daemon,
            feed,
            new JobFiles(records, installation.runFolder.path()),
            new RecentHistory(records),
            installation.labels(installation.inDemo()));
    try (FileChannel subscription = feed.subscribe()) {
      if (once || !Terminal.isOutput()) {
        daemon.await(unused -> feed.read().isPresent(), FIRST_SAMPLES);
        view.screen(Terminal.Size.STANDARD).forEach(out::println);
      } else {
        live(view, new Terminal(out));
      }
    } catch (IOException e) {
      throw new Failure(
          "Cannot ask the daemon for its samples: "
              + SafeFiles.explain(e)
              + ". Use `gpukeeper status`.");
    }
    return 0;
  }

  private static void live(TopView view, Terminal terminal) {
    try {
      Terminal.Size size = terminal.size();
      for (int round = 1; !terminal.quit(); round++) {
        terminal.show(view.screen(size));
        Threads.pause(LiveFeed.PERIOD);
        size = round % ROUNDS_BETWEEN_SIZES == 0 ? terminal.size() : size;
      }
    } finally {
      terminal.leave();
    }
  }
}
