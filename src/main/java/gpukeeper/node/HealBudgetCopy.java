package gpukeeper.node;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Remembers the file in which {@code enforce} counts reboots, since that program has no memory. It
 * is put back only with the ledger: who removes it alone means to start the budget afresh.
 */
public final class HealBudgetCopy {
  private static final int LARGEST = 64 << 10;

  private final Path file;
  private final Path spare;
  private @Nullable String text;
  private @Nullable String spared;

  HealBudgetCopy(Path stateFolder, Path spareFolder, String scheduler) {
    file = stateFolder.resolve(fileOf(scheduler));
    spare = spareFolder.resolve(fileOf(scheduler));
    read(spare);
    spared = text;
  }

  public static String fileOf(String scheduler) {
    return scheduler + "-heal.json";
  }

  void refresh() {
    read(file);
  }

  private void read(Path from) {
    long size = from.toFile().length();
    try {
      if (size > 0 && size <= LARGEST) {
        text = new String(SafeFiles.read(from), UTF_8);
      }
    } catch (IOException unreadable) {
      // enforce says so, and does not heal.
    }
  }

  boolean hasSpare() {
    return spared != null;
  }

  void writeSpare() throws IOException {
    if (text != null && !text.equals(spared)) {
      SafeFiles.replace(spare, text);
      spared = text;
    }
  }

  void restore() throws IOException {
    if (text != null && file.toFile().length() == 0) {
      SafeFiles.replaceDurably(file, text);
    }
    Files.deleteIfExists(spare);
    spared = null;
  }
}
