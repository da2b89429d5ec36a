package gpukeeper.daemon;

import gpukeeper.config.Setting;
import gpukeeper.config.Settings;
import gpukeeper.health.detect.Occupancy;
import gpukeeper.host.ProcessTable;
import gpukeeper.jobs.Accountant;
import gpukeeper.scheduler.JobContext;
import gpukeeper.scheduler.kubernetes.Kubernetes;
import gpukeeper.scheduler.kubernetes.PodJobs;

/** Tells the rules which cards a scheduler has not given out. */
final class ScheduledCards implements Occupancy {
  private final Accountant accountant;
  private final ProcessTable processes;

  /** Such a scheduler does not tell of its jobs, so their processes must be in sight. */
  private final boolean untoldScheduler;

  ScheduledCards(JobContext jobs) {
    Settings settings = jobs.installation().settings;
    accountant = jobs.accountant();
    processes = new ProcessTable(settings.get(Setting.SYS_ROOT));
    boolean enforced = Schedulers.named(settings.get(Schedulers.ENFORCED)).isPresent();
    untoldScheduler = (Kubernetes.isExpected(jobs) || enforced) && processes.isTheHosts();
  }

  @Override
  public boolean isFree(String uuid) {
    boolean told = accountant.hearsOfJobsBesides(PodJobs.SCHEDULER);
    return (told || untoldScheduler) && !accountant.isHeld(uuid) && !accountant.isForeign(uuid);
  }

  @Override
  public boolean isDead(long pid) {
    return processes.isKnownDead(pid);
  }
}
