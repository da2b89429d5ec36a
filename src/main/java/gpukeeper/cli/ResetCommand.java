package gpukeeper.cli;

import gpukeeper.api.GpuReport;
import gpukeeper.gpu.GpuRef;
import gpukeeper.health.Health;
import gpukeeper.health.detect.TestRules;
import gpukeeper.installation.Installation;
import gpukeeper.maintenance.Busy;
import gpukeeper.maintenance.CardReset;
import gpukeeper.util.Json;
import java.io.PrintWriter;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;

@Command(
    name = "reset",
    description = {
      "Reset a free GPU, with the NVLink peers that must go with it. Run it as root.",
      "Exits 0 if that worked, 2 if it failed or a fault remains, and 3 if it was not tried."
    })
final class ResetCommand extends MaintenanceCommand {
  /** The output of {@code --json}. */
  private record Answer(
      String gpu,
      boolean reset,
      List<String> group,
      @Nullable String problem,
      List<String> notes,
      List<State> after) {}

  @Override
  int run(Installation installation, PrintWriter out) {
    GpuRef card = find(installation);
    CardReset.Outcome outcome;
    try {
      SchedulerPass fence = new SchedulerPass(installation);
      outcome =
          withProgress(
              card, step -> CardReset.run(installation, card.id(), fence, step, notes::add));
    } catch (Busy e) {
      tell(card, new CardReset.Outcome(List.of(), e.getMessage(), false), List.of(), out);
      return NOT_RUN;
    }
    List<GpuReport> after = now(installation, outcome.group());
    tell(card, outcome, after, out);
    boolean detached = installation.detach().stands();
    boolean sound = !after.isEmpty() && after.stream().allMatch(it -> works(it, detached));
    return outcome.failure() == null && !outcome.inDoubt() && sound ? 0 : FAILED;
  }

  /** Only a test can end a failed test. */
  private static boolean works(GpuReport gpu, boolean detached) {
    return (detached || !gpu.readings().isEmpty())
        && gpu.findings().stream()
            .noneMatch(
                it -> it.health() == Health.FAILED && !it.code().equals(TestRules.FAILED.code()));
  }

  private void tell(
      GpuRef card, CardReset.Outcome outcome, List<GpuReport> after, PrintWriter out) {
    boolean reset = outcome.failure() == null;
    if (json) {
      List<State> states = after.stream().map(MaintenanceCommand::state).toList();
      Json.printWhole(
          new Answer(card.id(), reset, outcome.group(), outcome.failure(), notes, states), out);
      return;
    }
    List<String> peers = outcome.group().stream().skip(1).map(GpuRef::shortId).toList();
    String with = peers.isEmpty() ? "" : ", together with " + String.join(", ", peers);
    String headline = card.title() + (reset ? " was reset" + with + "." : " was not reset.");
    print(out, headline, Stream.ofNullable(outcome.failure()).toList(), after);
  }
}
