package gpukeeper.scheduler.htcondor.doctor;

import gpukeeper.doctor.DoctorContext;
import gpukeeper.doctor.DoctorReport;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.doctor.StartdFacts.Life;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The cron configuration that the startd runs with. */
record CronChecks(StartdFacts facts, DoctorContext context, DoctorReport report) {
  static final String LINK = "cron";

  private static final String STOCK_METRICS = "SUM:GPUs, PEAK:GPUsMemory";
  private static final String EARLIER_METRICS =
      STOCK_METRICS
          + ", PEAK:GPUsEnergy, PEAK:GPUsMeanPower, PEAK:GPUsPeakPower, PEAK:GPUsCoverage";
  private static final String JOB_ATTRS = "STARTD_JOB_ATTRS";

  void examine() {
    if (!facts.setUp() && CronJob.isSetUp(facts.files())) {
      report.broken(
          LINK,
          "gpukeeper's lines are in the configuration files, but the startd has not read them.",
          "Run `condor_reconfig`.");
      return;
    }
    List<CronJob> jobs = facts.setUp() ? examineOurs() : examineMonitors();
    if (!report.isBroken(LINK)) {
      report.ok(
          LINK,
          "The startd has "
              + jobs.stream().map(CronJob::name).collect(Collectors.joining(", "))
              + " in order.");
    }
    noteUnreadChanges();
  }

  private List<CronJob> examineOurs() {
    List<CronJob> jobs = CronJob.ours(facts.knobs());
    List<CronJob> unlisted = jobs.stream().filter(job -> !job.listed()).toList();
    if (jobs.stream().anyMatch(job -> job.program().isEmpty())) {
      report.broken(
          LINK, "Only a part of gpukeeper's configuration is there.", Advice.setUp(context));
    } else if (!unlisted.isEmpty()) {
      displaced(unlisted);
    } else {
      String metrics =
          facts.hasEarlierText() ? EARLIER_METRICS : facts.knobs().raw("GPUKEEPER_METRICS");
      jobs.forEach(job -> examineJob(job, job.name().equals(CronJob.TOTALS) ? metrics : ""));
      examineText();
    }
    CronJob.monitors(facts.knobs()).forEach(this::examineRival);
    return jobs;
  }

  private void examineText() {
    if (facts.hasEarlierText()) {
      report.note(
          LINK,
          "The saved text is an earlier version's, so jobs get no GPUsAttemptUsage, GPUsIdleUsage"
              + " or GPUsEachUsage, and no upgrade can mend it.",
          Advice.setUp(context));
    } else if (ClassAd.items(facts.knobs().raw(JOB_ATTRS)).stream()
        .noneMatch("JobCurrentStartDate"::equalsIgnoreCase)) {
      report.broken(
          LINK,
          "A later line replaced " + JOB_ATTRS + ", so no figure is tied to its job's attempt.",
          "After that line, add `%1$s = $(%1$s) JobCurrentStartDate`, then %2$s"
                  .formatted(JOB_ATTRS, Advice.RECONFIG)
              + Advice.where(JOB_ATTRS));
    }
    if (new CronJob(CronJob.SNAPSHOT, facts.knobs()).value("MODE").equalsIgnoreCase("Periodic")) {
      report.note(
          LINK,
          "With an earlier version's lines, the collector learns of a change in health up to"
              + " UPDATE_INTERVAL late, and the StartLog may get a line every 5 s.",
          Advice.setUp(context));
    }
  }

  private void examineRival(CronJob job) {
    if (facts.state(job).life() == Life.RUNS || facts.isOn(job)) {
      report.broken(
          LINK,
          job.name() + " is on beside gpukeeper, and the startd lets its figures replace ours.",
          "After every `use feature : GPUs`, set `%s = OneShot` and `%s = false`, then %s"
              .formatted(job.knob("MODE"), job.knob("CONDITION"), Advice.RECONFIG));
    }
  }

