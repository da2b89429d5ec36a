package gpukeeper.scheduler.htcondor.doctor;

import gpukeeper.doctor.DoctorContext;
import gpukeeper.doctor.DoctorReport;
import gpukeeper.doctor.SchedulerDoctor;
import gpukeeper.scheduler.htcondor.usage.AccountingStatus;
import java.nio.file.Path;

/**
 * Whether the daemon can follow the startd's jobs, by its own word: it may see other processes and
 * files than doctor does. Outside HTCondor's container this is all that can be checked.
 */
public record AccountingChecks(Path runFolder) implements SchedulerDoctor {
  private static final String HISTORY = "startd-history";

  /** Whether the daemon has found a startd. */
  @Override
  public boolean installed() {
    return AccountingStatus.read(runFolder).isPresent();
  }

  @Override
  public void examine(DoctorContext context, DoctorReport report) {
    if (context.daemonRuns()) {
      AccountingStatus.read(runFolder).ifPresent(status -> examine(status, report));
    }
    report.note(
        "startd",
        "HTCondor's programs are not on PATH here, so its side is unchecked.",
        "Run doctor in HTCondor's container too.");
  }

  /** After the checks of the startd's side, whose faults would only show here again. */
  void examine(StartdFacts facts, DoctorContext context, DoctorReport report) {
    if (!facts.setUp()
        || !context.daemonRuns()
        || report.isBroken(CronChecks.LINK)
        || report.isBroken(HandoverChecks.SNAPSHOT)
        || facts.handover().slotsError() != null) {
      return;
    }
    AccountingStatus status = AccountingStatus.read(runFolder).orElse(null);
    if (status != null) {
      examine(status, report);
    } else if (facts.handover().daemonFollows() && !report.isBroken(SlotChecks.MONITOR)) {
      report.broken(
          SlotChecks.MONITOR,
          "An earlier daemon followed this startd. The present one has not found it.",
          "Run the daemon outside HTCondor's container or in the same one, and let it see all of"
              + " /proc. If root does not start HTCondor, set htcondor.startd-uid.");
    }
  }

  private static void examine(AccountingStatus status, DoctorReport report) {
    if (status.slotsProblem() != null) {
      report.broken(
          SlotChecks.MONITOR,
          "The daemon cannot learn the startd's jobs, so it accounts for no new one: "
              + status.slotsProblem(),
          "Let the daemon's user read HTCondor's LOCK folder. In a container, make that folder a"
              + " volume.");
    } else if (status.historyProblem() != null) {
      report.note(
          HISTORY,
          "A job that the daemon misses gets no record, and an end that it misses stays unknown: "
              + status.historyProblem(),
          "Set STARTD_HISTORY to a file that the daemon's user may read. In a container, put it on"
              + " a volume.");
    }
  }
}
