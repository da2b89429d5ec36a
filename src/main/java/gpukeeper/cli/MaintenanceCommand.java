package gpukeeper.cli;

import gpukeeper.api.GpuReport;
import gpukeeper.gpu.GpuRef;
import gpukeeper.health.Health;
import gpukeeper.installation.Installation;
import gpukeeper.installation.LedgerClient;
import gpukeeper.installation.OneShotScan;
import gpukeeper.util.Failure;
import gpukeeper.util.Table;
import gpukeeper.util.Text;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import picocli.CommandLine.Option;

/** What {@code test} and {@code reset} share. */
abstract class MaintenanceCommand extends GpuCommand {
  static final int FAILED = 2;
  static final int NOT_RUN = 3;

  @Option(names = "--json", description = "Print JSON.")
  boolean json;

  final List<String> notes = new ArrayList<>();

  private volatile String step = "looking at the card";

  /** How a card is afterwards. The names of the components are part of the JSON output. */
  record State(String id, Health health, boolean fenced, List<String> reasons) {}

  GpuRef find(Installation installation) {
    return new LedgerClient(installation, this::warn).find(gpu);
  }

  /** The work is given what to tell its steps to. */
  <T> T withProgress(GpuRef card, Function<Consumer<String>, T> work) {
    return Progress.onATerminal(
        () -> card.title() + ": " + step, () -> work.apply(now -> step = now));
  }

  List<GpuReport> now(Installation installation, List<String> cards) {
    try {
      return OneShotScan.unlessDaemonRuns(installation, false, true).gpus().stream()
          .filter(gpu -> cards.contains(gpu.id()))
          .toList();
    } catch (Failure e) {
      notes.add(String.valueOf(e.getMessage()));
      return List.of();
    }
  }

  static State state(GpuReport gpu) {
    return new State(gpu.id(), gpu.health(), gpu.fenced(), gpu.reasons());
  }

  void print(PrintWriter out, String headline, List<String> details, List<GpuReport> cards) {
    Table.printLine(out, "", headline);
    details.forEach(line -> Table.printLine(out, "  ", line));
    notes.forEach(line -> Table.printLine(out, "  ", line));
    for (GpuReport card : cards) {
      String state =
          card.fenced() ? " stays fenced." : " is " + Text.word(card.health()) + " and not fenced.";
      Table.printLine(out, "", card.title() + state);
      card.reasons().forEach(line -> Table.printLine(out, "  ", line));
    }
  }
}
