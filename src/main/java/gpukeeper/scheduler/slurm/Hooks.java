package gpukeeper.scheduler.slurm;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;

/**
 * The programs that this node's {@code slurm.conf} has slurmd run. It runs those of a kind in this
 * order, and stops at the first that fails.
 *
 * @param healthCheck empty if there is none
 */
public record Hooks(List<Path> prologs, List<Path> epilogs, String healthCheck) {
  public static final Hooks NONE = new Hooks(List.of(), List.of(), "");

  public static Hooks read(Path slurmConf) throws IOException {
    List<Map<String, String>> lines = ConfFile.read(slurmConf);
    return new Hooks(
        programs(lines, "prolog"),
        programs(lines, "epilog"),
        ConfFile.value(lines, "healthcheckprogram"));
  }

  /** For a pass, to which a file that cannot be read is one without a guard. */
  public static Hooks readOrNone(Path slurmConf) {
    try {
      return read(slurmConf);
    } catch (IOException unreadable) {
      return NONE;
    }
  }

  /** A site may keep a link to ours in a folder that it names with a pattern. */
  public static boolean isOurs(Path program) {
    Path target;
    try {
      target = program.toRealPath();
    } catch (IOException absent) {
      target = program;
    }
    return String.valueOf(target.getFileName()).startsWith("gpukeeper-slurm-");
  }

  /** Whether both halves of the guard run. */
  public boolean guard() {
    return prologs.stream().anyMatch(Hooks::isOurs) && epilogs.stream().anyMatch(Hooks::isOurs);
  }

  public boolean siteHasEpilog() {
    return !epilogs.stream().allMatch(Hooks::isOurs);
  }

  /** Ours runs only if all before it have passed, which tells nothing of those after it. */
  public boolean showFailedEpilogs() {
    return !siteHasEpilog() || (guard() && isOurs(epilogs.get(epilogs.size() - 1)));
  }

  public boolean ourHealthCheck() {
    return !healthCheck.isEmpty() && isOurs(Path.of(healthCheck));
  }

  public boolean siteHasHealthCheck() {
    return !healthCheck.isEmpty() && !ourHealthCheck();
  }

  private static List<Path> programs(List<Map<String, String>> lines, String key) {
    return lines.stream()
        .map(line -> line.getOrDefault(key, ""))
        .filter(value -> !value.isEmpty() && value.indexOf('\0') < 0)
        .flatMap(value -> expand(Path.of(value)).stream())
        .toList();
  }

  /** Slurm runs a pattern's files in reverse alphabetical order. */
  private static List<Path> expand(Path pattern) {
    Path folder = pattern.getParent();
    String name = String.valueOf(pattern.getFileName());
    if (folder == null || !name.matches(".*[*?\\[].*")) {
      return List.of(pattern);
    }
    List<Path> files = new ArrayList<>();
    try (var found = Files.newDirectoryStream(folder, name)) {
      found.forEach(files::add);
    } catch (IOException | IllegalArgumentException unreadable) {
      return List.of(pattern);
    }
    files.removeIf(file -> String.valueOf(file.getFileName()).startsWith("."));
    files.sort(Comparator.reverseOrder());
    return files;
  }
}
