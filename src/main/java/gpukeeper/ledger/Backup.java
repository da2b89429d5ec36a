package gpukeeper.ledger;

import gpukeeper.health.LedgerRecord;
import gpukeeper.health.LedgerState;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The ledger's records elsewhere than in its file: in the daemon's memory, and in the run folder
 * while the state folder cannot be written.
 */
public final class Backup {
  private final LedgerFile spare;
  private final boolean remembers;
  private @Nullable List<LedgerRecord> memory;
  private @Nullable List<LedgerRecord> spared;

  /** Only the daemon {@code remembers}: a command must not bring back what that has set aside. */
  public Backup(Path stateFolder, Path runFolder, boolean remembers) {
    // A demo and a real daemon share a run folder.
    String name = "unsaved-%08x".formatted(stateFolder.toString().hashCode());
    this.spare = new LedgerFile(runFolder.resolve(name));
    this.remembers = remembers;
  }

  public Path folder() {
    return spare.folder();
  }

  boolean hasMemory() {
    return memory != null;
  }

  /** The stored records, or more if the file has lost one that counts. */
  List<LedgerRecord> completing(List<LedgerRecord> stored) {
    List<LedgerRecord> all = merged(memory != null ? memory : readSpare(), stored);
    LedgerState state = new LedgerState();
    all.forEach(state::apply);
    Set<LedgerRecord> there = new HashSet<>(stored);
    // Another writer's compaction drops only those that do not count.
    boolean whole =
        state.placesThatCount().stream().allMatch(at -> there.contains(all.get(at.intValue())));
    return whole ? stored : all;
  }

  /** Each list keeps its order. Between them there is only the time to go by. */
  private static List<LedgerRecord> merged(List<LedgerRecord> known, List<LedgerRecord> stored) {
    Set<LedgerRecord> seen = new HashSet<>(known);
    List<LedgerRecord> all = new ArrayList<>(known);
    int at = all.size();
    for (int i = stored.size() - 1; i >= 0; i--) {
      LedgerRecord entry = stored.get(i);
      if (!seen.contains(entry)) {
        while (at > 0 && all.get(at - 1).time().isAfter(entry.time())) {
          at--;
        }
        all.add(at, entry);
      }
    }
    return all;
  }

  private List<LedgerRecord> readSpare() {
    try {
      spared = spare.read(false).entries();
      return spared;
    } catch (IOException useless) {
      return List.of();
    }
  }

  void remember(List<LedgerRecord> saved) {
    memory = remembers ? saved : null;
  }

  void writeSpare(List<LedgerRecord> entries) throws IOException {
    if (!entries.equals(spared)) {
      spare.rewrite(entries);
      spared = entries;
    }
  }

  /** For when the state folder holds everything again. */
  public void dropSpare() throws IOException {
    if (spared != null) {
      Files.deleteIfExists(spare.file());
      spared = null;
    }
  }
}
