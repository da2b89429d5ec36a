package gpukeeper.usage;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a node measured of one attempt. A figure that was not seen is null.
 *
 * @param seconds the time that they are about
 * @param coverage the share of that time that was sampled
 * @param usage mean busy GPUs
 * @param held mean GPUs held, where one that n jobs share counts as 1/n
 * @param each the usage of each GPU, or empty
 * @param cardMib the size of the card on which the memory peak was
 */
public record Figures(
    double seconds,
    double coverage,
    @Nullable Double usage,
    @Nullable Double held,
    List<@Nullable Double> each,
    @Nullable Double memoryMib,
    @Nullable Double cardMib,
    @Nullable Double joules) {

  private static final double LARGEST = 1e15;

  /** Null for anything that no measurement can be. */
  public static @Nullable Double number(@Nullable String text) {
    if (text == null || text.isEmpty() || !Character.isDigit(text.charAt(text.length() - 1))) {
      return null;
    }
    try {
      double value = Double.parseDouble(text);
      return value >= 0 && value <= LARGEST ? Double.valueOf(value) : null;
    } catch (NumberFormatException notOne) {
      return null;
    }
  }

  /** Reads a list such as {@code 0.75,-}. Empty unless it has a place for each of the GPUs. */
  public static List<@Nullable Double> each(@Nullable String list, double gpus) {
    List<@Nullable Double> each = new ArrayList<>();
    if (list != null && !list.isEmpty()) {
      for (String word : list.split(",", -1)) {
        Double usage = number(word);
        each.add(usage == null || usage > 1 ? null : usage);
      }
    }
    return each.size() == gpus ? each : List.of();
  }
}
