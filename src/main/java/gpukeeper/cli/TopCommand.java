package gpukeeper.cli;

import gpukeeper.jobs.JobFiles;
import gpukeeper.node.LiveFeed;
import gpukeeper.node.RecentHistory;
import gpukeeper.node.Report;
import gpukeeper.sampling.Threads;
import gpukeeper.store.SafeFiles;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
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

  TopCommand() {
    super(List.of());
  }

  @Override
  @SuppressWarnings("try") // The subscription is only held.
  int run(Site site, PrintWriter out) {
    DaemonView daemon = new DaemonView(site.runFolder);
    Report first = daemon.report();
    if (json) {
      StatusView.print(first, true, out);
      return 0;
    }
    Path records = site.recordsFolder(site.inDemo());
    LiveFeed feed = new LiveFeed(site.runFolder);
    TopView view =
        new TopView(
            daemon,
            feed,
            new JobFiles(records),
            new RecentHistory(records),
            site.labels(site.inDemo()));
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
