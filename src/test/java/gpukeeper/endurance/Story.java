package gpukeeper.endurance;

import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** What the rounds did: in totals for the result, and step by step for a failure. */
final class Story {
  private static final int STEPS_TOLD = 40;

  private final Map<String, Integer> totals = new TreeMap<>();
  private final Set<String> functions = new HashSet<>();
  private final List<String> steps = new ArrayList<>();

  void count(String kind, String detail) {
    totals.merge(kind, 1, Integer::sum);
    note(kind + ": " + detail);
  }

  void crashedIn(String function) {
    if (functions.add(function)) {
      count("different functions that crashed", function);
    }
  }

  void note(String step) {
    steps.add(Instant.now() + " " + step);
  }

  String totals() {
    return totals.toString();
  }

  String lastSteps() {
    return String.join("\n", steps.subList(Math.max(0, steps.size() - STEPS_TOLD), steps.size()));
  }
}
