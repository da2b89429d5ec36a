package gpukeeper.health;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Turns signs into faults slowly enough that verdicts do not flap. */
final class Debounce {
  private static final Duration QUIET_TO_CLEAR = Duration.ofSeconds(2);

  /** A fault that has come back must stay away this long. */
  static final Duration AFTER_RELAPSE = Duration.ofMinutes(1);

  private static final class Level {
    /** Rises while the sign is present and falls while it is absent, so a stutter adds up. */
    long presentFor;

    long absentFor;
    long lookedAt;
    Sign.State last = Sign.State.CANNOT_TELL;
  }

  private final Map<List<String>, Level> levels = new HashMap<>();

  /** The time until the next look at the cards counts neither for nor against them. */
  void pause() {
    levels.forEach(
        (key, level) -> {
          if (!key.get(0).equals(Entry.NODE)) {
            level.last = Sign.State.CANNOT_TELL;
          }
        });
  }

  boolean isTiming() {
    return levels.values().stream().anyMatch(level -> level.last != Sign.State.CANNOT_TELL);
  }

  /** Raises the fault once its sign has lasted, and clears it once it has stayed away. */
  void weigh(Docket docket, Card card, String code, Duration mustLast, Sign sign) {
    List<String> key = List.of(card.id(), code);
    Entry open = docket.open(card, code).orElse(null);
    if (sign.state() != Sign.State.PRESENT && open == null && !levels.containsKey(key)) {
      return;
    }
    Level level = levels.computeIfAbsent(key, unused -> new Level());
    // The time since the last look belongs to what that look saw.
    long step = docket.nanos - level.lookedAt;
    if (level.last == Sign.State.PRESENT) {
      level.presentFor = Math.min(mustLast.toNanos(), level.presentFor + step);
    } else if (level.last == Sign.State.ABSENT) {
      level.presentFor = Math.max(0, level.presentFor - step);
      level.absentFor += step;
    }
    level.lookedAt = docket.nanos;
    level.last = sign.state();

    if (sign.state() == Sign.State.PRESENT) {
      level.absentFor = 0;
      if (level.presentFor >= mustLast.toNanos()) {
        docket.raise(card, code, sign.evidence(), null);
      }
    } else if (sign.state() == Sign.State.ABSENT) {
      Duration quiet = open != null && open.returns() > 0 ? AFTER_RELAPSE : QUIET_TO_CLEAR;
      if (level.absentFor
          >= Math.max(quiet.toNanos(), Math.min(mustLast.toNanos(), AFTER_RELAPSE.toNanos()))) {
        docket.clear(card, code, "The readings are good again");
        levels.remove(key);
      }
    }
  }
}
