package gpukeeper.node;

import gpukeeper.health.LedgerRecord;
import gpukeeper.health.LedgerState;
import gpukeeper.ledger.KernelCursor;
import gpukeeper.ledger.Ledger;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The node's side of the state folder. Trouble with it becomes a notice and stops nothing. */
final class StateStore {
  /** A command holds the ledger for milliseconds. What cannot be saved now is saved next round. */
  private static final Duration LOCK_PATIENCE = Duration.ofMillis(300);

  private final Path folder;
  private final Ledger ledger;
  private final FlightRecorder recorder;
  private final boolean readOnly;
  private KernelCursor savedCursor;
  private @Nullable String ledgerTrouble;
  private @Nullable String otherTrouble;

  StateStore(Path folder, KernelCursor cursor, FlightRecorder recorder, boolean readOnly) {
    this.folder = folder;
    this.ledger = new Ledger(folder);
    this.savedCursor = cursor;
    this.recorder = recorder;
    this.readOnly = readOnly;
  }

  /** With what operators have added since the last round. */
  LedgerState state() {
    try {
      ledger.refresh();
      ledgerTrouble = null;
    } catch (IOException e) {
      ledgerTrouble = ledger.explain(e);
    }
    return ledger.state();
  }

  /** Whether there is nothing to read and nothing to write. */
  boolean isAtRest() {
    return ledgerTrouble == null
        && otherTrouble == null
        && !recorder.hasWork()
        && !ledger.changedOnDisk();
  }

  /** Before the verdicts are shown, so that none that was shown dies with the process. */
  LedgerState keep(List<LedgerRecord> entries, LedgerRecord.Stamp now, long nanos) {
    ledger.add(entries);
    if (!readOnly) {
      recorder.capture(entries, nanos);
      try {
        ledger.save(now, LOCK_PATIENCE);
      } catch (IOException e) {
        ledgerTrouble = ledger.explain(e);
      }
    }
    return ledger.state();
  }

  /** After the verdicts are shown, because this waits for the disk. */
  void settle(KernelCursor cursor, long nanos) {
    // The cursor must not pass a record whose fault is not in the ledger.
    if (readOnly || ledgerTrouble != null) {
      return;
    }
    try {
      ledger.sync();
      if (!cursor.equals(savedCursor)) {
        cursor.write(folder);
        savedCursor = cursor;
        otherTrouble = null;
      }
      if (recorder.hasWork()) {
        recorder.save(nanos);
        otherTrouble = null;
      }
    } catch (IOException e) {
      otherTrouble =
          "Cannot write to the state folder "
              + folder
              + ": "
              + SafeFiles.explain(e)
              + ". Free space or grant access there.";
    }
  }

  List<Notice> notices() {
    List<Notice> notices = new ArrayList<>();
    String trouble = ledgerTrouble != null ? ledgerTrouble : otherTrouble;
    if (trouble != null) {
      notices.add(new Notice("state-folder", trouble));
    }
    ledger.damage().ifPresent(damage -> notices.add(new Notice("ledger-damaged", damage)));
    return notices;
  }
}
