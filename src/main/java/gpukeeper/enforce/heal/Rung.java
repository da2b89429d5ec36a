package gpukeeper.enforce.heal;

import gpukeeper.enforce.Cause;
import gpukeeper.enforce.heal.HealRecord.Attempt;
import gpukeeper.enforce.heal.HealRecord.Stage;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Remedy;
import gpukeeper.health.detect.Rule;
import gpukeeper.health.detect.TestRules;
import gpukeeper.util.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where one failed card, or the failed node, stands on the ladder. Each gets one reset, one reboot
 * and one power cycle, and no more until it is back in service.
 *
 * @param remedy the one that is due, under way or spent
 * @param advice for the operator, unless the remedy is due
 */
record Rung(String card, State state, Remedy remedy, String advice) {
  /** A BMC answers before it cuts the power. */
  private static final Duration POWER_CYCLE_TAKES = Duration.ofMinutes(10);

  /** A fault that goes by readings ends only once they have been good for a minute. */
  private static final Duration AFTER_A_RESET = Duration.ofMinutes(2);

  /** A fabric has five minutes to come up. */
  private static final Duration AFTER_A_BOOT = Duration.ofMinutes(10);

  enum State {
    DUE,
    /** Due, and paid for by a pass that was killed. */
    PAID,
    GOING_DOWN,
    /** The remedy is done, and the readings may yet show that it helped. */
    SETTLING,
    STUCK
  }

  static Rung of(
      HealPolicy policy,
      String card,
      List<Cause> causes,
      @Nullable Attempt last,
      LedgerRecord.Stamp now) {
    Remedy first = policy.firstStep(causes);
    if (last == null) {
      boolean node = card.equals(LedgerRecord.NODE);
      return new Rung(card, State.DUE, node ? Remedy.REBOOT : first, "");
    }
    Remedy tried = last.remedy();
    boolean thisBoot = last.boot().equals(now.boot());
    boolean unfinished = thisBoot && last.stage() == Stage.PLANNED;
    if (unfinished && tried == Remedy.RESET) {
      // It may have been made, so the next is paid for anew.
      return new Rung(card, State.DUE, first, "");
    }
    if (unfinished && (tried == Remedy.REBOOT || !policy.powerCycle().isEmpty())) {
      return new Rung(card, State.PAID, tried, "");
    }
    if (thisBoot && tried == Remedy.REBOOT) {
      return new Rung(card, State.STUCK, tried, "the reboot did not happen: reboot the node");
    }
    if (thisBoot && tried == Remedy.POWER_CYCLE) {
      return cutsPower(last, now)
          ? new Rung(card, State.GOING_DOWN, tried, "waiting for the power cycle")
          : new Rung(
              card,
              State.STUCK,
              tried,
              "the power-cycle-command did not work: power cycle the node");
    }
    boolean settling =
        thisBoot
            ? last.stage() == Stage.ASKED && isWithin(AFTER_A_RESET, last.time(), now)
            : last.back() == null || isWithin(AFTER_A_BOOT, last.back(), now);
    if (settling && endByReadings(policy, causes, thisBoot)) {
      return new Rung(
          card, State.SETTLING, tried, "waiting to see whether " + name(tried) + " helped");
    }
    return after(policy, card, causes, tried);
  }

  static boolean cutsPower(Attempt attempt, LedgerRecord.Stamp now) {
    return attempt.remedy() == Remedy.POWER_CYCLE
        && attempt.stage() == Stage.ASKED
        && attempt.boot().equals(now.boot())
        && isWithin(POWER_CYCLE_TAKES, attempt.time(), now);
  }

  private static Rung after(HealPolicy policy, String card, List<Cause> causes, Remedy tried) {
    boolean gone =
        causes.stream()
            .anyMatch(
                cause ->
                    cause.code().equals("missing")
                        || policy.rules().get(cause.code()).kind() == Rule.Kind.LOSS);
    String still = (gone ? "still gone after " : "still failing after ") + name(tried) + ": ";
    if (tried == Remedy.POWER_CYCLE) {
      String repair =
          card.equals(LedgerRecord.NODE) ? "repair the node" : "reseat or replace the card";
      return new Rung(card, State.STUCK, tried, still + repair);
    }
    return tried == Remedy.REBOOT && policy.powerCycle().isEmpty()
        ? new Rung(card, State.STUCK, tried, still + "power cycle the node")
        : new Rung(card, State.DUE, tried.after(1), "");
  }

  /** Whether every failure may be left over from before the remedy. A boot ends conditions. */
  private static boolean endByReadings(HealPolicy policy, List<Cause> causes, boolean thisBoot) {
    return causes.stream()
        .filter(Cause::isFailure)
        .map(cause -> policy.rules().get(cause.code()))
        .allMatch(
            rule ->
                !rule.code().equals(TestRules.FAILED.code())
                    && (rule.kind() == Rule.Kind.DEFECT
                        || (thisBoot && rule.kind() == Rule.Kind.CONDITION)));
  }

  private static boolean isWithin(Duration span, Instant start, LedgerRecord.Stamp now) {
    return Clock.areWithin(span, start, now.time());
  }

  boolean isDue() {
    return state == State.DUE || state == State.PAID;
  }

  static String name(Remedy remedy) {
    return switch (remedy) {
      case RESET -> "a reset";
      case REBOOT -> "a reboot";
      default -> "a power cycle";
    };
  }
}
