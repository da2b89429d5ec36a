package gpukeeper.enforce.driver;

import gpukeeper.api.DaemonClient;
import gpukeeper.api.Report;
import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.LedgerJournal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.gpu.CrashingCards;
import gpukeeper.gpu.DriverStatus.State;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.LedgerState;
import gpukeeper.health.detect.DriverRules;
import gpukeeper.installation.Installation;
import gpukeeper.source.nvml.ChildDrain;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.time.Duration;
import java.util.List;

/** Wires the driver-level fence to NVML, the ledger and the daemon. */
public final class DriverFencing implements DaemonHold {
  private static final Duration STEP_IN_DRIVER = Duration.ofSeconds(30);
  private static final Duration HANDOVER = Duration.ofSeconds(30);

  private final Installation installation;
  private final DaemonClient daemon;

  public DriverFencing(Installation installation) {
    this.installation = installation;
    this.daemon = new DaemonClient(installation.runFolder);
  }

  public void enforce(Actions actions, boolean insist) {
    if (installation.inDemo()) {
      actions.note("The simulated node has no driver, so nothing is drained.");
      return;
    }
    LedgerRecord.Stamp now = installation.now();
    NodeVerdicts none = new NodeVerdicts(now.boot(), List.of(), List.of());
    LedgerJournal journal = new LedgerJournal(installation, none, actions.dryRun());
    LedgerState state = journal.state();
    CrashingCards crashing = DriverRules.crashingCards(state, now.boot());
    new DriverFence(
            new ChildDrain(installation.nvml(), crashing),
            STEP_IN_DRIVER,
            this,
            now,
            actions,
            journal)
        .enforce(insist);
  }

  @Override
  public boolean detachedByOperator() {
    return installation.detach().stands() && !installation.detach().isForDrain();
  }

  @Override
  public boolean missesCard(String id) {
    return daemon
        .ifRunning()
        .filter(report -> report.ready() && report.driver().state() == State.UP)
        .filter(
            report ->
                report.gpus().stream().anyMatch(gpu -> gpu.id().equals(id) && gpu.index() == null))
        .isPresent();
  }

  @Override
  public void detach() {
    // One that was made since this pass began would be ended with ours.
    if (detachedByOperator()) {
      throw new EnforceException("gpukeeper was detached meanwhile. Run enforce again later.");
    }
    try {
      installation.detach().makeForDrain();
    } catch (IOException e) {
      throw cannotWrite(e);
    }
    if (!daemon.await(Report::isDetached, HANDOVER).map(Report::isDetached).orElse(true)) {
      throw new EnforceException(
          "The daemon cannot let go, because a call is stuck in the driver. Only a reboot ends"
              + " it.");
    }
  }

  @Override
  public void attach() {
    if (installation.detach().isForDrain()) {
      try {
        installation.detach().withdraw();
      } catch (IOException e) {
        throw cannotWrite(e);
      }
      // The scheduler's pass comes next, and needs the cards as they are now.
      daemon.await(Report::hasTriedTheDriver, HANDOVER);
    }
  }

  private static EnforceException cannotWrite(IOException e) {
    return new EnforceException(
        "Cannot write to the run folder: " + SafeFiles.explain(e) + ". Run enforce as root.");
  }
}
