package gpukeeper.scheduler.htcondor.doctor;

import gpukeeper.scheduler.htcondor.GpuIds;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** {@code Name = value} lines, of a ClassAd or of a configuration. Names have any case. */
final class Ad {
  private static final Pattern LINE = Pattern.compile("(?dm)^ ?([\\w.]++) =(.*)$");
  private static final Pattern NUMBER = Pattern.compile("-?\\d+(\\.\\d*)?([eE][-+]?\\d+)?");

  private final Map<String, String> values = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

  Ad(String text) {
    Matcher line = LINE.matcher(text);
    while (line.find()) {
      values.put(line.group(1), line.group(2).strip());
    }
  }

  /** Ads that blank lines part. */
  static List<Ad> all(String text) {
    return Arrays.stream(text.split("\n\n", -1))
        .map(Ad::new)
        .filter(ad -> !ad.values.isEmpty())
        .toList();
  }

  /** The configuration as this daemon takes it: {@code STARTD.X} beats {@code X}. */
  static Ad knobs(String dump, String subsystem) {
    Ad knobs = new Ad(dump);
    String prefix = subsystem + ".";
    for (String name : knobs.names("(?i)" + Pattern.quote(prefix) + ".+")) {
      knobs.values.put(name.substring(prefix.length()), knobs.raw(name));
    }
    return knobs;
  }

  /** As it was printed. Empty if it is not there. */
  String raw(String name) {
    return values.getOrDefault(name, "");
  }

  /** Empty unless it is a string. */
  String string(String name) {
    String raw = raw(name);
    return raw.length() > 1 && raw.startsWith("\"") && raw.endsWith("\"")
        ? raw.substring(1, raw.length() - 1).replace("\\\"", "\"")
        : "";
  }

  /** NaN unless it is a number. */
  double number(String name) {
    return hasNumber(name) ? Double.parseDouble(raw(name)) : Double.NaN;
  }

  boolean hasNumber(String name) {
    return NUMBER.matcher(raw(name)).matches();
  }

  List<String> ids(String name) {
    return GpuIds.split(string(name));
  }

  List<String> names(String pattern) {
    return values.keySet().stream().filter(Pattern.compile(pattern).asMatchPredicate()).toList();
  }

  @Override
  public String toString() {
    return values.entrySet().stream()
        .map(entry -> entry.getKey() + " = " + entry.getValue() + "\n")
        .collect(Collectors.joining());
  }
}
