package gpukeeper.scheduler.slurm.history;

import gpukeeper.usage.Figures;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What one node wrote of one run, in format 1 or 2. Words that it does not know are passed over.
 */
record Entry(Map<String, String> words) {
  private static final String OPENING = "gpukeeper[";

  /** The entries in a comment, whatever else stands around them. */
  static List<Entry> allIn(String comment) {
    List<Entry> entries = new ArrayList<>();
    for (int at = comment.indexOf(OPENING); at >= 0; ) {
      int from = at + OPENING.length();
      int to = comment.indexOf(']', from);
      at = comment.indexOf(OPENING, from);
      if (to >= 0 && (at < 0 || to < at)) {
        Map<String, String> words = new HashMap<>();
        for (String word : comment.substring(from, to).split(" ", -1)) {
          int sign = word.indexOf('=');
          if (sign > 0) {
            words.put(word.substring(0, sign), word.substring(sign + 1));
          }
        }
        entries.add(new Entry(words));
      }
    }
    return entries;
  }

  String node() {
    return words.getOrDefault("node", "");
  }

  /** -1 if it names none. */
  long run() {
    return (long) number("run", -1);
  }

  double gpus() {
    return number("gpus", 0);
  }

  double coverage() {
    Double seen = Figures.number(words.getOrDefault("seen", "").replace("%", ""));
    return seen == null ? 0 : Math.min(1, seen / 100);
  }

  /**
   * Format 1 has neither its own seconds nor the share of a shared GPU. Of a run that was not seen,
   * the card's counter may still have given the energy.
   */
  @Nullable Figures figures(double schedulersSeconds) {
    boolean seen = coverage() > 0;
    if (gpus() == 0 || (!seen && number("energy_j") == null)) {
      return null;
    }
    Double held = seen ? number("held") : null;
    boolean hasLoad = seen && (held != null || !words.containsKey("shared"));
    return new Figures(
        number("seconds", schedulersSeconds),
        coverage(),
        hasLoad ? number("usage") : null,
        held,
        seen ? Figures.each(words.get("each"), gpus()) : List.of(),
        number("memory_mb"),
        number("card_mb"),
        number("energy_j"));
  }

  int faults() {
    return (int) number("faults", 0);
  }

  List<String> failed() {
    String list = words.get("failed");
    return list == null ? List.of() : List.of(list.split(",", -1));
  }

  private @Nullable Double number(String word) {
    return Figures.number(words.get(word));
  }

  private double number(String word, double otherwise) {
    Double value = number(word);
    return value == null ? otherwise : value;
  }
}
