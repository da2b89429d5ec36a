package gpukeeper.enforce.heal;

import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.heal.HealRecord.Attempt;
import gpukeeper.enforce.heal.HealRecord.Stage;
import gpukeeper.health.Remedy;
import gpukeeper.health.verdict.Finding;
import gpukeeper.node.Notice;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where healing stands. A lost card gets one reboot and then one power cycle, each within the
 * budget, and nothing more until it has worked again.
 *
 * @param record as it should be on the disk now
 * @param due what to do once the node is drained and idle
 * @param drains whether the node must be out of service for it
 * @param advice for the operator; may be empty
 */
public record Healing(HealRecord record, @Nullable Due due, boolean drains, String advice) {
  /** A BMC answers before it cuts the power. */
  private static final Duration POWER_CYCLE_TAKES = Duration.ofMinutes(10);

  /** The card may then be a repeat offender, or the budget spent, without our knowing. */
  private static final List<String> NO_STATE =
      List.of(Finding.LEDGER_UNREADABLE, Notice.STATE_FOLDER, Notice.STATE_FOLDER_GONE);

  private static final String BY_HAND = "power cycle the node";

  /**
   * A reboot or a power cycle.
   *
   * @param paid must be on the disk before the remedy is asked for
   */
  public record Due(Remedy remedy, HealRecord paid) {}

  public static Healing none(HealRecord record, String advice) {
    return new Healing(record, null, false, advice);
  }

  /**
   * Decides from what was tried before.
   *
   * @param fenced the fenced cards that jobs could get
   * @param rebooting whether Slurm has a reboot of the node in hand
   */
  public static Healing of(
      HealPolicy policy,
      HealRecord saved,
      NodeVerdicts verdicts,
      List<GpuVerdict> fenced,
      boolean rebooting,
      Instant now) {
    HealRecord record =
        saved.keeping(
            card ->
                verdicts
                    .gpu(card)
                    .map(gpu -> !gpu.health().works())
                    .orElse(verdicts.gpus().isEmpty()));
    List<String> lost = fenced.stream().filter(policy::mayMend).map(GpuVerdict::id).toList();
    if (lost.isEmpty()) {
      return none(record, "");
    }
    if (!rebooting && verdicts.causes().stream().anyMatch(it -> NO_STATE.contains(it.code()))) {
      return none(record, "no healing while the state folder cannot be used");
    }
    if (!rebooting && !policy.budgetLasts()) {
      return none(record, "no healing, as a reboot would empty the state folder and its budget");
    }
    List<Attempt> tried = record.keeping(lost::contains).attempts();
    List<Attempt> thisBoot =
        tried.stream().filter(it -> it.boot().equals(verdicts.boot())).toList();
    if (rebooting) {
      boolean ours = thisBoot.stream().anyMatch(it -> it.remedy() == Remedy.REBOOT);
      return new Healing(
          ours ? record.reached(Remedy.REBOOT, Stage.ASKED, now) : record, null, true, "rebooting");
    }
    for (Attempt attempt : thisBoot) {
      boolean reboot = attempt.remedy() == Remedy.REBOOT;
      if (attempt.stage() == Stage.PLANNED && (reboot || !policy.powerCycle().isEmpty())) {
        return due(record, new Due(attempt.remedy(), record.paidAt(now)));
      }
      if (!reboot
          && attempt.stage() == Stage.ASKED
          && now.isBefore(attempt.time().plus(POWER_CYCLE_TAKES))) {
        return new Healing(record, null, true, "waiting for the power cycle");
      }
    }
    boolean untried = tried.size() < lost.size();
    if (!untried && !thisBoot.isEmpty()) {
      return none(
          record,
          thisBoot.get(0).remedy() == Remedy.REBOOT
              ? "the reboot did not happen: reboot the node"
              : "slurm.power-cycle-command did not work: " + BY_HAND);
    }
    boolean cycled = tried.stream().allMatch(it -> it.remedy() == Remedy.POWER_CYCLE);
    if (!untried && cycled) {
      return none(record, "still gone after a power cycle: reseat or replace the card");
    }
    if (!untried && policy.powerCycle().isEmpty()) {
      return none(record, "still gone after a reboot: " + BY_HAND);
    }
    if (record.spentWithinADay(now).size() >= policy.perDay()) {
      return none(
          record,
          "the day's budget of %d reboots is spent: %s".formatted(policy.perDay(), BY_HAND));
    }
    Remedy remedy = untried ? Remedy.REBOOT : Remedy.POWER_CYCLE;
    return due(
        record, new Due(remedy, record.paying(now).planning(lost, remedy, verdicts.boot(), now)));
  }

  private static Healing due(HealRecord record, Due due) {
    String remedy = due.remedy() == Remedy.REBOOT ? "a reboot" : "a power cycle";
    return new Healing(record, due, true, remedy + " follows when the jobs have ended");
  }
}
