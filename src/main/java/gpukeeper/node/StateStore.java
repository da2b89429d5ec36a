package gpukeeper.node;

import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.LedgerState;
import gpukeeper.health.verdict.Finding;
import gpukeeper.health.verdict.Verdict;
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
  private @Nullable String unreadable;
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
      unreadable = null;
    } catch (IOException e) {
      unreadable = ledger.explain(e);
    }
    ledgerTrouble = unreadable;
    return ledger.state();
  }

  /** No verdict but a failure holds while the stored fences and faults cannot be read. */
  Verdict ofNode(Verdict verdict) {
    return unreadable == null ? verdict : verdict.and(unknown(unreadable));
  }

  Verdict ofGpu(Verdict verdict) {
    return unreadable == null || verdict.health() == Health.FAILED
        ? verdict
        : verdict.and(unknown("Its faults and fences are in the ledger, which cannot be read"));
  }

  private static Finding unknown(String why) {
    return Finding.plain(Finding.LEDGER_UNREADABLE, Health.UNKNOWN, why);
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
      if (unreadable == null) {
        save(now);
      }
    }
    return ledger.state();
  }

  private void save(LedgerRecord.Stamp now) {
    try {
      ledger.save(now, LOCK_PATIENCE);
    } catch (IOException e) {
      ledgerTrouble = ledger.explain(e);
    }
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
    if (trouble != null && unreadable == null) {
      notices.add(new Notice("state-folder", trouble));
    }
    ledger.damage().ifPresent(damage -> notices.add(new Notice("ledger-damaged", damage)));
    return notices;
  }
}
