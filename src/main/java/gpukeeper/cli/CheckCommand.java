package gpukeeper.cli;

import gpukeeper.api.DaemonClient;
import gpukeeper.api.Report;
import gpukeeper.config.ConfigException;
import gpukeeper.health.Health;
import gpukeeper.installation.Installation;
import gpukeeper.util.Failure;
import gpukeeper.util.Json;
import gpukeeper.util.Table;
import java.io.PrintWriter;
import java.util.List;
import java.util.Objects;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "check",
    description =
        "Print one line, and exit 0 healthy, 1 degraded, 2 failed, 3 unknown or no daemon.")
final class CheckCommand extends Subcommand {
  private record Answer(Health health, int exitStatus, String summary, List<String> reasons) {}

  @Option(names = "--json", description = "Print JSON.")
  boolean json;

  @Option(
      names = "--node-problem-detector",
      description = "Exit as its plugins must: 0 healthy or degraded, 1 failed, 3 unknown.")
  boolean forDetector;

  @Override
  boolean survivesMistakes() {
    return true;
  }

  @Override
  int run(Installation installation, PrintWriter out) {
    return print(ask(installation), out);
  }

  @Override
  int lacking(ConfigException setting, PrintWriter out) {
    return print(unknown(setting, Failure.NO_DAEMON), out);
  }

  private int print(Answer answer, PrintWriter out) {
    if (json) {
      out.println(Json.whole(answer));
    } else if (forDetector) {
      // It keeps 80 bytes, so the reason comes first.
      Table.printLine(out, "", answer.reasons().stream().findFirst().orElse(answer.summary()));
    } else {
      // Nagios takes what follows a bar for performance data.
      Table.printLine(out, "", answer.health() + ": " + answer.summary().replace('|', '/'));
    }
    return answer.exitStatus();
  }

  private Answer ask(Installation installation) {
    try {
      Report node = new DaemonClient(installation.runFolder).report();
      return new Answer(
          node.health(), exitStatus(node.health()), StatusView.summary(node), node.reasons());
    } catch (Failure noDaemon) {
      return unknown(noDaemon, noDaemon.status);
    }
  }

  private int exitStatus(Health health) {
    if (!forDetector || health == Health.UNKNOWN) {
      return StatusView.exitStatus(health);
    }
    return health.works() ? 0 : 1;
  }

  private static Answer unknown(RuntimeException cause, int exitStatus) {
    String why = Objects.requireNonNull(cause.getMessage());
    return new Answer(Health.UNKNOWN, exitStatus, why, List.of(why));
  }
}
