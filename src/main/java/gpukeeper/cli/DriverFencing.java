package gpukeeper.cli;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.driver.DaemonHold;
import gpukeeper.enforce.driver.DriverFence;
import gpukeeper.gpu.DriverStatus.State;
import gpukeeper.health.Entry;
import gpukeeper.nvml.Drain;
import gpukeeper.store.SafeFiles;
import java.io.IOException;
import java.time.Duration;
import java.util.List;

/** Wires the driver-level fence to NVML, the ledger and the daemon. */
final class DriverFencing implements DaemonHold {
  private static final Duration STEP_IN_DRIVER = Duration.ofSeconds(30);
  private static final Duration HANDOVER = Duration.ofSeconds(30);

  private final Site site;
  private final DaemonView daemon;

  DriverFencing(Site site) {
    this.site = site;
    this.daemon = new DaemonView(site.runFolder);
  }

  void enforce(Actions actions, boolean insist) {
    if (site.inDemo()) {
      actions.note("The simulated node has no driver, so nothing is drained.");
      return;
    }
    Entry.Stamp now = site.now();
    NodeVerdicts none = new NodeVerdicts(now.boot(), List.of(), List.of());
    LedgerJournal journal = new LedgerJournal(site, none, actions.dryRun());
    new DriverFence(new Drain(site.nvml()), STEP_IN_DRIVER, this, now, actions, journal)
        .enforce(insist);
  }

  @Override
  public boolean detachedByOperator() {
    return site.runFolder.detachWanted() && !site.runFolder.detachedForDrain();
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
    try {
      site.runFolder.detachForDrain();
    } catch (IOException e) {
      throw cannotWrite(e);
    }
    if (!daemon
        .await(DetachCommand::isDetached, HANDOVER)
        .map(DetachCommand::isDetached)
        .orElse(true)) {
      throw new EnforceException(
          "The daemon cannot let go, because a call is stuck in the driver. Only a reboot ends"
              + " it.");
    }
  }

  @Override
  public void attach() {
    if (site.runFolder.detachedForDrain()) {
      try {
        site.runFolder.setDetachWanted(false);
      } catch (IOException e) {
        throw cannotWrite(e);
      }
      // The scheduler's pass comes next, and needs the cards as they are now.
      daemon.await(AttachCommand::hasTried, HANDOVER);
    }
  }

  private static EnforceException cannotWrite(IOException e) {
    return new EnforceException(
        "Cannot write to the run folder: " + SafeFiles.explain(e) + ". Run enforce as root.");
  }
}
