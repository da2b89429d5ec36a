package gpukeeper.scheduler.htcondor.doctor;

import gpukeeper.doctor.DoctorContext;
import gpukeeper.doctor.DoctorReport;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.StartdConfig;
import gpukeeper.scheduler.htcondor.doctor.StartdFacts.Handover;
import gpukeeper.scheduler.htcondor.doctor.StartdFacts.Hook;
import gpukeeper.util.Text;
import java.nio.file.Path;

/** How gpukeeper's figures get to the startd, and a job's last ones to its starter. */
record HandoverChecks(StartdFacts facts, DoctorContext context, DoctorReport report) {
  static final String SNAPSHOT = "snapshot";
  private static final String HOOK = "hook";
  private static final String POST_CMD = "STARTER_ALLOW_JOB_PRE_AND_POST_CMD";
  private static final String NESTED = "STARTER_NESTED_SCRATCH";
  private static final String NESTED_FROM = "25.4";
  private static final String LATE =
      " A job's figures are then as old as its slot's last update of the collector.";

  void examineSnapshot() {
    Handover files = facts.handover();
    Path file = context.runFolder().machineAd();
    AccessProblem obstacle = files.obstacle();
    String daemonFix =
        context.daemonRuns()
            ? "See the daemon's log, and whether that folder is full."
            : "Run `systemctl restart gpukeeper`.";
    String stray = files.strayFolder();
    if (stray != null) {
      report.broken(
          SNAPSHOT,
          "The startd's cron jobs read the run folder %s, and gpukeeper's is %s."
              .formatted(stray, context.runFolder().path()),
          context.daemonRuns()
              ? Advice.setUp(context)
              : "Give the daemon and doctor `--run-dir " + Advice.word(Path.of(stray)) + "`.");
    } else if (obstacle != null && obstacle.mode() == null) {
      report.broken(SNAPSHOT, file + " is missing.", daemonFix);
    } else if (obstacle != null && (obstacle.certain() || !slotsHaveSnapshot(facts))) {
      report.broken(SNAPSHOT, "The condor user cannot read " + file + ".", obstacle.chmod());
    } else if (files.snapshot() == null) {
      report.note(SNAPSHOT, "This user cannot read " + file + ".", "Run doctor as root.");
    } else if (files.snapshotAge().compareTo(StartdConfig.STALE_AFTER) > 0) {
      report.broken(SNAPSHOT, file + " is " + Text.span(files.snapshotAge()) + " old.", daemonFix);
    } else {
      report.ok(SNAPSHOT, file + " is fresh, and the condor user can read it.");
    }
  }

  /** The startd keeps old attributes when its cron job prints none. */
  static boolean slotsHaveSnapshot(StartdFacts facts) {
    ClassAd file = facts.handover().snapshot();
    ClassAd slot = facts.firstSlot();
    return slot.hasNumber("GpuStatsFormatVersion")
        && (file == null
            || !file.hasNumber("GpuStatsLastRun")
            || file.number("GpuStatsLastRun") - slot.number("GpuStatsLastRun")
                <= (double) StartdConfig.STALE_AFTER.toSeconds());
  }

  void examineHook() {
    switch (facts.route()) {
      case "hook" -> examineExitHook();
      case "sandbox" -> examineSandbox();
      default -> noteOff();
    }
    if (facts.route().matches("hook|sandbox") && !report.isBroken(HOOK)) {
      report.ok(HOOK, "A job's last figures take the " + facts.route() + " route.");
      examinePrepareHooks();
    }
  }

  private void examineExitHook() {
    String knob = StartdFacts.hookKnob(Hook.JOB_EXIT, facts.starterKnobs());
    String hook = facts.starterKnobs().raw(knob);
    if (facts.isAtLeast(NESTED_FROM)) {
      report.broken(
          HOOK,
          "From HTCondor 25.4 on, an exit hook keeps a job with file transfer from finishing.",
          setRoute("sandbox"));
    } else if (isOn(NESTED, false)) {
      report.broken(
          HOOK,
          "With " + NESTED + ", the exit hook cannot write a job's .update.ad." + LATE,
          "Set `" + NESTED + " = false`, then " + Advice.RECONFIG + Advice.where(NESTED));
    } else if (hook.isEmpty()) {
      report.broken(
          HOOK,
          "The starter has no exit hook: a later line changed its hook keyword." + LATE,
          "Move gpukeeper's file behind that line, then "
              + Advice.RECONFIG
              + Advice.where("STARTER_JOB_HOOK_KEYWORD STARTER_DEFAULT_JOB_HOOK_KEYWORD"));
    } else if (!isOurs(Hook.JOB_EXIT)) {
      report.broken(
          HOOK,
          knob + " = " + hook + " displaces gpukeeper's exit hook." + LATE,
          "To have both, " + Advice.callOurHook(context));
    }
  }

