package gpukeeper.cli;

import gpukeeper.config.ConfigException;
import gpukeeper.config.Setting;
import gpukeeper.config.Settings;
import gpukeeper.daemon.Schedulers;
import gpukeeper.enforce.Actions;
import gpukeeper.enforce.Actions.Step;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.EnforceSettings;
import gpukeeper.enforce.Enforcer;
import gpukeeper.enforce.OnChange;
import gpukeeper.enforce.driver.DriverFencing;
import gpukeeper.enforce.watch.SchedulerWatch;
import gpukeeper.enforce.watch.Watcher;
import gpukeeper.installation.Installation;
import gpukeeper.scheduler.kubernetes.doctor.KubernetesDoctor;
import gpukeeper.util.Failure;
import gpukeeper.util.Json;
import gpukeeper.util.Text;
import gpukeeper.util.Threads;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "enforce",
    description = {
      "Make the scheduler agree with the verdicts, then test and heal as the settings allow. Run it"
          + " as root.",
      "Exits 0 when the scheduler agrees, and 1 when it could not be made to."
    })
final class EnforceCommand extends Subcommand {

  @Option(
      names = "--scheduler",
      paramLabel = "NAME",
      completionCandidates = Names.class,
      description =
          "One of ${COMPLETION-CANDIDATES}. Default: the setting enforce.scheduler, which is none.")
  @Nullable String scheduler;

  @Option(
      names = "--driver-fence",
      description = "Also drain quarantined cards in the driver, as enforce.driver-fence does.")
  boolean driverFence;

  @Option(
      names = "--fence-only",
      description = "Leave tests and resets to a later run, and so end within seconds.")
  boolean fenceOnly;

  @Option(
      names = "--watch",
      description = "Kubernetes: stay, and run a pass whenever the verdicts or the node change.")
  boolean watch;

  @Option(
      names = "--clean-up",
      description = "Kubernetes: remove every fence and mark of gpukeeper's from this node.")
  boolean cleanUp;

  @Option(names = "--all-nodes", description = "With --clean-up: from the whole cluster.")
  boolean allNodes;

  @Option(names = "--dry-run", description = "Print each change, and make none.")
  boolean dryRun;

  @Option(names = "--json", description = "Print JSON.")
  boolean json;

  private final List<Step> steps = new ArrayList<>();

  /** The output of {@code --json}. */
  private record Outcome(
      String scheduler, boolean dryRun, boolean ok, List<Step> steps, @Nullable String problem) {}

  static final class Names implements Iterable<String> {
    @Override
    public Iterator<String> iterator() {
      return Schedulers.enforceable().iterator();
    }
  }

  EnforceCommand() {
    super(List.of(Setting.DEMO, Setting.NVML_LIBRARY, Setting.KERNEL_LOG, Setting.SYS_ROOT));
  }

  @Override
  boolean survivesMistakes() {
    return true;
  }

  @Override
  int run(Installation installation, PrintWriter out) {
    String name =
        scheduler == null
            ? installation.settings.get(Schedulers.ENFORCED)
            : parsedFlag("--scheduler", scheduler, Schedulers.ENFORCED.parser());
    Actions actions = new Actions(dryRun, step -> tell(step, out));
    if (allNodes && !cleanUp) {
      throw new ConfigException("--all-nodes is only for --clean-up.");
    }
    if (watch) {
      return watch(name, installation);
    }
    if (cleanUp) {
      return cleanUp(name, installation, actions, out);
    }
    // A pod may lack the driver, and its scan would then fail a sound node.
    boolean blind = KubernetesDoctor.inPod() && !installation.daemonRuns();
    return Schedulers.named(name)
        .filter(it -> blind)
        .flatMap(it -> it.watch(installation))
        .map(it -> only(() -> Watcher.passWithoutDaemon(it, installation, actions), name, out))
        .orElseGet(() -> once(name, installation, actions, out));
  }

