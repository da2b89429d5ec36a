package gpukeeper.enforce.driver;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.Journal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.gpu.DrainControl;
import gpukeeper.gpu.DrainControl.Found;
import gpukeeper.gpu.GpuProcess;
import gpukeeper.gpu.GpuRef;
import gpukeeper.health.DrainRecords;
import gpukeeper.health.DrainRecords.Before;
import gpukeeper.health.GpuHistory;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.LedgerState;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * One pass that drains the cards that an operator has quarantined, and undoes its own drains of the
 * others. It goes by the ledger alone, so it works at boot, before any daemon.
 */
public final class DriverFence {
  /** Each try costs the daemon a gap in its samples, and the ledger two records. */
  private static final Duration AFTER_REFUSAL = Duration.ofMinutes(30);

  private final TimedDriver driver;
  private final DaemonHold daemon;
  private final LedgerRecord.Stamp now;
  private final Actions actions;
  private final Journal journal;

  /** {@code deadline} is for each step in the driver. */
  public DriverFence(
      DrainControl driver,
      Duration deadline,
      DaemonHold daemon,
      LedgerRecord.Stamp now,
      Actions actions,
      Journal journal) {
    this.driver = new TimedDriver(driver, deadline);
    this.daemon = daemon;
    this.now = now;
    this.actions = actions;
    this.journal = journal;
  }

  /**
   * Tries every card, and then fails if any is not as it should be.
   *
   * @param insist whether to try again at once what the driver has refused
   */
  public void enforce(boolean insist) {
    if (daemon.detachedByOperator()) {
      actions.note("gpukeeper is detached, so the driver's drains wait for `gpukeeper attach`.");
      return;
    }
    List<String> problems = new ArrayList<>();
    Set<String> done = new HashSet<>();
    try {
      // A quarantine or release that comes meanwhile starts no pass of its own.
      for (int before = -1; before != done.size(); ) {
        before = done.size();
        LedgerState state = journal.state();
        for (String id : state.cards().keySet()) {
          GpuHistory card = state.of(id);
          if (NodeVerdicts.ID.matcher(id).matches()
              && done.add(id + " " + card.quarantine().isPresent())) {
            settle(id, card, insist).ifPresent(problems::add);
          }
        }
      }
    } finally {
      if (!actions.dryRun()) {
        daemon.attach();
      }
    }
    if (!problems.isEmpty()) {
      throw new EnforceException(String.join(" ", problems));
    }
  }

  private Optional<String> settle(String id, GpuHistory card, boolean insist) {
    Optional<LedgerRecord> last = card.lastDrainRecord();
    Optional<LedgerRecord> ofThisBoot = last.filter(entry -> entry.boot().equals(now.boot()));
    Optional<Before> ours = ofThisBoot.flatMap(Before::of);
    boolean wanted = card.quarantine().isPresent();
    try {
      if (wanted) {
        ofThisBoot.filter(entry -> !insist).ifPresent(entry -> holdBack(entry, card));
        drain(id, ours);
      } else if (ours.isPresent()) {
        undo(id, ours.get());
        journal.record(id, DrainRecords.ENDED, "");
      } else if (last.filter(entry -> DrainRecords.BEGUN.equals(entry.code())).isPresent()) {
        journal.record(id, DrainRecords.ENDED, "The drain ended with an earlier boot");
      }
      return Optional.empty();
    } catch (EnforceException e) {
      return Optional.of(
          "%s %s drained. %s"
              .formatted(GpuRef.shortId(id), wanted ? "is not" : "may still be", e.getMessage()));
    }
  }

  private void holdBack(LedgerRecord last, GpuHistory card) {
    if (DrainRecords.REFUSED.equals(last.code())
        && now.time().isBefore(last.time().plus(AFTER_REFUSAL))
        && card.quarantine().filter(filed -> filed.entry().time().isAfter(last.time())).isEmpty()) {
      throw new EnforceException(
          last.text() + " `gpukeeper enforce --driver-fence` tries again at once.");
    }
  }

  private void drain(String id, Optional<Before> begun) {
    if (begun.isPresent() && daemon.missesCard(id)) {
      return;
    }
    Optional<Found> found = driver.find(id);
    if (found.isEmpty()) {
      if (begun.isEmpty()) {
        actions.note(
            GpuRef.shortId(id) + " is gone, silent or drained by someone else, and is left.");
      }
      return;
    }
    Found card = found.get();
    if (driver.isDrained(card.address())) {
      return;
    }
    requireIdle(card);
    // A pass that was killed may have turned persistence mode off already.
    Before before =
        new Before(
            card.address(), card.persistent() || begun.filter(Before::persistent).isPresent());
    detachDaemon();
    if (!begun.equals(Optional.of(before))) {
      journal.recordDrain(id, before);
    }
    try {
      if (card.persistent()) {
        setPersistent(id, false);
      }
      setDrained(before, true);
    } catch (EnforceException refusal) {
      if (!driver.stuck()) {
        undo(id, before);
        journal.record(id, DrainRecords.REFUSED, String.valueOf(refusal.getMessage()));
      }
      throw refusal;
    }
  }

  private static void requireIdle(Found card) {
    List<GpuProcess> processes = card.processes();
    if (processes == null) {
      throw new EnforceException(
          "The driver does not say whether it has processes. Run enforce as root.");
    }
    if (!processes.isEmpty()) {
      throw new EnforceException(
          "It has processes %s. Let them end, and run enforce again."
              .formatted(processes.stream().map(GpuProcess::pid).limit(10).toList()));
    }
  }

  private void undo(String id, Before before) {
    boolean drained = driver.isDrained(before.address());
    if (drained) {
      detachDaemon();
      setDrained(before, false);
    }
    if (before.persistent()
        && (driver.find(id).filter(card -> !card.persistent()).isPresent()
            || (drained && actions.dryRun()))) {
      setPersistent(id, true);
    }
  }

  private void detachDaemon() {
    if (!actions.dryRun()) {
      daemon.detach();
    }
  }

  private void setDrained(Before card, boolean on) {
    actions.call(
        "nvmlDeviceModifyDrainState(%s, %d)".formatted(card.address(), on ? 1 : 0),
        () -> driver.setDrained(card.address(), on));
  }

  private void setPersistent(String id, boolean on) {
    actions.call(
        "nvmlDeviceSetPersistenceMode(%s, %d)".formatted(id, on ? 1 : 0),
        () -> driver.setPersistent(id, on));
  }
}
