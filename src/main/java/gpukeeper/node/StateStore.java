package gpukeeper.node;

import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.LedgerState;
import gpukeeper.health.detect.Evidence;
import gpukeeper.health.verdict.Finding;
import gpukeeper.health.verdict.Verdict;
import gpukeeper.ledger.Backup;
import gpukeeper.ledger.KernelCursor;
import gpukeeper.ledger.Ledger;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The node's side of the state folder. Trouble with it becomes a notice and stops nothing. */
final class StateStore {
  /** A command holds the ledger for milliseconds. What cannot be saved now is saved next round. */
  private static final Duration LOCK_PATIENCE = Duration.ofMillis(300);

  private static final Logger LOG = LoggerFactory.getLogger(StateStore.class);

  private final Path folder;
  private final Backup backup;
  private final Ledger ledger;
  private final List<HealBudgetCopy> budgets;
  private final PointerFile pointer;
  private final HostCheck host;
  private final FlightRecorder recorder;
  private final boolean readOnly;
  private final boolean wasWritable;
  private @Nullable KernelCursor savedCursor;
  private boolean restoring;
  private boolean spared;
  private @Nullable String unreadable;
  private @Nullable String ledgerTrouble;
  private @Nullable String otherTrouble;

  StateStore(NodeSetup setup, KernelCursor cursor, FlightRecorder recorder, boolean readOnly) {
    this.folder = setup.stateFolder();
    this.backup = new Backup(folder, setup.runFolder(), true);
    this.ledger = new Ledger(folder, backup);
    this.budgets =
        Stream.of("slurm", "htcondor")
            .map(scheduler -> new HealBudgetCopy(folder, backup.folder(), scheduler))
            .toList();
    this.savedCursor = cursor;
    this.recorder = recorder;
    this.readOnly = readOnly;
    this.wasWritable = Files.isWritable(folder);
    this.host = new HostCheck(folder, setup.boot(), setup.system().hostMark());
    this.pointer = new PointerFile(setup);
    // Before the daemon shows as running, so that no command follows the last one's.
    point();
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

  /** The same without another host's records. Every card must have had its chance to answer. */
  LedgerState ownState(Evidence evidence) {
    LedgerState state = state();
    Set<String> told =
        evidence.snapshot().gpus().stream()
            .flatMap(gpu -> Stream.ofNullable(gpu.identity()))
            .flatMap(identity -> Stream.ofNullable(identity.uuid()))
            .collect(Collectors.toSet());
    if (unreadable == null && host.isAnotherHosts(state, told, !evidence.bus().isEmpty())) {
      ledger.disown(told);
    }
    return ledger.state();
  }

  /** No verdict but a failure holds while the stored fences and faults cannot be read. */
  Verdict ofNode(Verdict verdict) {
    return doubt().map(why -> verdict.and(unknown(why))).orElse(verdict);
  }

  Verdict ofGpu(Verdict verdict) {
    return doubt().isEmpty() || verdict.health() == Health.FAILED
        ? verdict
        : verdict.and(
            unknown("Its faults and fences are in the ledger, which cannot be read whole"));
  }

  private Optional<String> doubt() {
    return Optional.ofNullable(unreadable).or(ledger::doubt);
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
    budgets.forEach(HealBudgetCopy::refresh);
    try {
      if (ledger.save(now, LOCK_PATIENCE)) {
        restoring = true;
        LOG.warn("The ledger {} had lost records, and was written again.", ledger.path());
      }
    } catch (IOException e) {
      ledgerTrouble = ledger.explain(e);
      spared = saveSpare();
    }
  }

  private boolean saveSpare() {
    try {
      ledger.saveSpare();
      for (HealBudgetCopy budget : budgets) {
        budget.writeSpare();
      }
      return true;
    } catch (IOException runFolderToo) {
      return false;
    }
  }

  /** After the verdicts are shown, because this waits for the disk. */
  void settle(KernelCursor cursor, long nanos) {
    point();
    // The cursor must not pass a record whose fault is not in the ledger.
    if (readOnly || ledgerTrouble != null) {
      return;
    }
    try {
      ledger.sync();
      backup.dropSpare();
      if (restoring || budgets.stream().anyMatch(HealBudgetCopy::hasSpare)) {
        for (HealBudgetCopy budget : budgets) {
          budget.restore();
        }
        host.readAgain();
        savedCursor = null;
        restoring = false;
      }
      if (host.save()) {
        otherTrouble = null;
      }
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

  private void point() {
    if (!readOnly) {
      pointer.update(ledger.latestCommands());
    }
  }

  private boolean isGone() {
    return spared && ledger.lacksRecords() && wasWritable && !Files.isWritable(folder);
  }

  List<Notice> notices() {
    List<Notice> notices = new ArrayList<>();
    String trouble = ledgerTrouble != null ? ledgerTrouble : otherTrouble;
    if (readOnly && ledger.lacksRecords()) {
      trouble =
          "The ledger %s lacks records, which are in %s until the next reboot. Start the daemon, which writes them again."
              .formatted(ledger.path(), backup.folder());
    }
    if (isGone()) {
      String gone =
          "The state folder %s is gone, and this user cannot make it again. Its records are in %s"
              + " until the next reboot. Make the folder for the daemon's user.";
      notices.add(new Notice(Notice.STATE_FOLDER_GONE, gone.formatted(folder, backup.folder())));
    } else if (trouble != null && unreadable == null) {
      notices.add(new Notice(Notice.STATE_FOLDER, trouble));
    }
    ledger.damage().ifPresent(damage -> notices.add(new Notice(Notice.LEDGER_DAMAGED, damage)));
    ledger
        .otherHost()
        .ifPresent(text -> notices.add(new Notice(Notice.LEDGER_OF_OTHER_HOST, text)));
    return notices;
  }
}
