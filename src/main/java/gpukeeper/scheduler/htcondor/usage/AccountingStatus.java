package gpukeeper.scheduler.htcondor.usage;

import gpukeeper.util.Json;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What the daemon tells {@code doctor} once it has found a startd. The names of the components are
 * part of the file's format.
 *
 * @param slotsProblem why it cannot read the slots file
 * @param historyProblem why it cannot read the startd's history
 */
public record AccountingStatus(
    int version, @Nullable String slotsProblem, @Nullable String historyProblem) {
  private static final int VERSION = 1;
  private static final String FILE = "htcondor-accounting.json";

  static AccountingStatus of(@Nullable String slotsProblem, @Nullable String historyProblem) {
    return new AccountingStatus(VERSION, slotsProblem, historyProblem);
  }

  public static Optional<AccountingStatus> read(Path runFolder) {
    try {
      return Optional.of(Json.read(runFolder.resolve(FILE), VERSION, AccountingStatus.class));
    } catch (IOException none) {
      return Optional.empty();
    }
  }

  /** Null withdraws what an earlier daemon said. */
  static void publish(@Nullable AccountingStatus status, Path runFolder) {
    try {
      if (status == null) {
        Files.deleteIfExists(runFolder.resolve(FILE));
      } else {
        SafeFiles.replace(runFolder.resolve(FILE), Json.compact(status) + "\n");
      }
    } catch (IOException unwritable) {
      // The writers of the folder's other files say so.
    }
  }
}
