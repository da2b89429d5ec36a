package gpukeeper.scheduler.htcondor.doctor;

import gpukeeper.doctor.DoctorContext;
import gpukeeper.doctor.DoctorReport;
import gpukeeper.doctor.SchedulerDoctor;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.Startd;
import gpukeeper.util.Program;
import gpukeeper.util.Threads;
import java.io.File;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The chain from the snapshot to a job's history, with gpukeeper or with another monitor. */
public final class CondorDoctor implements SchedulerDoctor {
  private static final String STARTD = "startd";

  /** A reconfiguration ends our watcher, and the startd takes a second or two to start another. */
  private static final Duration SECOND_LOOK_AFTER = Duration.ofSeconds(3);

  /**
   * The settings of {@code enforce}.
   *
   * @param file null for the default
   */
  public record Fencing(@Nullable File file, boolean evict) {}

  private final Fencing fencing;
  private final HealChecks healing;

  public CondorDoctor(Fencing fencing, HealChecks healing) {
    this.fencing = fencing;
    this.healing = healing;
  }

  @Override
  public boolean installed() {
    return Program.onPath(Startd.CONFIG_VAL).isPresent();
  }

  @Override
  public boolean needsDaemon() {
    ClassAd knobs = ClassAd.knobs(StartdProbe.configurationFiles().text(), "STARTD");
    return CronJob.isSetUp(knobs)
        || (CronJob.monitors(knobs).isEmpty()
            && new CronJob(CronJob.STOCK, knobs).program().isEmpty());
  }

  @Override
  public void examine(DoctorContext context, DoctorReport report) {
    Answer configuration = StartdProbe.configurationFiles();
    if (configuration.problem() != null) {
      report.broken(
          "configuration",
          "HTCondor cannot read its configuration (" + configuration.problem() + ").",
          "Mend that line or CONDOR_CONFIG before any reconfiguration, which would end the"
              + " startd.");
      return;
    }
    StartdFacts facts =
        examineNode(new StartdProbe(context, configuration.text()), context, report);
    healing.examine(facts, context, report);
    String id = context.job();
    if (id == null) {
      return;
    }
    if (!id.matches("\\d+(\\.\\d+)?")) {
      report.note(JobChecks.JOB, id + " is not an id of HTCondor's, such as 1234.0.", null);
      return;
    }
    JobChecks checks = new JobChecks(id.contains(".") ? id : id + ".0", facts, context, report);
    checks.examine(new JobSearch(checks.job(), context.attribute()).find(checks::ranHere));
  }

  private @Nullable StartdFacts examineNode(
      StartdProbe probe, DoctorContext context, DoctorReport report) {
    try {
      StartdFacts facts = probe.look();
      DoctorReport trial = new DoctorReport();
      AccountingChecks accounting = new AccountingChecks(context.runFolder().path());
      diagnose(facts, context, trial);
      accounting.examine(facts, context, trial);
      if (facts.setUp() && trial.isBroken(SlotChecks.MONITOR)) {
        Threads.pause(SECOND_LOOK_AFTER);
        facts = probe.look();
      }
      diagnose(facts, context, report);
      accounting.examine(facts, context, report);
      return facts;
    } catch (StartdProbe.NoStartd none) {
      report.broken(
          STARTD,
          "No startd answers on this machine (" + none.getMessage() + ").",
          "Run `condor_on -daemon startd`, or `systemctl start condor`. The StartLog says why it"
              + " ended. If it runs, check CONDOR_CONFIG and ALLOW_READ.");
      return null;
    }
  }

  /** A link is passed over where an earlier, broken one would only show in it again. */
  void diagnose(StartdFacts facts, DoctorContext context, DoctorReport report) {
    int gpus = GpuChecks.idsOf(facts).size();
    if (gpus == 0) {
      report.broken(
          STARTD,
          "The startd has no GPU ids: `use feature : GPUs` is missing, or it found no GPU.",
          "Add `use feature : GPUs` and see that condor_gpu_discovery lists them, then "
              + Advice.RESTART);
    } else {
      report.ok(STARTD, "HTCondor " + facts.version() + " answers, with " + gpus + " GPUs.");
    }
    HandoverChecks handover = new HandoverChecks(facts, context, report);
    SlotChecks slots = new SlotChecks(facts, context, report);
    GpuChecks cards = new GpuChecks(facts, context, report);
    if (facts.setUp()) {
      handover.examineSnapshot();
    }
    new CronChecks(facts, context, report).examine();
    cards.examineIds();
    boolean fed = !report.isBroken(CronChecks.LINK) && !report.isBroken(HandoverChecks.SNAPSHOT);
    if (fed && facts.setUp() && context.daemonRuns()) {
      slots.examineOurs();
    } else if (fed && !facts.setUp() && !report.isBroken(GpuChecks.IDS)) {
      slots.examineMonitors();
    }
    if (facts.setUp()) {
      handover.examineHook();
    }
    slots.examineCollector();
    new FenceChecks(facts, context, fencing, report).examine();
    cards.examineSharing();
  }
}