  private int watch(String name, Installation installation) {
    if (json || cleanUp) {
      throw new ConfigException(
          "--watch never ends, so it cannot go with " + (json ? "--json." : "--clean-up."));
    }
    SchedulerWatch scheduler =
        Schedulers.named(name)
            .flatMap(it -> it.watch(installation))
            .orElseThrow(
                () ->
                    onlyKubernetes(
                        "--watch", "Elsewhere gpukeeper-enforce.service runs the passes."));
    Watcher watcher =
        new Watcher(
            installation.settings,
            scheduler,
            (now, actions) -> Schedulers.healer(name, now, actions),
            new Watcher.Flags(dryRun, fenceOnly, driverFence),
            Watcher.Pace.USUAL);
    Runtime.getRuntime().addShutdownHook(Threads.unstarted("signal", watcher::leave));
    watcher.run();
    return 0;
  }

  private int cleanUp(String name, Installation installation, Actions actions, PrintWriter out) {
    Runnable work =
        Schedulers.named(name)
            .flatMap(it -> it.cleanUp(installation, actions, allNodes))
            .orElseThrow(
                () -> onlyKubernetes("--clean-up", "Elsewhere, removing the package does that."));
    return only(work, name, out);
  }

  private int only(Runnable work, String name, PrintWriter out) {
    try {
      work.run();
      return end(name, null, out);
    } catch (EnforceException e) {
      warn(String.valueOf(e.getMessage()));
      return end(name, e.getMessage(), out);
    }
  }

  private static ConfigException onlyKubernetes(String flag, String elsewhere) {
    return new ConfigException(flag + " needs --scheduler kubernetes. " + elsewhere);
  }

  private int once(String name, Installation installation, Actions actions, PrintWriter out) {
    Settings settings = installation.settings;
    Enforcer enforcer = new Enforcer(installation, actions);
    List<Runnable> passes = new ArrayList<>();
    // The driver's fence comes first, since it renumbers the cards.
    if (driverFence || settings.get(EnforceSettings.DRIVER_FENCE)) {
      passes.add(() -> new DriverFencing(installation).enforce(actions, driverFence));
    }
    String problem = null;
    try {
      boolean gateAlone =
          settings.get(Setting.TEST_GATE)
              && Schedulers.named(settings.get(Schedulers.ENFORCED)).isEmpty();
      if (Schedulers.named(name).isPresent() || gateAlone) {
        // Made within its pass, as a spoilt setting must not keep the driver's fence from going up.
        passes.add(() -> enforcer.pass(Schedulers.healer(name, installation, actions)));
      }
      try {
        if (!passes.isEmpty()) {
          enforcer.run(passes);
        }
      } finally {
        OnChange.tell(installation, actions);
      }
      if (fenceOnly) {
        enforcer.leaveHealing();
      } else if (enforcer.hasTasks()) {
        try {
          enforcer.heal();
        } finally {
          if (!dryRun) {
            OnChange.tell(installation, actions);
          }
        }
      }
      boolean chosen = scheduler != null || settings.given(Schedulers.ENFORCED).isPresent();
      if (!chosen && !settings.mistakes().isEmpty()) {
        throw new EnforceException(
            "No scheduler was acted on: the mistake in the configuration may hide"
                + " enforce.scheduler.",
            "Correct it, or pass --scheduler.");
      }
      if (passes.isEmpty()) {
        actions.note(
            "No scheduler is enabled, so nothing was done. Set enforce.scheduler, or pass"
                + " --scheduler.");
      }
    } catch (EnforceException e) {
      problem = String.valueOf(e.getMessage());
      warn(problem);
    }
    return end(name, problem, out);
  }

  @Override
  int lacking(ConfigException setting, PrintWriter out) {
    String problem = "The scheduler was not made to agree. " + setting.getMessage();
    warn(problem);
    return end(scheduler == null ? "none" : scheduler, problem, out);
  }

  private int end(String name, @Nullable String problem, PrintWriter out) {
    if (json) {
      out.println(Json.whole(new Outcome(name, dryRun, problem == null, steps, problem)));
    }
    return problem == null ? 0 : Failure.GENERAL;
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
