package gpukeeper.scheduler.slurm;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the syntax that Slurm's configuration files share. */
public final class ConfFile {
  private static final int DEEPEST_INCLUDE = 10;
  private static final Pattern COMMENT = Pattern.compile("(?md)(?<!\\\\)#.*$");
  private static final Pattern CONTINUATION = Pattern.compile("\\\\[ \\t\\r]*\\n");
  private static final Pattern INCLUDE = Pattern.compile("(?i)\\s*include\\s+(\\S+)\\s*");
  private static final Pattern PAIR =
      Pattern.compile("\\G\\s*(\\w+)\\s*[-*+/]?=\\s*(?:\"([^\"]*)\"|(\\S*))");

  private ConfFile() {}

  /** Each line's values by their keys in lower case, with included files in their places. */
  public static List<Map<String, String>> read(Path file) throws IOException {
    List<Map<String, String>> lines = new ArrayList<>();
    read(file, file, lines, 0);
    return lines;
  }

  /** The same for one of the files that {@code slurm.conf} may have beside it. */
  static List<Map<String, String>> readBeside(Path slurmConf, String name) throws IOException {
    Path file = slurmConf.resolveSibling(name);
    return Files.notExists(file) ? List.of() : read(file);
  }

  /** A value as it must be written. Slurm takes a {@code #} for a comment even between quotes. */
  public static String spell(String value) {
    return (value.contains(" ") ? '"' + value + '"' : value).replace("#", "\\#");
  }

  /** The last value of a key, or the empty text. */
  static String value(List<Map<String, String>> lines, String key) {
    return lines.stream()
        .filter(line -> line.containsKey(key))
        .map(line -> line.getOrDefault(key, ""))
        .reduce("", (earlier, later) -> later);
  }

  /**
   * As in Slurm, {@code %c} is the ClusterName read so far in lower case, a relative path starts at
   * the top file's folder, and a pattern is skipped. {@code gpukeeper-slurm-conf.bash} does the
   * same.
   */
  private static void read(Path top, Path file, List<Map<String, String>> lines, int depth)
      throws IOException {
    if (depth > DEEPEST_INCLUDE) {
      throw new IOException(file + " includes itself");
    }
    String text = new String(SafeFiles.read(file.toRealPath()), UTF_8);
    for (String line : statements(text)) {
      Matcher include = INCLUDE.matcher(line);
      if (!include.matches()) {
        lines.add(pairs(line));
      } else if (!include.group(1).contains("*")) {
        String cluster = value(lines, "clustername").toLowerCase(Locale.ROOT);
        read(top, top.resolveSibling(include.group(1).replace("%c", cluster)), lines, depth + 1);
      }
    }
  }

  /** The lines that say something, without their comments, and joined where they continue. */
  static List<String> statements(String text) {
    String joined = CONTINUATION.matcher(COMMENT.matcher(text).replaceAll("")).replaceAll("");
    return joined.replace("\\#", "#").lines().filter(line -> !line.isBlank()).toList();
  }

  static Map<String, String> pairs(String line) {
    Map<String, String> pairs = new LinkedHashMap<>();
    Matcher pair = PAIR.matcher(line);
    while (pair.find()) {
      String value = pair.group(2) != null ? pair.group(2) : pair.group(3);
      pairs.put(pair.group(1).toLowerCase(Locale.ROOT), value);
    }
    return pairs;
  }
}
