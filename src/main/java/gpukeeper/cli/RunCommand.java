package gpukeeper.cli;

import gpukeeper.api.LiveFeed;
import gpukeeper.config.ServeSettings;
import gpukeeper.config.Setting;
import gpukeeper.daemon.JobAccounting;
import gpukeeper.daemon.PodWatch;
import gpukeeper.daemon.ScheduledCards;
import gpukeeper.daemon.Serving;
import gpukeeper.export.classad.MachineAd;
import gpukeeper.export.log.ChangeLog;
import gpukeeper.export.runfolder.Publisher;
import gpukeeper.export.systemd.Notifier;
import gpukeeper.installation.Installation;
import gpukeeper.node.Node;
import gpukeeper.node.NodeSetup;
import gpukeeper.source.demo.Simulator;
import gpukeeper.source.nvml.NativeHeap;
import gpukeeper.source.nvml.ProcessExit;
import gpukeeper.util.Failure;
import gpukeeper.util.FolderLock;
import gpukeeper.util.Threads;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;

@Command(name = "run", description = "Run the daemon.")
final class RunCommand extends Subcommand {
  /** Time for a daemon that was just told to stop to be gone. */
  private static final Duration LOCK_PATIENCE = Duration.ofSeconds(1);

  private static final Duration START_UP = Duration.ofSeconds(20);
  private static final Duration BETWEEN_TRIMS = Duration.ofSeconds(30);

  /** Kept, because a lock ends when its channel is collected. */
  private static final List<FolderLock> LOCKS = new ArrayList<>();

  RunCommand() {
    super(
        List.of(
            Setting.LISTEN,
            Setting.INTERVAL,
            Setting.DEMO,
            Setting.DEMO_FAULTS,
            Setting.NVML_LIBRARY,
            Setting.KERNEL_LOG,
            Setting.SYS_ROOT,
            ServeSettings.REPLAY,
            ServeSettings.WEB_CONFIG_FILE,
            ServeSettings.DCGM_NAMES,
            ServeSettings.DCGM_COUNTERS,
            ServeSettings.DCGM_JOB_MAPPING_DIR));
  }

  @Override
  int run(Installation installation, PrintWriter out) {
    Logger log = LoggerFactory.getLogger(RunCommand.class);
    // A daemon that lost a thread would go on showing old verdicts. Let it be started again.
    Thread.setDefaultUncaughtExceptionHandler(
        (thread, e) -> {
          log.error(
              "The {} thread failed, so gpukeeper stops. Please report this.", thread.getName(), e);
          ProcessExit.now(Failure.BUG);
        });
    claim(installation.runFolder.path(), "run.lock", "--run-dir");
    claim(installation.settings.stateFolder(), "state.lock", "--state-dir");

    NodeSetup setup = installation.daemonSetup();
    Node node = new Node(setup, false);
    JobAccounting accounting = new JobAccounting(installation, setup, node);
    Publisher publisher = new Publisher(installation.runFolder, node::state, MachineAd::of);
    PodWatch podWatch = new PodWatch(installation);
    if (!installation.demoWanted()) {
      node.setOccupancy(new ScheduledCards(installation, accounting.accountant, podWatch.wanted));
    }
    String url =
        Serving.start(installation.settings, setup, node, accounting, podWatch.pods, publisher);
    try {
      installation.markDemo();
    } catch (IOException unwritable) {
      // The node says so when it first writes there.
    }

    // Every file is whole at every moment, so there is nothing to finish and nothing to wait for.
    Runtime.getRuntime().addShutdownHook(new Thread(() -> ProcessExit.now(0)));
    greet(installation, url, out);
    Notifier.start(System.getenv(), publisher::caughtUp, node::alive);
    ChangeLog changes = new ChangeLog();
    node.start(
        state -> {
          publisher.publishSoon();
          changes.note(state);
        });
    publisher.start();
    accounting.start();
    podWatch.start(node, accounting.accountant);
    new LiveFeed(installation.runFolder).start(node, publisher);
    return giveBackMemory();
  }

  private static int giveBackMemory() {
    // The heap has grown for what only the start needed, and would never shrink by itself.
    Threads.pause(START_UP);
    System.gc();
    while (true) {
      NativeHeap.trim();
      Threads.pause(BETWEEN_TRIMS);
    }
  }

  private static void claim(Path folder, String name, String flag) {
    try {
      LOCKS.add(
          FolderLock.take(folder.resolve(name), LOCK_PATIENCE)
              .orElseThrow(
                  () ->
                      new Failure(
                          "Another gpukeeper daemon is already running on "
                              + folder
                              + ". Stop it, or choose another "
                              + flag
                              + ".")));
    } catch (IOException unwritable) {
      // Metrics go on without the folder, and whoever writes there says why it cannot.
    }
  }

  private static void greet(Installation installation, String url, PrintWriter out) {
    out.println(
        "gpukeeper "
            + Installation.VERSION
            + " is watching "
            + installation.wanted().map(node -> "a " + node.label).orElse("this")
            + " node.");
    out.println("  Page     " + url + "/");
    out.println("  Metrics  " + url + "/metrics");
    out.println("  Health   " + url + "/health");
    out.println("  GPUs     " + url + "/api/v1/gpus");
    out.println("  ClassAd  " + installation.runFolder.machineAd());
    String folder =
        installation
            .settings
            .given(Setting.RUN_DIR)
            .map(chosen -> " --run-dir " + chosen)
            .orElse("");
    out.println("  Table    " + Installation.home().resolve("bin/gpukeeper") + " status" + folder);
    if (installation.settings.get(Setting.DEMO_FAULTS)) {
      out.println(Simulator.SCRIPT);
    }
  }
}
