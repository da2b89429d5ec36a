package gpukeeper.scheduler.slurm;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.DirectoryStream;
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
  public static List<Map<String, String>> read(Path file, String cluster) throws IOException {
    List<Map<String, String>> lines = new ArrayList<>();
    read(file, cluster, lines, 0);
    return lines;
  }

  /** The last value of a key, or the empty text. */
  public static String value(List<Map<String, String>> lines, String key) {
    return lines.stream()
        .filter(line -> line.containsKey(key))
        .map(line -> line.getOrDefault(key, ""))
        .reduce("", (earlier, later) -> later);
  }

  private static void read(Path file, String cluster, List<Map<String, String>> lines, int depth)
      throws IOException {
    if (depth > DEEPEST_INCLUDE) {
      throw new IOException(file + " includes itself");
    }
    String text = new String(SafeFiles.read(file.toRealPath()), UTF_8);
    for (String line : statements(text)) {
      Matcher include = INCLUDE.matcher(line);
      if (include.matches()) {
        String name = cluster.isEmpty() ? value(lines, "clustername") : cluster;
        String path = include.group(1).replace("%c", name.toLowerCase(Locale.ROOT));
        for (Path included : matching(file.resolveSibling(path))) {
          read(included, cluster, lines, depth + 1);
        }
      } else {
        lines.add(pairs(line));
      }
    }
  }

  /** The lines that say something, without their comments, and joined where they continue. */
  static List<String> statements(String text) {
    String joined = CONTINUATION.matcher(COMMENT.matcher(text).replaceAll("")).replaceAll("");
    return joined.replace("\\#", "#").lines().filter(line -> !line.isBlank()).toList();
  }

  private static List<Path> matching(Path pattern) throws IOException {
    Path folder = pattern.toAbsolutePath().getParent();
    String name = String.valueOf(pattern.getFileName());
    if (folder == null || !name.contains("*")) {
      return List.of(pattern);
    }
    List<Path> found = new ArrayList<>();
    try (DirectoryStream<Path> files = Files.newDirectoryStream(folder, name)) {
      files.forEach(found::add);
    }
    return found.stream().sorted().toList();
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
