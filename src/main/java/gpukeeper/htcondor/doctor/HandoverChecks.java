package gpukeeper.htcondor.doctor;

import gpukeeper.doctor.Checkup;
import gpukeeper.doctor.Patient;
import gpukeeper.gpu.Text;
import gpukeeper.htcondor.doctor.Facts.Handover;
import java.nio.file.Path;
import java.time.Duration;

/** How gpukeeper's figures get to the startd, and a job's last ones to its starter. */
record HandoverChecks(Facts facts, Patient patient, Checkup checkup) {
  static final String SNAPSHOT = "snapshot";
  static final String HOOK = "hook";

  private static final Duration STALE = Duration.ofSeconds(30);

  void examineSnapshot() {
    Handover files = facts.handover();
    Path file = patient.runFolder().machineAd();
    Obstacle obstacle = files.obstacle();
    String daemonFix =
        patient.daemonRuns()
            ? "See the daemon's log, and whether that folder is full."
            : "Run `systemctl restart gpukeeper`.";
    if (!files.strayFolders().isEmpty()) {
      String stray = files.strayFolders().get(0);
      checkup.broken(
          SNAPSHOT,
          "The startd's cron jobs read the run folder %s, and gpukeeper's is %s."
              .formatted(stray, patient.runFolder().path()),
          patient.daemonRuns()
              ? Advice.setUp(patient)
              : "Give the daemon and doctor `--run-dir " + Advice.word(Path.of(stray)) + "`.");
    } else if (obstacle != null && obstacle.mode() == null) {
      checkup.broken(SNAPSHOT, file + " is missing.", daemonFix);
    } else if (obstacle != null && (obstacle.certain() || !slotsHaveSnapshot(facts))) {
      checkup.broken(SNAPSHOT, "The condor user cannot read " + file + ".", obstacle.chmod());
    } else if (files.snapshot() == null) {
      checkup.note(SNAPSHOT, "This user cannot read " + file + ".", "Run doctor as root.");
    } else if (files.snapshotAge().compareTo(STALE) > 0) {
      checkup.broken(SNAPSHOT, file + " is " + Text.span(files.snapshotAge()) + " old.", daemonFix);
    } else {
      checkup.ok(SNAPSHOT, file + " is fresh, and the condor user can read it.");
    }
  }

  /** The startd keeps old attributes when its cron job prints none. */
  static boolean slotsHaveSnapshot(Facts facts) {
    Ad file = facts.handover().snapshot();
    Ad slot = facts.firstSlot();
    return slot.hasNumber("GpuStatsFormatVersion")
        && (file == null
            || !file.hasNumber("GpuStatsLastRun")
            || file.number("GpuStatsLastRun") - slot.number("GpuStatsLastRun")
                <= (double) STALE.toSeconds());
  }

  void examineHook() {
    String knob = Facts.exitHookKnob(facts.starterKnobs());
    String hook = facts.starterKnobs().raw(knob);
    String late = " A job's figures are then as old as its slot's last update of the collector.";
    if (facts.majorVersion() >= 25 && facts.route().equals("hook")) {
      checkup.broken(
          HOOK,
          "On HTCondor 25 an exit hook keeps a job with file transfer from finishing.",
          "Set `GPUKEEPER_UPDATE_AD = sandbox` in gpukeeper's file, then " + Advice.RECONFIG);
    } else if (facts.route().equals("hook") && hook.isEmpty()) {
      checkup.broken(
          HOOK,
          "The starter has no exit hook: a later line changed its hook keyword." + late,
          "Move gpukeeper's file behind that line, then "
              + Advice.RECONFIG
              + Advice.where("STARTER_JOB_HOOK_KEYWORD STARTER_DEFAULT_JOB_HOOK_KEYWORD"));
    } else if (facts.route().equals("hook") && !facts.handover().exitHookIsOurs()) {
      checkup.broken(
          HOOK,
          knob + " = " + hook + " displaces gpukeeper's exit hook." + late,
          "To have both, " + Advice.callOurHook(patient));
    } else if (facts.route().equals("sandbox")
        && facts.starterKnobs().raw("STARTER_NESTED_SCRATCH").equalsIgnoreCase("false")) {
      checkup.broken(
          HOOK,
          "Without STARTER_NESTED_SCRATCH, gpukeeper cannot write a job's .update.ad." + late,
          "Set `STARTER_NESTED_SCRATCH = true`, then " + Advice.RECONFIG);
    } else if (facts.route().matches("hook|sandbox")) {
      checkup.ok(HOOK, "A job's last figures take the " + facts.route() + " route.");
    } else {
      checkup.note(
          HOOK,
          "GPUKEEPER_UPDATE_AD is off." + late,
          "For exact figures, try `gpukeeper setup htcondor --update-ad on` on one node.");
    }
  }
}
