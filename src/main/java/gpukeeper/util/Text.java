package gpukeeper.util;

import java.time.Duration;
import java.util.List;
import java.util.Locale;

/** How things are spelled for people. */
public final class Text {
  private Text() {}

  /** Makes text from a driver, a job or a user safe for one line of a log or a terminal. */
  public static String oneLine(String text, int limit) {
    StringBuilder line = new StringBuilder();
    text.codePoints().limit(limit).forEach(c -> line.appendCodePoint(isPrintable(c) ? c : ' '));
    return line.toString().strip();
  }

  /** {@code POWER_CYCLE} is {@code power-cycle}. */
  public static String word(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  /** In the largest unit of which it has at least two, rounded down. */
  public static String span(Duration time) {
    if (time.toDays() >= 2) {
      return time.toDays() + " days";
    }
    if (time.toHours() >= 2) {
      return time.toHours() + " h";
    }
    if (time.toMinutes() >= 2) {
      return time.toMinutes() + " min";
    }
    return time.toSeconds() >= 2 ? time.toSeconds() + " s" : time.toMillis() + " ms";
  }

  private static boolean isPrintable(int codePoint) {
    return switch (Character.getType(codePoint)) {
      case Character.CONTROL,
          Character.FORMAT,
          Character.SURROGATE,
          Character.LINE_SEPARATOR,
          Character.PARAGRAPH_SEPARATOR ->
          false;
      default -> true;
    };
  }

  /** As in "a, b or c". */
  public static String either(List<String> words) {
    return String.join(", ", words).replaceFirst(", (?=[^,]*$)", " or ");
  }
}
