package gpukeeper.cli;

import gpukeeper.api.DaemonClient;
import gpukeeper.api.FenceSummary;
import gpukeeper.api.Report;
import gpukeeper.config.EnforceSettings;
import gpukeeper.config.EnforceSettings.SchedulerName;
import gpukeeper.config.Setting;
import gpukeeper.enforce.Actions;
import gpukeeper.enforce.Actions.Step;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.LedgerJournal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.SchedulerFence;
import gpukeeper.enforce.driver.DriverFencing;
import gpukeeper.installation.Installation;
import gpukeeper.installation.OneShotScan;
import gpukeeper.scheduler.htcondor.fence.CondorFence;
import gpukeeper.scheduler.slurm.SlurmSetup;
import gpukeeper.scheduler.slurm.fence.SlurmFence;
import gpukeeper.util.Failure;
import gpukeeper.util.FolderLock;
import gpukeeper.util.Json;
import gpukeeper.util.SafeFiles;
import gpukeeper.util.Text;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "enforce",
    description = {
      "Make the scheduler agree with the verdicts, in one pass. Run it as root.",
      "Exits 0 when the scheduler agrees, and 1 when it could not be made to."
    })
final class EnforceCommand extends Subcommand {
  /** Not in the run folder: that is the daemon's, which could hold or replace the lock. */
  private static final Path ROOTS_LOCK = Path.of("/run/gpukeeper-enforce.lock");

  private static final Duration LOCK_PATIENCE = Duration.ofMinutes(1);
  private static final Duration FIRST_READING = Duration.ofSeconds(10);
  private static final int MOST_ROUNDS = 5;

  @Option(
      names = "--scheduler",
      paramLabel = "NAME",
      description = "htcondor or slurm. Default: the setting enforce.scheduler, which is none.")
  @Nullable SchedulerName scheduler;

  @Option(
      names = "--driver-fence",
      description = "Also drain quarantined cards in the driver, as enforce.driver-fence does.")
  boolean driverFence;

  @Option(names = "--dry-run", description = "Print each change, and make none.")
  boolean dryRun;

  @Option(names = "--json", description = "Print JSON.")
  boolean json;

  private final List<Step> steps = new ArrayList<>();

  /** The output of {@code --json}. */
  private record Outcome(
      SchedulerName scheduler,
      boolean dryRun,
      boolean ok,
      List<Step> steps,
      @Nullable String problem) {}

  EnforceCommand() {
    super(List.of(Setting.DEMO, Setting.NVML_LIBRARY, Setting.KERNEL_LOG, Setting.SYS_ROOT));
  }

  /** Every scheduler is plugged in here. */
  private static Optional<SchedulerFence> schedulerFor(
      SchedulerName name, Installation installation) {
    return switch (name) {
      case NONE -> Optional.empty();
      case HTCONDOR ->
          Optional.of(
              new CondorFence(
                  installation.settings.given(EnforceSettings.HTCONDOR_FILE).orElse(null)));
      case SLURM -> Optional.of(new SlurmFence(SlurmSetup.of(installation)));
    };
  }

  @Override
  int run(Installation installation, PrintWriter out) {
    SchedulerName name =
        scheduler != null ? scheduler : installation.settings.get(EnforceSettings.SCHEDULER);
    Optional<SchedulerFence> chosen = schedulerFor(name, installation);
    Actions actions = new Actions(dryRun, step -> tell(step, out));
    String problem = null;
    boolean drains = driverFence || installation.settings.get(EnforceSettings.DRIVER_FENCE);
    try {
      if (chosen.isEmpty() && !drains) {
        actions.note(
            "No scheduler is enabled, so nothing was done. Set enforce.scheduler, or pass"
                + " --scheduler.");
      } else if (dryRun) {
        passes(installation, drains, chosen, actions);
      } else {
        alone(installation, () -> passes(installation, drains, chosen, actions));
      }
    } catch (EnforceException e) {
      problem = String.valueOf(e.getMessage());
      warn(problem);
    }
    if (json) {
      out.println(Json.whole(new Outcome(name, dryRun, problem == null, steps, problem)));
    }
    return problem == null ? 0 : Failure.GENERAL;
  }

