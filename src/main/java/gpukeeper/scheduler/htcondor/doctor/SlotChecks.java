package gpukeeper.scheduler.htcondor.doctor;

import gpukeeper.doctor.DoctorContext;
import gpukeeper.doctor.DoctorReport;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.doctor.StartdFacts.Life;
import gpukeeper.util.Text;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;

/** Whether the cron jobs run, and what they print reaches the slots' ads and the collector. */
record SlotChecks(StartdFacts facts, DoctorContext context, DoctorReport report) {
  static final String MONITOR = "monitor";
  private static final String SLOT = "slot ad";
  private static final String COLLECTOR = "collector";

  /** Clocks differ, and one lost update is no fault. */
  private static final long SLACK_SECONDS = 60;

  /** A monitor gets this long for its first report, and a startd for its first update. */
  private static final Duration WARM_UP = Duration.ofSeconds(20);

  void examineOurs() {
    CronJob watcher = new CronJob(CronJob.WATCHER, facts.knobs());
    CronJob.ours(facts.knobs()).forEach(this::examineProcess);
    if (report.isBroken(MONITOR)) {
      return;
    }
    if (facts.handover().slotsError() != null) {
      report.broken(
          MONITOR,
          watcher.name() + " cannot name the jobs. " + facts.handover().slotsError(),
          "Let the condor user read its own startd (ALLOW_READ), then " + Advice.RECONFIG);
    } else if (facts.handover().daemonFollows()) {
      report.ok(MONITOR, "The daemon follows this startd's jobs.");
    } else if (isWarmingUp(watcher)) {
      report.note(MONITOR, "The daemon has yet to find this startd.", "Ask again in a minute.");
    } else {
      report.broken(
          MONITOR,
          "The daemon has not found this startd, so it accounts for no job.",
          "Let the daemon see all of /proc (no hidepid, ProtectProc or PID namespace). If root"
              + " does not start HTCondor, set htcondor.startd-uid.");
    }
    if (facts.firstSlot().raw("GpuStatsStale").isEmpty()) {
      report.broken(
          SLOT,
          "The slots lack GpuStatsStale, so no job that asks about it matches: a later line"
              + " replaced STARTD_ATTRS.",
          "After that line, add `STARTD_ATTRS = $(STARTD_ATTRS) GpuStatsStale`, then "
              + Advice.RECONFIG
              + Advice.where("STARTD_ATTRS"));
    }
    if (HandoverChecks.slotsHaveSnapshot(facts)) {
      report.ok(SLOT, "The startd's own ads have the current snapshot.");
    } else if (isWarmingUp(watcher)) {
      report.note(SLOT, "The startd has yet to read the snapshot.", "Ask again in a minute.");
    } else {
      report.broken(
          SLOT,
          "The startd's own ads lack the current snapshot.",
          "Look for GPUKEEPER in the StartLog, and for an SELinux denial. If its lines were"
              + " edited: "
              + Advice.setUp(context));
    }
  }

  void examineMonitors() {
    List<CronJob> monitors = CronJob.monitors(facts.knobs()).stream().filter(facts::isOn).toList();
    monitors.forEach(this::examineProcess);
    if (report.isBroken(MONITOR)) {
      return;
    }
    List<ClassAd> holders =
        facts.slots().stream().filter(slot -> !slot.ids("AssignedGPUs").isEmpty()).toList();
    // A new dynamic slot has to wait for the next report.
    List<ClassAd> silent =
        holders.stream()
            .filter(slot -> slot.names("(?i)(Uptime|Device)GPUs.*").isEmpty())
            .filter(slot -> !isNew(slot))
            .toList();
    if (silent.isEmpty()) {
      report.ok(SLOT, "The monitor's figures reach the startd's own ads.");
    } else if (monitors.stream().anyMatch(this::isWarmingUp)) {
      report.note(SLOT, "The monitor has yet to report.", "Ask again in a minute.");
    } else {
      ClassAd slot = silent.get(0);
      String ids =
          "Its SlotMergeConstraint must spell the GPUs as the slot does: "
              + String.join(", ", slot.ids("AssignedGPUs"))
              + ". Then "
              + Advice.RESTART;
      boolean someArrive = silent.size() < holders.size();
      report.broken(
          SLOT,
          "The monitor is on, but none of its figures reach "
              + slot.string("Name")
              + (someArrive
                  ? ", so it has other ids for that slot's GPUs."
                  : ". Its output never ends an ad, or it has other ids for the GPUs."),
          someArrive ? ids : "It must end each ad with a line `- TAG`, and flush it. " + ids);
    }
  }

  private boolean isNew(ClassAd slot) {
    return slot.raw("DynamicSlot").equals("true")
        && facts.now() - (long) slot.number("EnteredCurrentState") < WARM_UP.toSeconds();
  }

  private void examineProcess(CronJob job) {
    if (facts.state(job).life() == Life.SLEEPS_FOR_GOOD) {
      report.broken(
          MONITOR,
          "The stock monitor looks alive but sleeps for good, as it does after any CUDA or NVML"
              + " error.",
          "`timeout 20 %s` prints the error. Mend it, then %s Or let gpukeeper take over: %s"
              .formatted(job.program(), Advice.RESTART, Advice.setUp(context)));
    } else if (facts.isStopped(job) && !isNewStartd()) {
      report.broken(
          MONITOR,
          job.name() + " is not running: its program ended, or never started.",
          "Look for " + job.name() + " in the StartLog. Mend that, then " + Advice.RESTART);
    }
  }

  private boolean isNewStartd() {
    return facts.uptime().compareTo(WARM_UP) < 0;
  }

  private boolean isWarmingUp(CronJob job) {
    Duration age = facts.state(job).age();
    return age == null ? isNewStartd() : age.compareTo(WARM_UP) < 0;
  }

  void examineCollector() {
    if (facts.collector().problem() != null) {
      report.broken(
          COLLECTOR,
          "The collector does not answer (" + facts.collector().problem() + ").",
          "On the central manager, run `condor_on -daemon collector`. Here, check COLLECTOR_HOST.");
      return;
    }
    ClassAd newest =
        ClassAd.all(facts.collector().text()).stream()
            .max(Comparator.comparingDouble(slot -> slot.number("LastHeardFrom")))
            .orElse(null);
    String fix =
        "`condor_reconfig -daemon startd` sends an update. If none arrives, see the CollectorLog"
            + " and ALLOW_ADVERTISE_STARTD on the central manager.";
    if (newest == null) {
      if (isNewStartd()) {
        report.note(COLLECTOR, "It has yet to hear of this new startd.", "Ask again in a minute.");
      } else {
        report.broken(COLLECTOR, "The collector has no ad from this startd.", fix);
      }
      return;
    }
    long age = Math.max(0, facts.now() - (long) newest.number("LastHeardFrom"));
    String copy =
        "Its copy of the slots is %s old, and UPDATE_INTERVAL is %d s."
            .formatted(Text.span(Duration.ofSeconds(age)), facts.updateInterval());
    if (age > 2 * facts.updateInterval() + SLACK_SECONDS) {
      report.broken(COLLECTOR, copy, fix);
    } else if (facts.setUp() && !newest.hasNumber("GpuStatsFormatVersion")) {
      report.ok(COLLECTOR, copy + " The snapshot comes with the next update.");
    } else {
      report.ok(COLLECTOR, copy);
    }
  }
}