  private void examineSandbox() {
    if (!isOn(NESTED, facts.isAtLeast(NESTED_FROM))) {
      report.broken(
          HOOK,
          "Without " + NESTED + ", gpukeeper cannot write a job's .update.ad." + LATE,
          facts.isAtLeast(NESTED_FROM)
              ? "Set `" + NESTED + " = true`, then " + Advice.RECONFIG + Advice.where(NESTED)
              : setRoute("hook"));
    } else if (isOn("STARTD_ENFORCE_DISK_LIMITS", false) && isOn("LVM_HIDE_MOUNT", true)) {
      report.broken(
          HOOK,
          "STARTD_ENFORCE_DISK_LIMITS hides each job's .update.ad from gpukeeper, and from the"
              + " startd too. Jobs get no figures.",
          "Set `LVM_HIDE_MOUNT = false`, then " + Advice.RESTART);
    }
  }

  private void noteOff() {
    if (facts.hasEarlierText()) {
      report.note(
          HOOK,
          "GPUKEEPER_UPDATE_AD is off, as an earlier version's text had it on all but HTCondor 23.9"
              + " and 25.14, so short jobs get no figures. Saving the text again gets them exact"
              + " ones.",
          Advice.setUp(context));
    } else {
      report.note(
          HOOK,
          "GPUKEEPER_UPDATE_AD is " + facts.route() + "." + LATE,
          "For exact figures, leave `--update-ad off` out. " + Advice.setUp(context));
    }
  }

  private String setRoute(String route) {
    return facts.hasEarlierText()
        ? Advice.setUp(context)
        : "Set `GPUKEEPER_UPDATE_AD = %s` above the include in gpukeeper's file, then %s%s"
            .formatted(route, Advice.RECONFIG, Advice.where("GPUKEEPER_UPDATE_AD"));
  }

  private boolean isOn(String knob, boolean byDefault) {
    String value = facts.starterKnobs().raw(knob);
    return value.isEmpty() ? byDefault : !value.matches("(?i)false|0");
  }

  private void examinePrepareHooks() {
    if (!isOurs(Hook.PREPARE_JOB)) {
      noteMissing(
          Hook.PREPARE_JOB,
          "guard",
          "a job whose GPU is fenced while its input is on its way starts on that GPU.");
    }
    if (!facts.route().equals("sandbox")) {
      return;
    }
    String untold =
        "a job is neither told of its GPU's failure nor retried for it, and its figures may outlast"
            + " its attempt.";
    if (!isOurs(Hook.PREPARE_JOB_BEFORE_TRANSFER)) {
      noteMissing(Hook.PREPARE_JOB_BEFORE_TRANSFER, "prepare", untold);
    }
    if (!facts.starterKnobs().raw(POST_CMD).matches("(?is)true|.*gpukeeper-job-final.*")) {
      report.note(
          HOOK,
          POST_CMD + " does not allow gpukeeper's PostCmd, so " + untold,
          "Give it the value in "
              + Advice.word(context.home().resolve("libexec/gpukeeper-startd.conf"))
              + ", then "
              + Advice.RECONFIG
              + Advice.where(POST_CMD));
    }
  }

  private void noteMissing(Hook hook, String program, String effect) {
    String knob = StartdFacts.hookKnob(hook, facts.starterKnobs());
    String ours = Advice.word(context.home().resolve("libexec/gpukeeper-job-" + program));
    report.note(
        HOOK,
        knob + " does not run gpukeeper's hook, so " + effect,
        facts.starterKnobs().raw(knob).isEmpty()
            ? "Set it to " + ours + ", then " + Advice.RECONFIG
            : "To have both, end that hook's script with the line `" + ours + "`.");
  }

  private boolean isOurs(Hook hook) {
    return facts.handover().ourHooks().contains(hook);
  }
}