  private List<CronJob> examineMonitors() {
    List<CronJob> monitors = CronJob.monitors(facts.knobs());
    CronJob stock = new CronJob(CronJob.STOCK, facts.knobs());
    List<CronJob> switchedOn = monitors.stream().filter(facts::isOn).toList();
    List<CronJob> jobs = switchedOn.isEmpty() ? monitors : switchedOn;
    if (monitors.isEmpty() && !stock.program().isEmpty()) {
      displaced(List.of(stock));
    } else if (monitors.isEmpty()) {
      report.broken(
          LINK,
          "No GPU monitor is in " + CronJob.LIST + ": neither gpukeeper nor the stock one.",
          Advice.setUp(context) + " For the stock monitor, add `use feature : GPUs` instead.");
    }
    jobs.forEach(job -> examineJob(job, STOCK_METRICS));
    if (!monitors.isEmpty()) {
      report.note(
          LINK,
          "gpukeeper is not set up in this startd, so short jobs get no usage and none gets"
              + " energy.",
          Advice.setUp(context));
    }
    return jobs;
  }

  private void displaced(List<CronJob> jobs) {
    String names = jobs.stream().map(CronJob::name).collect(Collectors.joining(" "));
    report.broken(
        LINK,
        CronJob.LIST + " lacks " + names + ": a later line replaced the list.",
        "After that line, add `%1$s = $(%1$s) %2$s`, then %3$s"
                .formatted(CronJob.LIST, names, Advice.RECONFIG)
            + Advice.where(CronJob.LIST));
  }

  private void examineJob(CronJob job, String metrics) {
    if (!facts.isOn(job)) {
      report.broken(
          LINK,
          "The startd does not start %s, since its CONDITION (%s) comes to %s."
              .formatted(job.name(), job.value("CONDITION"), facts.state(job).condition()),
          "Set `" + job.knob("CONDITION") + " = true`, then " + Advice.RECONFIG);
    }
    examineProgram(job);

    if (metrics.isEmpty() && !job.value("METRICS").isEmpty()) {
      remove(job, "METRICS", "with which the startd takes its ads for a monitor's");
    } else if (!job.hasMetrics(metrics)) {
      report.broken(
          LINK,
          "The METRICS of %s are '%s', and only what they name reaches a job."
              .formatted(job.name(), job.value("METRICS")),
          "Set `" + job.knob("METRICS") + " = " + metrics + "`, then " + Advice.RECONFIG);
    }
    if (!job.value("PREFIX").isEmpty()) {
      remove(job, "PREFIX", "which renames all that it reports");
    }
  }

  private void examineProgram(CronJob job) {
    AccessProblem obstacle = facts.state(job).obstacle();
    if (job.program().isEmpty() || (obstacle != null && obstacle.mode() == null)) {
      report.broken(
          LINK,
          "The program of " + job.name() + ", '" + job.program() + "', is missing.",
          facts.setUp()
              ? Advice.setUp(context)
              : "Install it or correct " + job.knob("EXECUTABLE") + ", then " + Advice.RESTART);
    } else if (obstacle != null && (obstacle.certain() || facts.isStopped(job))) {
      report.broken(
          LINK,
          "The condor user may not run " + job.program() + ", the program of " + job.name() + ".",
          obstacle.chmod() + " Then " + Advice.RESTART);
    }
  }

  private void remove(CronJob job, String part, String harm) {
    report.broken(
        LINK,
        job.name() + " has " + part + " set, " + harm + ".",
        "Remove " + job.knob(part) + ", then " + Advice.RECONFIG + Advice.where(job.knob(part)));
  }

  private void noteUnreadChanges() {
    Stream.of(facts.knobs(), facts.files())
        .flatMap(knobs -> knobs.names("(?i)STARTD_CRON_(JOBLIST|GPU.*)").stream())
        .filter(name -> !facts.knobs().raw(name).equals(facts.files().raw(name)))
        .findFirst()
        .ifPresent(
            name ->
                report.note(
                    LINK,
                    "The configuration files have another " + name + " than the running startd.",
                    "Run `condor_reconfig`."));
  }
}
