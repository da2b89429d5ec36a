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
    String why = Objects.requireNonNull(setting.getMessage());
    return print(new Answer(Health.UNKNOWN, Failure.NO_DAEMON, why, List.of(why)), out);
  }

  private int print(Answer answer, PrintWriter out) {
    if (json) {
      out.println(Json.whole(answer));
    } else {
      // Nagios takes what follows a bar for performance data.
      Table.printLine(out, "", answer.health() + ": " + answer.summary().replace('|', '/'));
    }
    return answer.exitStatus();
  }

  private static Answer ask(Installation installation) {
    try {
      Report node = new DaemonClient(installation.runFolder).report();
      return new Answer(
          node.health(),
          StatusView.exitStatus(node.health()),
          StatusView.summary(node),
          node.reasons());
    } catch (Failure noDaemon) {
      String why = Objects.requireNonNull(noDaemon.getMessage());
      return new Answer(Health.UNKNOWN, noDaemon.status, why, List.of(why));
    }
  }
}