  @SuppressWarnings("try") // The lock is only held.
  private static void alone(Installation installation, Runnable passes) {
    boolean root = "root".equals(System.getProperty("user.name"));
    Path file =
        installation
            .settings
            .given(EnforceSettings.LOCK_FILE)
            .orElse(root ? ROOTS_LOCK : installation.runFolder.path().resolve("enforce.lock"));
    String busy = "Another enforce still holds " + file + ". Let it end, and run this again.";
    try (FolderLock lock =
        FolderLock.take(file, LOCK_PATIENCE).orElseThrow(() -> new EnforceException(busy))) {
      passes.run();
    } catch (IOException e) {
      throw new EnforceException(
          "Cannot take the lock "
              + SafeFiles.explain(e)
              + ". Run enforce as root, or use --dry-run.");
    }
  }

  /** The driver's comes first, since it renumbers the cards. Its failure holds up no other. */
  private void passes(
      Installation installation, boolean drains, Optional<SchedulerFence> chosen, Actions actions) {
    List<Runnable> passes = new ArrayList<>();
    if (drains) {
      passes.add(() -> new DriverFencing(installation).enforce(actions, driverFence));
    }
    chosen.ifPresent(it -> passes.add(() -> pass(installation, it, actions)));
    List<String> problems = new ArrayList<>();
    for (Runnable pass : passes) {
      try {
        pass.run();
      } catch (EnforceException e) {
        problems.add(String.valueOf(e.getMessage()));
      }
    }
    if (!problems.isEmpty()) {
      throw new EnforceException(String.join(" ", problems));
    }
  }

  /** Verdicts that change during a round bring another, so that exit 0 is about the latest. */
  private void pass(Installation installation, SchedulerFence chosen, Actions actions) {
    DaemonClient daemon = new DaemonClient(installation.runFolder);
    Report report =
        daemon
            .await(Report::ready, FIRST_READING)
            .orElseGet(
                () ->
                    Report.of(OneShotScan.at(installation.nodeSetup(installation.inDemo(), true))));
    for (int round = 1; ; round++) {
      NodeVerdicts verdicts = accepted(report);
      chosen.enforce(verdicts, actions, new LedgerJournal(installation, verdicts, dryRun));
      Optional<Report> latest = daemon.ifRunning().filter(Report::ready);
      if (dryRun || latest.isEmpty() || sameVerdicts(report, latest.get())) {
        return;
      }
      if (round == MOST_ROUNDS) {
        throw new EnforceException(
            "The verdicts keep changing. See `gpukeeper history`, and run enforce again.");
      }
      report = latest.get();
    }
  }

  private boolean sameVerdicts(Report before, Report now) {
    accepted(now);
    return FenceSummary.of(before).equals(FenceSummary.of(now));
  }

  private NodeVerdicts accepted(Report report) {
    String demoFlag = spec.findOption(Setting.DEMO.flag()).getValue();
    boolean demoMeant = demoFlag != null && Setting.DEMO.parser().apply(demoFlag);
    if (!"nvml".equals(report.source()) && !dryRun && !demoMeant) {
      throw new EnforceException(
          "These verdicts are not of this node's real GPUs (source: "
              + Text.oneLine(String.valueOf(report.source()), 20)
              + "), so nothing was changed. Use --dry-run, or --demo to act on them anyway.");
    }
    return NodeVerdicts.of(report);
  }

  private void tell(Step step, PrintWriter out) {
    steps.add(step);
    if (json) {
      return;
    }
    boolean note = step.kind() == Actions.Kind.NOTE;
    String verb = (dryRun ? "would " : "") + Text.word(step.kind()) + ": ";
    out.println(note ? step.text() : verb + step.text());
    if (dryRun && step.content() != null) {
      out.print(step.content().indent(4));
    }
  }
}
