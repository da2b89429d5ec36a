package gpukeeper.selftest.report;

import gpukeeper.selftest.report.child.CallStats;
import gpukeeper.selftest.report.child.GpuView;
import gpukeeper.selftest.report.child.Nobody;
import gpukeeper.selftest.report.child.NvmlChild;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The phases that time each NVML call, and make each again as an ordinary user. */
final class CallTimes {
  /** As in the daemon, a call finds the processor's caches cold. */
  private static final Duration BETWEEN_ROUNDS = Duration.ofMillis(100);

  private static final int SLOWEST_SHOWN = 5;

  /** The calls of one new process, and the cards as it last read them. */
  record Rounds(NvmlChild.Calls calls, List<GpuView> cards) {}

  private final Probe probe;
  private final Lengths lengths;
  private @Nullable Rounds latest;

  CallTimes(Probe probe, Lengths lengths) {
    this.probe = probe;
    this.lengths = lengths;
  }

  String time(Section section, Deadline deadline) throws IOException, InterruptedException {
    boolean first = latest == null;
    Rounds rounds = rounds(false, section, deadline);
    latest = rounds;
    NvmlChild.Calls calls = rounds.calls();
    List<Map.Entry<String, CallStats>> all = List.copyOf(calls.calls().entrySet());
    section.detailTable(table("Call", all));
    section.say(
        "The time in NVML of one visit to one card, and the slowest of the repeated calls:");
    List<Map.Entry<String, CallStats>> shown = new ArrayList<>(calls.visits().entrySet());
    all.stream()
        .filter(call -> call.getValue().count() > Math.max(1, rounds.cards().size()))
        .sorted(Comparator.comparingDouble(call -> -call.getValue().meanNanos()))
        .limit(SLOWEST_SHOWN)
        .forEach(shown::add);
    section.table(table("Tier or call", shown));
    List<Map.Entry<String, CallStats>> failing =
        all.stream().filter(call -> !call.getValue().errors().isEmpty()).toList();
    if (!failing.isEmpty()) {
      section.warn("These gave errors:");
      section.table(table("Call", failing));
    }
    if (first && !calls.missing().isEmpty()) {
      section.say("This library lacks " + String.join(", ", calls.missing()) + ".");
    }
    section.detail(
        "Not called, since they change a setting, end the session or do not apply: "
            + String.join(", ", calls.uncalled())
            + ".");
    CallStats fast = calls.visits().get("fast");
    return "%d calls, of which %d gave errors.%s"
        .formatted(
            all.size(),
            failing.size(),
            fast == null
                ? ""
                : " A fast sample takes " + Section.time(fast.meanNanos() / 1e9) + ".");
  }

  String asNobody(Section section, Deadline deadline) throws IOException, InterruptedException {
    probe.requireCards();
    if (!Nobody.isRoot()) {
      throw NotDone.skipped(
          "All of this run is an ordinary user's. Only root can compare the two.");
    }
    Rounds root = latest == null ? rounds(false, section, deadline) : latest;
    return compare(root, rounds(true, section, deadline), section);
  }

  static String compare(Rounds root, Rounds nobody, Section section) {
    Map<String, String> asRoot = answers(root);
    Map<String, String> asNobody = answers(nobody);
    Set<String> subjects = new TreeSet<>(asRoot.keySet());
    subjects.addAll(asNobody.keySet());
    List<List<String>> all = new ArrayList<>(List.of(List.of("Call", "As root", "As nobody")));
    List<List<String>> different = new ArrayList<>(all);
    for (String subject : subjects) {
      List<String> row =
          List.of(subject, asRoot.getOrDefault(subject, ""), asNobody.getOrDefault(subject, ""));
      all.add(row);
      if (!row.get(1).equals(row.get(2))) {
        different.add(row);
      }
    }
    section.detailTable(all);
    if (different.size() > 1) {
      section.warn("These answer the two differently:");
      section.table(different);
    }
    Set<String> lost = shown(root);
    lost.removeAll(shown(nobody));
    if (!lost.isEmpty()) {
      section.warn("Only root gets " + String.join(", ", lost) + ".");
    }
    return "Of %d calls, %d answer differently, and %d figures are lost."
        .formatted(subjects.size(), different.size() - 1, lost.size());
  }

  private Rounds rounds(boolean asNobody, Section section, Deadline deadline)
      throws IOException, InterruptedException {
    probe.requireCards();
    try (Probe fresh = probe.another(asNobody)) {
      List<GpuView> cards = fresh.readAll(section, deadline);
      Deadline end =
          Deadline.after(deadline.atMost(lengths.rounds()).multipliedBy(9).dividedBy(10));
      do {
        deadline.sleep(BETWEEN_ROUNDS);
        cards = fresh.readAll(section, deadline);
      } while (!end.passed());
      // Taken now too, since a crash in one of the other calls starts the count afresh.
      NvmlChild.Calls before = fresh.calls(deadline);
      fresh.tryOtherCalls(section, deadline);
      NvmlChild.Calls after = fresh.calls(deadline);
      return new Rounds(after.visits().isEmpty() ? before : after, cards);
    }
  }

  private static Map<String, String> answers(Rounds rounds) {
    Map<String, String> answers = new TreeMap<>();
    for (Map.Entry<String, CallStats> call : rounds.calls().calls().entrySet()) {
      answers.put(call.getKey(), String.join(" ", new TreeSet<>(call.getValue().codes().keySet())));
    }
    return answers;
  }

  /** What the cards show: a call can also succeed and say less. */
  private static Set<String> shown(Rounds rounds) {
    Set<String> figures = new TreeSet<>();
    for (GpuView card : rounds.cards()) {
      figures.addAll(card.readings().keySet());
      List<Long> pids = card.pids();
      Map.of(
              "the serial",
              card.identity().serial() != null,
              "the NVLinks",
              !card.links().isEmpty(),
              "the MIG instances",
              !card.instances().isEmpty(),
              "the processes",
              pids != null && !pids.isEmpty(),
              "the processes' memory",
              card.processBytes() != null)
          .entrySet()
          .stream()
          .filter(Map.Entry::getValue)
          .forEach(figure -> figures.add(figure.getKey()));
    }
    return figures;
  }

  private static List<List<String>> table(String what, List<Map.Entry<String, CallStats>> calls) {
    List<List<String>> rows = new ArrayList<>();
    rows.add(List.of(what, "Count", "Mean", "Worst", "First", "Answers"));
    for (Map.Entry<String, CallStats> call : calls) {
      CallStats stats = call.getValue();
      rows.add(
          List.of(
              call.getKey(),
              String.valueOf(stats.count()),
              Section.time(stats.meanNanos() / 1e9),
              Section.time(stats.worstNanos() / 1e9),
              Section.time(stats.firstNanos() / 1e9),
              new TreeMap<>(stats.codes())
                  .entrySet().stream()
                      .map(code -> code.getValue() + " " + code.getKey())
                      .collect(Collectors.joining(", "))));
    }
    return rows;
  }
}
