package gpukeeper.cli;

import gpukeeper.api.GpuReport;
import gpukeeper.gpu.GpuRef;
import gpukeeper.health.TestResult;
import gpukeeper.health.TestResult.Outcome;
import gpukeeper.installation.Installation;
import gpukeeper.maintenance.Busy;
import gpukeeper.maintenance.CardTest;
import gpukeeper.maintenance.MaintenanceSettings;
import gpukeeper.maintenance.Speeds;
import gpukeeper.util.Failure;
import gpukeeper.util.Json;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "test",
    description = {
      "Test a free GPU's memory, arithmetic and links, and keep jobs off it meanwhile.",
      "Exits 0 if it passed, 2 if it failed, and 3 if the test could not be run."
    })
final class TestCommand extends MaintenanceCommand {
  @Option(
      names = "--duration",
      paramLabel = "TIME",
      description = "How long to test. Default: the setting test.duration, which is 1m.")
  @Nullable String duration;

  /** The output of {@code --json}. */
  private record Answer(
      String gpu,
      Outcome outcome,
      boolean builtIn,
      double seconds,
      @Nullable Long memoryBytes,
      Map<String, Double> speeds,
      List<String> problems,
      List<String> notes,
      List<State> after) {}

  @Override
  int run(Installation installation, PrintWriter out) {
    Duration length =
        duration == null
            ? installation.settings.get(MaintenanceSettings.TEST_DURATION)
            : parsedFlag("--duration", duration, MaintenanceSettings.TEST_DURATION.parser());
    GpuRef card = find(installation);
    CardTest.Verdict verdict;
    List<GpuReport> after = List.of();
    try {
      SchedulerPass fence = new SchedulerPass(installation);
      verdict =
          withProgress(
              card, step -> CardTest.run(installation, card.id(), length, fence, step, notes::add));
      after = now(installation, List.of(card.id()));
    } catch (Busy | Failure e) {
      boolean builtIn = installation.settings.given(MaintenanceSettings.TEST_COMMAND).isEmpty();
      verdict =
          new CardTest.Verdict(
              new TestResult(Outcome.NOT_RUN, builtIn, 0, null, Map.of()),
              List.of(String.valueOf(e.getMessage())));
    }
    TestResult result = verdict.result();
    if (json) {
      Json.printWhole(
          new Answer(
              card.id(),
              result.outcome(),
              result.builtIn(),
              result.seconds(),
              result.memoryBytes(),
              result.speeds(),
              verdict.problems(),
              notes,
              after.stream().map(MaintenanceCommand::state).toList()),
          out);
    } else {
      print(out, card.title() + headline(result), details(verdict), after);
    }
    return switch (result.outcome()) {
      case PASSED -> 0;
      case FAILED -> FAILED;
      case NOT_RUN -> NOT_RUN;
    };
  }

  private static String headline(TestResult result) {
    return switch (result.outcome()) {
      case PASSED -> " passed its test in " + Math.round(result.seconds()) + " s.";
      case FAILED -> " FAILED its test.";
      case NOT_RUN -> " was not tested.";
    };
  }

  private static List<String> details(CardTest.Verdict verdict) {
    List<String> lines = new ArrayList<>(verdict.problems());
    Long bytes = verdict.result().memoryBytes();
    if (bytes != null) {
      lines.add(
          String.format(Locale.ROOT, "Memory checked: %.1f GiB.", bytes / (double) (1 << 30)));
    }
    if (!verdict.result().speeds().isEmpty()) {
      lines.add("Speeds: " + Speeds.words(verdict.result().speeds()) + ".");
    }
    return lines;
  }
}
