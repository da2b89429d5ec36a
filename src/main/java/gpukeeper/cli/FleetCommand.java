package gpukeeper.cli;

import gpukeeper.config.ConfigException;
import gpukeeper.config.Setting;
import gpukeeper.config.Settings;
import gpukeeper.daemon.Schedulers;
import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.brake.Fleet;
import gpukeeper.enforce.brake.Fleet.Claim;
import gpukeeper.installation.Installation;
import gpukeeper.scheduler.kubernetes.KubernetesSettings;
import gpukeeper.scheduler.kubernetes.PodJobs;
import gpukeeper.scheduler.kubernetes.cluster.Cluster;
import gpukeeper.scheduler.kubernetes.fleet.KubernetesFleet;
import gpukeeper.util.Failure;
import gpukeeper.util.Json;
import gpukeeper.util.Table;
import gpukeeper.util.Text;
import gpukeeper.util.Threads;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "fleet",
    description =
        "On a login node or access point, or with kubectl's access, show the cluster's brake, or"
            + " pause and resume all resets, reboots and evictions.")
final class FleetCommand extends Subcommand {
  private static final int LONGEST_REASON = 200;
  private static final int MOST_NAMED = 20;
  private static final Duration READ_BACK = Duration.ofSeconds(10);

  enum Change {
    PAUSE,
    RESUME
  }

  @Parameters(
      arity = "0..1",
      paramLabel = "pause|resume",
      description = "Stop or allow every reset, reboot and eviction that has not begun.")
  @Nullable Change change;

  @Option(names = "--reason", paramLabel = "TEXT", description = "Why it is paused.")
  @Nullable String reason;

  @Option(
      names = {"-n", "--namespace"},
      paramLabel = "NAME",
      description = "For Kubernetes: enforce's namespace. Default: the one that the nodes name.")
  @Nullable String namespace;

  @Option(names = "--json", description = "Print JSON.")
  boolean json;

  @Mixin SchedulerHere scheduler = new SchedulerHere();

  /** The output of {@code --json}. */
  private record Outcome(int version, String scheduler, int gpuNodes, BrakeState brake) {}

  private record BrakeState(
      boolean paused,
      @Nullable String pauseReason,
      int turnLimit,
      List<String> turns,
      int ruleFenceLimit,
      List<String> fencedByRule) {}

  /** It needs no setting, so a node's configuration that is closed or wrong does not stop it. */
  @Override
  public Integer call() {
    try {
      return run(installation(Map.of()), Main.OUT);
    } catch (EnforceException e) {
      throw new Failure(String.valueOf(e.getMessage()));
    }
  }

  private Installation installation(Map<Setting<?>, String> more) {
    Map<Setting<?>, String> given = new HashMap<>(more);
    // The folder is never opened, but a mistake must not leave it unknown.
    given.put(Setting.RUN_DIR, "/run/gpukeeper");
    return new Installation(Settings.despiteMistakes(Schedulers.SETTINGS, config, given, Map.of()));
  }

  /** It says which cluster it is about, since kubectl's context is easy to forget. */
  private Installation inNamespace(PrintWriter out) {
    Setting<String> setting = KubernetesSettings.NAMESPACE;
    Cluster cluster = new Cluster(installation(Map.of(setting, setting.standard())).settings);
    String chosen =
        namespace == null
            ? KubernetesFleet.namespaceInUse(cluster)
            : parsedFlag("--namespace", namespace, setting.parser());
    if (!json) {
      Table.printLine(out, "", "Cluster: " + cluster.server() + ", namespace " + chosen);
    }
    return installation(Map.of(setting, chosen));
  }

  @Override
  int run(Installation installation, PrintWriter out) {
    if (reason != null && change != Change.PAUSE) {
      throw new ConfigException("--reason goes with `fleet pause`.");
    }
    boolean kubernetes = scheduler.isKubernetes(namespace != null);
    String name =
        kubernetes
            ? PodJobs.SCHEDULER
            : scheduler.find(" For Kubernetes, add --scheduler kubernetes.").getKey();
    if (namespace != null && !kubernetes) {
      throw new ConfigException("--namespace is only for Kubernetes.");
    }
    Installation here = kubernetes ? inNamespace(out) : installation;
    Fleet fleet =
        Schedulers.named(name)
            .flatMap(it -> it.fleet(here, new Actions(false, step -> {})))
            .orElseThrow(() -> new Failure("There is no brake under " + name + "."));
    Fleet.View view = change == null ? fleet.look() : make(fleet, change == Change.PAUSE);
    BrakeState brake =
        new BrakeState(
            view.pause() != null,
            view.pause() == null ? null : Text.oneLine(view.pause(), 2 * LONGEST_REASON),
            view.limit(Claim.TURN),
            view.nodesWith(Claim.TURN).stream().sorted().toList(),
            view.limit(Claim.RULE_FENCE),
            view.nodesWith(Claim.RULE_FENCE).stream().sorted().toList());
    if (json) {
      out.println(Json.whole(new Outcome(1, name, view.gpuNodes(), brake)));
    } else {
      print(view.gpuNodes(), brake, out);
    }
    return 0;
  }

  private Fleet.View make(Fleet fleet, boolean pause) {
    if (pause) {
      String why = Text.oneLine(Objects.requireNonNullElse(reason, ""), LONGEST_REASON);
      String by = Text.oneLine(Installation.operator(), 64);
      fleet.pause(why.isEmpty() ? "by " + by : why + " (by " + by + ")");
    } else {
      fleet.resume();
    }
    Duration step = Duration.ofMillis(500);
    if (!Threads.await(() -> (fleet.look().pause() != null) == pause, step, READ_BACK)) {
      throw new Failure(
          "The scheduler took the change, but after %s the fleet is %s paused. Run this again."
              .formatted(Text.span(READ_BACK), pause ? "not" : "still"));
    }
    return fleet.look();
  }

  private static void print(int gpuNodes, BrakeState brake, PrintWriter out) {
    Table.printLine(out, "", "GPU nodes: " + gpuNodes);
    Table.printLine(
        out, "", "Turns to reset, reboot or evict: " + share(brake.turns(), brake.turnLimit()));
    Table.printLine(
        out, "", "Nodes fenced by rule: " + share(brake.fencedByRule(), brake.ruleFenceLimit()));
    if (brake.fencedByRule().size() >= brake.ruleFenceLimit()) {
      Table.printLine(out, "", "No other node gets a fence by rule until there is room.");
    }
    Table.printLine(
        out,
        "",
        brake.paused()
            ? "Paused: " + brake.pauseReason() + ". End it with `gpukeeper fleet resume`."
            : "Not paused.");
  }

  private static String share(List<String> nodes, int limit) {
    String count = nodes.size() + " of at most " + limit;
    int more = nodes.size() - MOST_NAMED;
    String named = String.join(", ", nodes.subList(0, Math.min(nodes.size(), MOST_NAMED)));
    return nodes.isEmpty()
        ? count
        : count + " (" + named + (more > 0 ? " and " + more + " more" : "") + ")";
  }
}
