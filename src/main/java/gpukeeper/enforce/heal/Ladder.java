package gpukeeper.enforce.heal;

import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.Standing;
import gpukeeper.enforce.heal.HealRecord.Attempt;
import gpukeeper.enforce.heal.HealRecord.Stage;
import gpukeeper.enforce.heal.Rung.State;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Remedy;
import gpukeeper.health.verdict.Fence;
import gpukeeper.health.verdict.Finding;
import gpukeeper.node.Notice;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The node's next step, from what was tried before and within the budget. It does no I/O.
 *
 * @param record as it should be on the disk now
 * @param goingDown whether a reboot or a power cycle is under way
 * @param advice for the operator; may be empty
 */
record Ladder(
    HealRecord record, @Nullable Due due, boolean goingDown, boolean settling, String advice) {
  /** A fault of the node that comes back so soon has not been mended by the last step. */
  private static final Duration NODE_PROBATION = Duration.ofDays(1);

  /** The card may then be a repeat offender, or the budget spent, without our knowing. */
  private static final List<String> NO_STATE =
      List.of(Finding.LEDGER_UNREADABLE, Notice.STATE_FOLDER, Notice.STATE_FOLDER_GONE);

  /**
   * A remedy to take once nothing is in its way.
   *
   * @param cards those that it is for, and perhaps {@link LedgerRecord#NODE}; a reset takes the
   *     first of them that is free
   * @param paid whether the budget has it already
   */
  record Due(Remedy remedy, List<String> cards, boolean paid) {}

  static Ladder none(HealRecord record, String advice) {
    return new Ladder(record, null, false, false, advice);
  }

  /** {@code testDue} are the cards whose test has yet to show how they are. */
  static Ladder of(
      HealPolicy policy,
      HealRecord saved,
      NodeVerdicts verdicts,
      Standing standing,
      Set<String> testDue,
      Instant now) {
    LedgerRecord.Stamp stamp = new LedgerRecord.Stamp(now, verdicts.boot());
    HealRecord record = saved.keeping(card -> isOut(saved, verdicts, card, now)).backIn(stamp);
    List<Rung> rungs = new ArrayList<>();
    if (policy.firstStep(verdicts.causes()) != Remedy.NOTHING) {
      String node = LedgerRecord.NODE;
      rungs.add(Rung.of(policy, node, verdicts.causes(), record.attempt(node), stamp));
    }
    for (GpuVerdict gpu : verdicts.fenced()) {
      if (policy.firstStep(gpu.causes()) != Remedy.NOTHING
          && !standing.outOfReach().contains(gpu.id())
          && !testDue.contains(gpu.id())) {
        rungs.add(Rung.of(policy, gpu.id(), gpu.causes(), record.attempt(gpu.id()), stamp));
      }
    }
    if (rungs.isEmpty()) {
      return none(record, "");
    }
    if (standing.rebooting()) {
      boolean ours =
          rungs.stream().anyMatch(it -> it.state() == State.PAID && it.remedy() == Remedy.REBOOT);
      return new Ladder(
          ours ? record.reached(Remedy.REBOOT, Stage.ASKED, now) : record,
          null,
          true,
          false,
          "rebooting");
    }
    if (verdicts.causes().stream().anyMatch(it -> NO_STATE.contains(it.code()))) {
      return none(record, "no healing while the state folder cannot be used");
    }
    if (!policy.budgetLasts()) {
      return none(record, "no healing, as a reboot would empty the state folder and its budget");
    }
    Optional<Rung> goingDown = first(rungs, State.GOING_DOWN);
    if (goingDown.isPresent()) {
      return new Ladder(record, null, true, false, goingDown.get().advice());
    }
    return next(policy, record, rungs, standing, now);
  }

  private static Ladder next(
      HealPolicy policy, HealRecord record, List<Rung> rungs, Standing standing, Instant now) {
    boolean spent = record.spentWithinADay(now).size() >= policy.perDay();
    // A reboot serves the cards that need only a reset too, and comes before a power cycle.
    List<Remedy> order = List.of(Remedy.REBOOT, Remedy.POWER_CYCLE, Remedy.RESET);
    List<Rung> due =
        rungs.stream()
            .filter(Rung::isDue)
            .sorted(
                Comparator.comparing((Rung rung) -> order.indexOf(rung.remedy()))
                    .thenComparing(rung -> rung.state() != State.PAID))
            .toList();
    Optional<Rung> step =
        due.stream()
            .filter(rung -> rung.state() == State.PAID || !spent)
            .filter(rung -> rung.remedy() != Remedy.REBOOT || standing.noReboot() == null)
            .findFirst();
    if (step.isPresent()) {
      Remedy remedy = step.get().remedy();
      boolean paid = step.get().state() == State.PAID;
      List<String> cards =
          due.stream()
              .filter(rung -> rung.remedy().compareTo(remedy) <= 0)
              .map(Rung::card)
              .toList();
      String when = remedy == Remedy.RESET ? "it is free" : "the jobs have ended";
      String advice = Rung.name(remedy) + " follows when " + when;
      return new Ladder(record, new Due(remedy, cards, paid), false, false, advice);
    }
    Optional<Rung> settling = first(rungs, State.SETTLING);
    if (settling.isPresent()) {
      return new Ladder(record, null, false, true, settling.get().advice());
    }
    if (due.isEmpty()) {
      return none(record, rungs.get(0).advice());
    }
    Remedy wanted = due.get(0).remedy();
    return none(
        record,
        wanted == Remedy.REBOOT && standing.noReboot() != null
            ? "no healing, as " + standing.noReboot()
            : "the day's budget of %d resets and reboots is spent: it needs %s"
                .formatted(policy.perDay(), Rung.name(wanted)));
  }

  private static Optional<Rung> first(List<Rung> rungs, State state) {
    return rungs.stream().filter(rung -> rung.state() == state).findFirst();
  }

  /** Until it is seen to be back in service, what was tried for it counts. */
  private static boolean isOut(HealRecord saved, NodeVerdicts verdicts, String card, Instant now) {
    if (card.equals(LedgerRecord.NODE)) {
      Attempt last = saved.attempt(card);
      return !verdicts.allKnown()
          || (last != null && now.isBefore(last.time().plus(NODE_PROBATION)));
    }
    return verdicts
        .gpu(card)
        .map(gpu -> !gpu.health().works() || gpu.has(Fence.AWAITING_TEST))
        .orElse(verdicts.gpus().isEmpty());
  }
}
