package gpukeeper.htcondor.doctor;

import gpukeeper.doctor.Checkup;
import gpukeeper.doctor.Patient;
import gpukeeper.doctor.SchedulerDoctor;
import gpukeeper.host.Program;
import gpukeeper.htcondor.doctor.Facts.Answer;
import gpukeeper.sampling.Threads;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The chain from the snapshot to a job's history, with gpukeeper or with another monitor. */
public final class CondorDoctor implements SchedulerDoctor {
  static final String STARTD = "startd";

  /** A reconfiguration ends our watcher, and the startd takes a second or two to start another. */
  private static final Duration SECOND_LOOK_AFTER = Duration.ofSeconds(3);

  @Override
  public String name() {
    return "htcondor";
  }

  @Override
  public boolean installed() {
    return Program.onPath(Condor.CONFIG_VAL).isPresent();
  }

  @Override
  public boolean needsDaemon() {
    Ad knobs = Ad.knobs(Condor.configurationFiles().text(), "STARTD");
    return CronJob.isSetUp(knobs)
        || (CronJob.monitors(knobs).isEmpty()
            && new CronJob(CronJob.STOCK, knobs).program().isEmpty());
  }

  @Override
  public void examine(Patient patient, Checkup checkup) {
    Answer configuration = Condor.configurationFiles();
    if (configuration.problem() != null) {
      checkup.broken(
          "configuration",
          "HTCondor cannot read its configuration (" + configuration.problem() + ").",
          "Mend that line or CONDOR_CONFIG before any reconfiguration, which would end the"
              + " startd.");
      return;
    }
    Facts facts = examineNode(new Probe(patient, configuration.text()), patient, checkup);
    String id = patient.job();
    if (id == null) {
      return;
    }
    if (!id.matches("\\d+(\\.\\d+)?")) {
      checkup.note(JobChecks.JOB, id + " is not an id of HTCondor's, such as 1234.0.", null);
      return;
    }
    JobChecks checks = new JobChecks(id.contains(".") ? id : id + ".0", facts, patient, checkup);
    checks.examine(new JobSearch(checks.job(), patient.attribute()).find(checks::ranHere));
  }

  private static @Nullable Facts examineNode(Probe probe, Patient patient, Checkup checkup) {
    try {
      Facts facts = probe.look();
      Checkup trial = new Checkup();
      diagnose(facts, patient, trial);
      if (facts.setUp() && trial.isBroken(SlotChecks.MONITOR)) {
        Threads.pause(SECOND_LOOK_AFTER);
        facts = probe.look();
      }
      diagnose(facts, patient, checkup);
      return facts;
    } catch (Probe.NoStartd none) {
      checkup.broken(
          STARTD,
          "No startd answers on this machine (" + none.getMessage() + ").",
          "Run `condor_on -daemon startd`, or `systemctl start condor`. The StartLog says why it"
              + " ended. If it runs, check CONDOR_CONFIG and ALLOW_READ.");
      return null;
    }
  }

  /** A link is passed over where an earlier, broken one would only show in it again. */
  static void diagnose(Facts facts, Patient patient, Checkup checkup) {
    int gpus = GpuChecks.idsOf(facts).size();
    if (gpus == 0) {
      checkup.broken(
          STARTD,
          "The startd has no GPU ids: `use feature : GPUs` is missing, or it found no GPU.",
          "Add `use feature : GPUs` and see that condor_gpu_discovery lists them, then "
              + Advice.RESTART);
    } else {
      checkup.ok(STARTD, "HTCondor " + facts.version() + " answers, with " + gpus + " GPUs.");
    }
    HandoverChecks handover = new HandoverChecks(facts, patient, checkup);
    SlotChecks slots = new SlotChecks(facts, patient, checkup);
    GpuChecks cards = new GpuChecks(facts, patient, checkup);
    if (facts.setUp()) {
      handover.examineSnapshot();
    }
    new CronChecks(facts, patient, checkup).examine();
    cards.examineIds();
    boolean fed = !checkup.isBroken(CronChecks.LINK) && !checkup.isBroken(HandoverChecks.SNAPSHOT);
    if (fed && facts.setUp() && patient.daemonRuns()) {
      slots.examineOurs();
    } else if (fed && !facts.setUp() && !checkup.isBroken(GpuChecks.IDS)) {
      slots.examineMonitors();
    }
    if (facts.setUp()) {
      handover.examineHook();
    }
    slots.examineCollector();
    cards.examineFences();
    cards.examineSharing();
  }
}
