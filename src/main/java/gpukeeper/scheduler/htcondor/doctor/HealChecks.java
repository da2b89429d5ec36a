package gpukeeper.scheduler.htcondor.doctor;

import gpukeeper.doctor.DoctorContext;
import gpukeeper.doctor.DoctorReport;
import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.heal.HealPolicy;
import gpukeeper.scheduler.htcondor.fence.Reboot;
import gpukeeper.scheduler.htcondor.fleet.CondorFleet;
import gpukeeper.util.Program;
import org.jspecify.annotations.Nullable;

/** Whether each step of healing could be taken, and the node could get its turn for it. */
public record HealChecks(HealPolicy policy, Reboot reboot, boolean evict) {
  private static final String HEAL = "htcondor-heal";
  private static final String TURN = "htcondor-turn";

  void examine(@Nullable StartdFacts facts, DoctorContext context, DoctorReport report) {
    if (policy.enabled()) {
      examineSteps(context, report);
    }
    if (policy.enabled() && facts != null && diesWithoutAGpu(facts)) {
      report.note(
          HEAL,
          "The slots ask for a fixed number of GPUs, so this startd does not start while one is"
              + " gone. Healing goes on, but the other cards do no work meanwhile.",
          "Use one partitionable slot with GPUs=100%.");
    }
    if (policy.enabled() && facts != null && !facts.setUp()) {
      report.note(
          HEAL,
          "A monitor such as condor_gpu_utilization keeps the cards open, and the driver resets"
              + " none that is in use. Each reset would then end in a reboot.",
          "Replace it with the lines of `gpukeeper setup htcondor`.");
    }
    if (policy.enabled() || evict) {
      examineAccess(report);
    }
  }

  private void examineSteps(DoctorContext context, DoctorReport report) {
    String on = "htcondor.heal is on, but ";
    if (!context.enforced().equals("htcondor")) {
      report.broken(
          HEAL,
          on + "enforce.scheduler is not htcondor.",
          "Set it, and enable enforce's systemd units.");
    }
    if (!policy.budgetLasts()) {
      report.broken(
          HEAL,
          on + "a reboot would empty the state folder and its budget.",
          "Put the state folder on a disk.");
    }
    String find = "Name a program on enforce's PATH, or give its whole path.";
    reboot.whyImpossible().ifPresent(why -> report.broken(HEAL, on + why + ".", find));
    boolean cycles = !policy.powerCycle().isEmpty();
    if (cycles && Program.onPath(policy.powerCycle().get(0)).isEmpty()) {
      report.broken(HEAL, on + "the program of htcondor.power-cycle-command is not found.", find);
    }
    if (!report.isBroken(HEAL)) {
      report.ok(
          HEAL,
          cycles
              ? "A failed card gets a reset, a reboot and a power cycle."
              : "A failed card gets a reset and a reboot. No power-cycle-command is set.");
    }
  }

  /** From 24.2 on a startd leaves out the slot that it cannot fill. */
  private static boolean diesWithoutAGpu(StartdFacts facts) {
    return !facts.isAtLeast("24.2.0")
        && facts.files().names("(?i)SLOT_TYPE_\\d+").stream()
            .anyMatch(
                type -> facts.files().raw(type).matches("(?i).*gpus *[=:] *\\d++(?! *[%/]).*"));
  }

  private static void examineAccess(DoctorReport report) {
    if (!"root".equals(System.getProperty("user.name"))) {
      report.note(TURN, "Only root can tell whether it may ask for a turn.", "Run doctor as root.");
      return;
    }
    try {
      new CondorFleet(new Actions(true, step -> {})).checkAccess();
      report.ok(TURN, "The collector lets this node ask for its turn.");
    } catch (EnforceException e) {
      report.broken(
          TURN, "This node can get no turn to reset, reboot or evict. " + e.problem, e.remedy);
    }
  }
}
