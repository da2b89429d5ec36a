package gpukeeper.campaign;

import static gpukeeper.testing.Unchecked.io;

import gpukeeper.health.LedgerRecord;
import gpukeeper.ledger.Backup;
import gpukeeper.ledger.KernelCursor;
import gpukeeper.ledger.Ledger;
import gpukeeper.testing.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;

/** The state folder. It is full while folders stand where a writer must make its files. */
final class Disk {
  private static final String LEDGER_LOCK = "ledger.lock";
  private static final String CURSOR_DRAFT = "kernel-log.json.new";

  final Path folder;
  private final Path runFolder;
  private final Ledger reader;
  private List<LedgerRecord> records = List.of();
  private boolean full;

  Disk(Path folder, Path runFolder) {
    this.runFolder = runFolder;
    this.folder = io(() -> Files.createDirectories(folder));
    reader = new Ledger(folder);
  }

  /** The ledger's last block may have room still. */
  void fill(boolean ledgerToo) {
    full = true;
    for (String name : ledgerToo ? List.of(LEDGER_LOCK, CURSOR_DRAFT) : List.of(CURSOR_DRAFT)) {
      remove(name);
      io(() -> Files.createDirectories(folder.resolve(name).resolve("in-the-way")));
    }
  }

  void free() {
    full = false;
    remove(LEDGER_LOCK);
    remove(CURSOR_DRAFT);
  }

  private void remove(String name) {
    if (Files.exists(folder.resolve(name))) {
      Folders.delete(folder.resolve(name));
    }
  }

  void losePower() {
    Path spare = new Backup(folder, runFolder, false).folder();
    if (Files.exists(spare)) {
      Folders.delete(spare);
    }
  }

  boolean isFull() {
    return full;
  }

  /** What a writer leaves that dies in the middle of a record. */
  void tearLedger() {
    if (Files.exists(reader.path())) {
      io(() -> Files.writeString(reader.path(), "{\"time\":\"20", StandardOpenOption.APPEND));
    }
  }

  void clipLedger() {
    if (Files.exists(reader.path())) {
      String text = io(() -> Files.readString(reader.path()));
      io(() -> Files.writeString(reader.path(), text.substring(0, text.length() - 9)));
    }
  }

  void dropXidCounts(String boot) {
    io(
        () -> {
          KernelCursor.at(boot, KernelCursor.read(folder, boot).sequence(), Map.of()).write(folder);
          return folder;
        });
  }

  List<LedgerRecord> records() {
    if (reader.changedOnDisk()) {
      records = io(reader::load);
    }
    return records;
  }

  /** As a command does. Returns whether the record was acknowledged. */
  boolean commit(LedgerRecord entry) {
    try {
      new Ledger(folder, new Backup(folder, runFolder, false)).commit(entry);
      return true;
    } catch (IOException refused) {
      if (!full) {
        throw new AssertionError("A disk with room refused " + entry, refused);
      }
      return false;
    }
  }
}
