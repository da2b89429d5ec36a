package gpukeeper.testing;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Makes command lines for the built tree from one test's flags and variables. */
public final class Launcher {
  public static final Path SCRIPT = Path.of("target/gpukeeper/bin/gpukeeper").toAbsolutePath();

  final Map<String, String> flags = new LinkedHashMap<>();
  final Map<String, String> environment = new HashMap<>();
  private final Path dir;

  Launcher(Path dir) {
    this.dir = dir;
  }

  /** The words, with each of the named flags that they do not hold already. */
  ProcessBuilder command(List<String> words, Collection<String> flagNames) {
    List<String> line = new ArrayList<>(words);
    int at = words.contains("--") ? words.indexOf("--") : words.size();
    for (String name : flagNames) {
      if (flags.containsKey(name) && !words.contains(name)) {
        line.addAll(at, List.of(name, flags.get(name)));
      }
    }
    line.add(0, SCRIPT.toString());
    // In the test's folder, which is where a crashed JVM leaves its report.
    ProcessBuilder command = new ProcessBuilder(line).directory(dir.toFile());
    command.environment().keySet().removeIf(name -> name.startsWith("GPUKEEPER_"));
    command.environment().put("JAVA_HOME", System.getProperty("java.home"));
    command.environment().putAll(environment);
    return command;
  }
}
