package gpukeeper.selftest.report.smi;

import static java.util.Map.entry;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One figure of nvidia-smi's.
 *
 * @param text as it was printed; empty if it was not
 * @param value in the units of our readings; NaN if the text is no number
 */
record Figure(String key, String text, double value) {
  static final Figure NOT_PRINTED = new Figure("", "", Double.NaN);

  private static final Pattern NUMBER = Pattern.compile("P?(-?\\d{1,30}(?:\\.\\d{1,9})?) ?(\\S*)");
  private static final Pattern MASK = Pattern.compile("0x(\\p{XDigit}{1,16})");
  private static final Pattern NOT_AVAILABLE =
      Pattern.compile(
          "(?i)\\[.*]|-|n/a|not supported|.*deprecated|insufficient permissions|unknown error"
              + "|gpu is lost|gpu requires reset|function not found");

  private static final Map<String, Double> UNITS =
      Map.ofEntries(
          entry("", 1.0),
          entry("x", 1.0),
          entry("bank(s)", 1.0),
          entry("C", 1.0),
          entry("W", 1.0),
          entry("%", 0.01),
          entry("us", 1e-6),
          entry("MHz", 1e6),
          entry("KiB", 1024.0),
          entry("KB/s", 1024.0),
          entry("MiB", 1048576.0));

  /** The sum of the texts that are available. {@code words} are in lower case. */
  static Figure of(String key, List<String> texts, Map<String, Integer> words) {
    if (texts.size() <= 1) {
      return texts.isEmpty()
          ? NOT_PRINTED
          : new Figure(key, texts.get(0), parse(texts.get(0), words));
    }
    List<String> available = texts.stream().filter(Figure::isAvailable).toList();
    double sum = available.stream().mapToDouble(text -> parse(text, words)).sum();
    return available.isEmpty() || Double.isNaN(sum)
        ? new Figure(key, available.isEmpty() ? texts.get(0) : available.get(0), Double.NaN)
        : new Figure(key, spell(sum) + " in all", sum);
  }

  private static double parse(String text, Map<String, Integer> words) {
    // Some words are followed by a remark in brackets.
    Integer word = words.get(text.toLowerCase(Locale.ROOT).split(" \\(", 2)[0]);
    Matcher mask = MASK.matcher(text);
    Matcher number = NUMBER.matcher(text);
    if (word != null) {
      return word;
    }
    if (mask.matches()) {
      return new BigInteger(mask.group(1), 16).doubleValue();
    }
    return number.matches()
        ? Double.parseDouble(number.group(1)) * UNITS.getOrDefault(number.group(2), Double.NaN)
        : Double.NaN;
  }

  /** False for each of nvidia-smi's ways to say that it has no value. */
  static boolean isAvailable(String text) {
    return !text.isEmpty() && !NOT_AVAILABLE.matcher(text).matches();
  }

  /** Empty for NaN. */
  static String spell(double value) {
    return Double.isFinite(value)
        ? BigDecimal.valueOf(value)
            .setScale(3, RoundingMode.HALF_UP)
            .stripTrailingZeros()
            .toPlainString()
        : "";
  }
}
