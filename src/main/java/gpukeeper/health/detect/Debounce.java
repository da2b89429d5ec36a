package gpukeeper.health.detect;

import gpukeeper.health.Card;
import gpukeeper.health.GpuHistory;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Turns the results of checks into faults slowly enough that verdicts do not flap. */
final class Debounce {
  private static final Duration QUIET_TO_CLEAR = Duration.ofSeconds(2);

  /** A fault that has come back must stay away this long. */
  static final Duration AFTER_RELAPSE = Duration.ofMinutes(1);

  private static final class Level {
    /** Rises while the condition is present and falls while it is absent, so a stutter adds up. */
    long presentFor;

    long absentFor;
    long mustLast;
    long lookedAt;
    long round;
    CheckResult.State last = CheckResult.State.CANNOT_TELL;
  }

  private final Map<List<String>, Level> levels = new HashMap<>();
  private final boolean oneLook;
  private long round;

  Debounce(boolean oneLook) {
    this.oneLook = oneLook;
  }

  /** A condition that was not looked at, as while the driver was away, is timed afresh. */
  void nextRound() {
    levels.values().removeIf(level -> level.round < round);
    round++;
  }

  boolean isTiming() {
    return levels.values().stream()
        .anyMatch(level -> level.round == round && level.last != CheckResult.State.CANNOT_TELL);
  }

  /** Raises the fault once its condition has lasted, and clears it once it has stayed away. */
  void weigh(
      LedgerTransaction ledger,
      Card card,
      Rule rule,
      String part,
      Duration usualTime,
      CheckResult result) {
    List<String> key = List.of(card.id(), rule.code(), part);
    GpuHistory.Filed open = ledger.open(card, rule, part).orElse(null);
    if (!result.isPresent() && open == null && !levels.containsKey(key)) {
      return;
    }
    Level level = levels.computeIfAbsent(key, unused -> new Level());
    // The time since the last look belongs to what that look saw.
    long step = ledger.nanos - level.lookedAt;
    if (level.last == CheckResult.State.PRESENT) {
      level.presentFor = Math.min(level.mustLast, level.presentFor + step);
    } else if (level.last == CheckResult.State.ABSENT) {
      level.presentFor = Math.max(0, level.presentFor - step);
      level.absentFor += step;
    }
    level.mustLast = Objects.requireNonNullElse(result.mustLast(), usualTime).toNanos();
    level.lookedAt = ledger.nanos;
    level.round = round;
    level.last = result.state();

    if (result.isPresent()) {
      level.absentFor = 0;
      if (level.presentFor >= level.mustLast) {
        ledger.raise(card, rule, part, result.evidence(), null);
      }
    } else if (result.state() == CheckResult.State.ABSENT
        && (oneLook || level.absentFor >= quietToClear(ledger, card, open, level.mustLast))) {
      if (open != null) {
        ledger.clear(card, open.entry(), "The readings are good again");
      }
      levels.remove(key);
    }
  }

  /** After a reboot or an operator's word, good readings are no stutter. */
  private static long quietToClear(
      LedgerTransaction ledger, Card card, GpuHistory.@Nullable Filed open, long mustLast) {
    if (open != null
        && (!open.entry().boot().equals(ledger.stamp.boot())
            || open.place() < ledger.history(card).acceptedAt())) {
      return 0;
    }
    Duration quiet = open != null && open.entry().returns() > 0 ? AFTER_RELAPSE : QUIET_TO_CLEAR;
    return Math.max(quiet.toNanos(), Math.min(mustLast, AFTER_RELAPSE.toNanos()));
  }
}
