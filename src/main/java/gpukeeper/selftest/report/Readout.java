package gpukeeper.selftest.report;

import gpukeeper.gpu.Extra;
import gpukeeper.gpu.NvLink;
import gpukeeper.selftest.report.child.GpuView;
import gpukeeper.selftest.report.child.NvmlChild;
import gpukeeper.selftest.report.smi.Comparison;
import gpukeeper.selftest.report.smi.Comparison.Outcome;
import gpukeeper.selftest.report.smi.Comparison.Row;
import gpukeeper.selftest.report.smi.ExtraCounterparts;
import gpukeeper.selftest.report.smi.NvidiaSmi;
import gpukeeper.selftest.report.smi.SmiOutput;
import gpukeeper.util.Program;
import gpukeeper.util.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** The phases that list the cards, and hold their readings against nvidia-smi. */
final class Readout {
  /** A figure that moves may differ by chance. A wrong one differs every time. */
  private static final int ATTEMPTS = 3;

  /** NVML wants more than a tenth of a second between two profiling samples. */
  private static final Duration PROFILING_PERIOD = Duration.ofMillis(200);

  private final Probe probe;
  private final Output output;
  private final Lengths lengths;
  private final Set<String> told = new HashSet<>();
  private String driverVersion = "unknown";

  Readout(Probe probe, Output output, Lengths lengths) {
    this.probe = probe;
    this.output = output;
    this.lengths = lengths;
  }

  String listCards(Section section, Deadline deadline) throws IOException, InterruptedException {
    NvmlChild.Driver driver = probe.findCards(deadline);
    driverVersion = driver.version();
    List<GpuView> cards = probe.readAll(section, deadline);
    List<List<String>> rows = new ArrayList<>();
    rows.add(List.of("GPU", "Name", "PCI address", "Readings", "NVLinks up", "MIG instances"));
    for (GpuView card : cards) {
      rows.add(
          List.of(
              String.valueOf(card.index()),
              Objects.toString(card.identity().name(), ""),
              Objects.toString(card.identity().address(), ""),
              String.valueOf(card.readings().size()),
              String.valueOf(card.links().stream().filter(NvLink::up).count()),
              String.valueOf(card.instances().size())));
    }
    section.table(rows);
    String headline =
        "Driver %s lists %d, of which gpukeeper read %d."
            .formatted(driverVersion, driver.gpus(), cards.size());
    if (cards.isEmpty()) {
      throw NotDone.failed(headline);
    }
    return headline;
  }

  String compare(Section section, Deadline deadline) throws IOException, InterruptedException {
    Path program =
        Program.onPath("nvidia-smi")
            .orElseThrow(() -> NotDone.failed("nvidia-smi is not on PATH."));
    Duration patience = lengths.patience().multipliedBy(2);
    NvidiaSmi smi =
        new NvidiaSmi(
            program,
            () -> deadline.atMost(patience),
            text -> output.append(Output.SMI, "# " + section.title + "\n" + text));
    Map<String, Row> rows = new LinkedHashMap<>();
    Set<String> unseen = new TreeSet<>();
    List<Extra> extras = ExtraCounterparts.extras();
    try {
      // Profiling figures are means since the last read, which may lie before the load.
      probe.readAll(section, deadline);
      deadline.sleep(PROFILING_PERIOD);
      List<GpuView> before = probe.readAll(extras, section, deadline);
      for (int attempt = 1; attempt <= ATTEMPTS; attempt++) {
        Deadline begun = Deadline.after(Duration.ZERO);
        SmiOutput printed = smi.read();
        // Even after a slow nvidia-smi, so that what it did print is not lost.
        List<GpuView> after = deadline.passed() ? before : probe.readAll(extras, section, deadline);
        unseen = new TreeSet<>(printed.uuids());
        for (GpuView card : after) {
          unseen.remove(Objects.toString(card.identity().uuid(), ""));
          GpuView earlier =
              before.stream().filter(view -> view.index() == card.index()).findAny().orElse(card);
          for (Row row : Comparison.of(driverVersion, earlier, printed, card)) {
            rows.merge(row.gpu() + " " + row.subject(), row, Readout::better);
          }
        }
        if (printed.uuids().isEmpty()) {
          throw NotDone.failed("nvidia-smi shows no GPU.");
        }
        before = after;
        boolean noTime = deadline.left().toNanos() < 2 * (System.nanoTime() - begun.nanos());
        if (noTime || rows.values().stream().noneMatch(row -> row.outcome().disagrees())) {
          break;
        }
      }
    } finally {
      smi.failures().stream().filter(told::add).forEach(section::say);
    }
    if (!unseen.isEmpty()) {
      section.warn(
          "nvidia-smi shows cards that gpukeeper did not read: " + String.join(", ", unseen));
    }
    probe.requireCards();
    return describe(rows.values(), section);
  }

  /** Only an agreement ends a disagreement. A figure that has gone missing does not. */
  private static Row better(Row earlier, Row later) {
    boolean agrees = later.outcome() == Outcome.SAME || later.outcome() == Outcome.BOTH_ZERO;
    return earlier.outcome().disagrees() && agrees ? later : earlier;
  }

  private String describe(Collection<Row> rows, Section section) {
    List<List<String>> all = new ArrayList<>();
    all.add(List.of("GPU", "Figure", "Outcome", "gpukeeper", "nvidia-smi", "From"));
    rows.forEach(row -> all.add(cells(String.valueOf(row.gpu()), row)));
    section.detailTable(all);

    Map<String, List<Row>> alike =
        rows.stream()
            .filter(row -> row.outcome().disagrees())
            .collect(
                Collectors.groupingBy(
                    row -> row.subject() + row.outcome(), LinkedHashMap::new, Collectors.toList()));
    List<List<String>> disagreements = new ArrayList<>(all.subList(0, 1));
    for (List<Row> group : alike.values()) {
      String gpus =
          group.stream().map(row -> String.valueOf(row.gpu())).collect(Collectors.joining(","));
      disagreements.add(cells(gpus, group.get(0)));
    }
    if (!alike.isEmpty()) {
      section.warn("These disagree. The values are those of the first GPU named.");
      section.table(disagreements);
    }
    for (Outcome outcome : List.of(Outcome.NOT_PRINTED, Outcome.UNMAPPED)) {
      String subjects =
          rows.stream()
              .filter(row -> row.outcome() == outcome)
              .map(Row::subject)
              .distinct()
              .collect(Collectors.joining(", "));
      if (!subjects.isEmpty() && told.add(subjects)) {
        section.say("These " + outcome.phrase + ": " + subjects + ".");
      }
    }
    Map<Outcome, Long> counts =
        rows.stream()
            .collect(Collectors.groupingBy(Row::outcome, TreeMap::new, Collectors.counting()));
    section.say(
        counts.entrySet().stream()
            .map(count -> count.getValue() + " " + count.getKey().phrase)
            .collect(
                Collectors.joining(", ", "Of all figures, ", ". See " + Output.DETAILS + ".")));
    long agree = counts.getOrDefault(Outcome.SAME, 0L) + counts.getOrDefault(Outcome.BOTH_ZERO, 0L);
    long disagree = alike.values().stream().mapToLong(List::size).sum();
    return "Of " + (agree + disagree) + " figures that were compared, " + disagree + " disagree.";
  }

  private static List<String> cells(String gpus, Row row) {
    return List.of(
        gpus, row.subject(), Text.word(row.outcome()), row.ours(), row.theirs(), row.source());
  }
}
