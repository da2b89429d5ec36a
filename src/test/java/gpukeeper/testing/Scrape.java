package gpukeeper.testing;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One answer of {@code /metrics}. Labels are given as name, value, name, value. */
public final class Scrape {
  private static final String QUOTED = "\"((?:[^\"\\\\]++|\\\\[\\\\\"n])*+)\"";
  private static final Pattern LABEL = Pattern.compile("(\\w+)=" + QUOTED);
  private static final Pattern LINE =
      Pattern.compile(
          "(?<name>[\\w:]+)(?:\\{(?<labels>(?:\\w+=" + QUOTED + ",?)*+)})? (?<value>\\S+)(?: .*)?");
  private static final Pattern ESCAPE = Pattern.compile("\\\\(.)");

  /** One line. */
  public record Series(String name, Map<String, String> labels, double value) {}

  private final String text;
  private final List<Series> series;

  public Scrape(String text) {
    this.text = text;
    series =
        Arrays.stream(text.split("\n", -1))
            .filter(line -> !line.isEmpty() && !line.startsWith("#"))
            .map(Scrape::parse)
            .toList();
  }

  /** The one series that has this name and at least these labels. Several are an error. */
  public Optional<Double> value(String name, String... labels) {
    List<Series> found = series(name, labels);
    if (found.size() > 1) {
      throw new AssertionError("More than one series matches: " + found);
    }
    return found.stream().findFirst().map(Series::value);
  }

  public List<Series> series(String name, String... labels) {
    if (labels.length % 2 != 0) {
      throw new IllegalArgumentException("Labels come as name and value: " + List.of(labels));
    }
    Map<String, String> wanted = new HashMap<>();
    for (int i = 0; i < labels.length; i += 2) {
      wanted.put(labels[i], labels[i + 1]);
    }
    return series.stream()
        .filter(
            one ->
                one.name().equals(name) && one.labels().entrySet().containsAll(wanted.entrySet()))
        .toList();
  }

  public List<Series> all() {
    return series;
  }

  /** The text as it came. */
  @Override
  public String toString() {
    return text;
  }

  private static Series parse(String line) {
    Matcher parts = LINE.matcher(line);
    if (!parts.matches()) {
      throw new AssertionError("Not a line of Prometheus text: " + line);
    }
    Map<String, String> labels = new TreeMap<>();
    Matcher label = LABEL.matcher(Objects.requireNonNullElse(parts.group("labels"), ""));
    while (label.find()) {
      labels.put(label.group(1), unescape(label.group(2)));
    }
    return new Series(
        parts.group("name"),
        labels,
        Double.parseDouble(parts.group("value").replaceFirst("Inf$", "Infinity")));
  }

  private static String unescape(String value) {
    return ESCAPE
        .matcher(value)
        .replaceAll(
            escape ->
                escape.group(1).equals("n") ? "\n" : Matcher.quoteReplacement(escape.group(1)));
  }
}
