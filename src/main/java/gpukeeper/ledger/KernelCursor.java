package gpukeeper.ledger;

import gpukeeper.util.Json;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;

/**
 * How far this boot's kernel log has been judged, so that a restart neither misses nor repeats a
 * record. The Xid counts up to there are stored with it, and so can never disagree with it.
 */
public record KernelCursor(
    int version, String boot, long sequence, Map<String, Map<String, Long>> xids) {
  private static final int VERSION = 1;
  private static final String FILE = "kernel-log.json";

  public KernelCursor {
    Objects.requireNonNull(boot);
    xids.values().forEach(counts -> counts.values().forEach(Objects::requireNonNull));
  }

  public static KernelCursor at(String boot, long sequence, Map<String, Map<String, Long>> xids) {
    return new KernelCursor(VERSION, boot, sequence, xids);
  }

  /** The start of the log if there is no cursor of this boot. The ledger then prevents repeats. */
  public static KernelCursor read(Path folder, String boot) {
    KernelCursor start = at(boot, -1, Map.of());
    try {
      KernelCursor stored = Json.read(folder.resolve(FILE), VERSION, KernelCursor.class);
      return stored.boot().equals(boot) ? stored : start;
    } catch (IOException none) {
      return start;
    }
  }

  public void write(Path folder) throws IOException {
    SafeFiles.replace(folder.resolve(FILE), Json.compact(this) + "\n");
  }
}
