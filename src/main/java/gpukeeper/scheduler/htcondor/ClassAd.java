package gpukeeper.scheduler.htcondor;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * {@code Name = value} lines as HTCondor's programs print them, of an ad or of a configuration.
 * Names have any case, and of two values the later counts.
 */
public final class ClassAd {
  private static final Pattern LINE = Pattern.compile("(?dm)^ ?([\\w.]++) =(.*)$");
  private static final Pattern NESTED_STRING =
      Pattern.compile("(\\w++)\\s*=\\s*(\"(?:[^\"\\\\]++|\\\\.)*+\")");
  private static final Pattern NUMBER = Pattern.compile("-?\\d+(\\.\\d*)?([eE][-+]?\\d+)?");

  private final Map<String, String> values = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

  public ClassAd(String text) {
    this(LINE.matcher(text));
  }

  private ClassAd(Matcher attributes) {
    attributes.results().forEach(found -> values.put(found.group(1), found.group(2).strip()));
  }

  /** Ads that blank lines part. */
  public static List<ClassAd> all(String text) {
    return Arrays.stream(text.split("\n\n", -1))
        .map(ClassAd::new)
        .filter(ad -> !ad.values.isEmpty())
        .toList();
  }

  /** What any of a startd's slots says of the machine. The first to have a name counts. */
  public static ClassAd union(List<ClassAd> slots) {
    ClassAd machine = new ClassAd("");
    slots.forEach(slot -> slot.values.forEach(machine.values::putIfAbsent));
    return machine;
  }

  /** The configuration as this daemon takes it: {@code STARTD.X} beats {@code X}. */
  public static ClassAd knobs(String dump, String subsystem) {
    ClassAd knobs = new ClassAd(dump);
    String prefix = subsystem + ".";
    for (String name : knobs.names("(?i)" + Pattern.quote(prefix) + ".+")) {
      knobs.values.put(name.substring(prefix.length()), knobs.raw(name));
    }
    return knobs;
  }

  /** The items of a list that commas or spaces part, quoted or not. */
  public static List<String> items(String list) {
    return Arrays.stream(list.split("[\\s,\"]+", -1)).filter(item -> !item.isEmpty()).toList();
  }

  /** As it was printed. Empty if it is not there. */
  public String raw(String name) {
    return values.getOrDefault(name, "");
  }

  /** Empty unless it is a string. */
  public String string(String name) {
    String raw = raw(name);
    return raw.length() > 1 && raw.startsWith("\"") && raw.endsWith("\"")
        ? raw.substring(1, raw.length() - 1).replace("\\\"", "\"")
        : "";
  }

  /** NaN unless it is a number. */
  public double number(String name) {
    return hasNumber(name) ? Double.parseDouble(raw(name)) : Double.NaN;
  }

  public boolean hasNumber(String name) {
    return NUMBER.matcher(raw(name)).matches();
  }

  /** The items of a string such as {@code AssignedGPUs}, each once. */
  public List<String> ids(String name) {
    return items(string(name)).stream().distinct().toList();
  }

  /** The strings of a value such as {@code [ Id = "CUDA0"; Capability = 8.0 ]}. */
  ClassAd nested(String name) {
    return new ClassAd(NESTED_STRING.matcher(raw(name)));
  }

  public List<String> names(String pattern) {
    return values.keySet().stream().filter(Pattern.compile(pattern).asMatchPredicate()).toList();
  }
}
