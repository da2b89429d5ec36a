package gpukeeper.daemon;

import gpukeeper.config.EnforceSettings;
import gpukeeper.config.Setting;
import gpukeeper.health.detect.Occupancy;
import gpukeeper.host.ProcessTable;
import gpukeeper.installation.Installation;
import gpukeeper.jobs.Accountant;
import gpukeeper.scheduler.kubernetes.PodJobs;

/** Tells the rules which cards a scheduler has not given out. */
public final class ScheduledCards implements Occupancy {
  private final Accountant accountant;
  private final ProcessTable processes;

  /** Such a scheduler does not tell of its jobs, so their processes must be in sight. */
  private final boolean untoldScheduler;

  public ScheduledCards(Installation installation, Accountant accountant, boolean kubernetes) {
    this.accountant = accountant;
    processes = new ProcessTable(installation.settings.get(Setting.SYS_ROOT));
    boolean enforced =
        installation.settings.get(EnforceSettings.SCHEDULER) != EnforceSettings.SchedulerName.NONE;
    untoldScheduler = (kubernetes || enforced) && processes.isTheHosts();
  }

  @Override
  public boolean isFree(String uuid) {
    boolean told = accountant.hearsOfJobsBesides(PodJobs.SCHEDULER);
    return (told || untoldScheduler) && !accountant.isHeld(uuid);
  }

  @Override
  public boolean isDead(long pid) {
    return processes.isKnownDead(pid);
  }
}
