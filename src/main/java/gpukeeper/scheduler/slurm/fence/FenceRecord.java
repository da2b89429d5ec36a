package gpukeeper.scheduler.slurm.fence;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpukeeper.api.RunFolder;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * What a pass leaves in the run folder for the guard and for the next pass. It is {@code
 * NAME=VALUE} lines, since the guard is shell. Without it both only take longer.
 *
 * @param verdicts the daemon's {@code fences} file that it holds for, or {@link #UNMATCHED}
 * @param gpus the indices that no job may get, with commas, or {@link #ALL}
 * @param scriptless whether the site's prolog has failed for a placeholder of this fence
 * @param cancelled the placeholders that passes cancelled last
 * @param idle whether the pass ended with nothing of ours in Slurm
 */
public record FenceRecord(
    String boot,
    String verdicts,
    String gpus,
    boolean evict,
    boolean scriptless,
    List<Long> cancelled,
    boolean idle) {
  static final String ALL = "all";
  static final String UNMATCHED = "-";

  private static final String VERSION = "1";
  private static final Pattern LINE = Pattern.compile("(?md)^([a-z]+)=(.*)\\n");
  private static final Pattern JOB = Pattern.compile("\\d{1,18}");
  private static final Pattern INDEX = Pattern.compile("\\b\\d{1,4}\\b");

  /** Empty unless a pass has run in this boot. */
  public static Optional<FenceRecord> read(RunFolder folder, String boot) {
    try {
      return parse(new String(SafeFiles.read(file(folder)), UTF_8))
          .filter(record -> record.boot.equals(boot));
    } catch (IOException none) {
      return Optional.empty();
    }
  }

  static Optional<FenceRecord> parse(String text) {
    Map<String, String> values = new HashMap<>();
    LINE.matcher(text).results().forEach(line -> values.put(line.group(1), line.group(2)));
    if (!VERSION.equals(values.get("version"))) {
      return Optional.empty();
    }
    return Optional.of(
        new FenceRecord(
            values.getOrDefault("boot", ""),
            values.getOrDefault("verdicts", UNMATCHED),
            values.getOrDefault("gpus", ""),
            "true".equals(values.get("evict")),
            "true".equals(values.get("scriptless")),
            JOB.matcher(values.getOrDefault("cancelled", ""))
                .results()
                .map(id -> Long.valueOf(id.group()))
                .toList(),
            "true".equals(values.get("idle"))));
  }

  String text() {
    return "version=%s\nboot=%s\nverdicts=%s\ngpus=%s\nevict=%s\nscriptless=%s\ncancelled=%s\nidle=%s\n"
        .formatted(
            VERSION,
            boot,
            verdicts,
            gpus,
            evict,
            scriptless,
            Placeholder.list(cancelled, ","),
            idle);
  }

  Set<Integer> indices() {
    return INDEX
        .matcher(gpus)
        .results()
        .map(index -> Integer.valueOf(index.group()))
        .collect(Collectors.toSet());
  }

  /**
   * A run folder that root made would be closed to the daemon. An old record is worse than none.
   */
  void write(RunFolder folder) {
    try {
      if (Files.isDirectory(folder.path()) && !read(folder, boot).equals(Optional.of(this))) {
        SafeFiles.replace(file(folder), text());
      }
    } catch (IOException full) {
      file(folder).toFile().delete();
    }
  }

  private static Path file(RunFolder folder) {
    return folder.path().resolve("slurm-fence");
  }
}
