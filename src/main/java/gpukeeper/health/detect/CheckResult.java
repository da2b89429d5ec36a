package gpukeeper.health.detect;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * What one look says about a condition. A missing reading neither raises nor clears a fault.
 *
 * @param mustLast in place of the rule's own time, where this evidence needs another
 */
record CheckResult(State state, String evidence, @Nullable Duration mustLast) {
  enum State {
    PRESENT,
    ABSENT,
    CANNOT_TELL
  }

  static final CheckResult ABSENT = new CheckResult(State.ABSENT, "", null);
  static final CheckResult CANNOT_TELL = new CheckResult(State.CANNOT_TELL, "", null);

  static CheckResult present(String evidence) {
    return new CheckResult(State.PRESENT, evidence, null);
  }

  /** Present if {@code value} reaches {@code limit}. {@code evidence} may hold {} for the value. */
  static CheckResult atLeast(double value, double limit, String evidence) {
    if (Double.isNaN(value)) {
      return CANNOT_TELL;
    }
    return value >= limit ? present(evidence.replace("{}", Long.toString((long) value))) : ABSENT;
  }

  boolean isPresent() {
    return state == State.PRESENT;
  }

  /** It must last so long to be a fault, and stay away so long to end one. */
  CheckResult timed(Duration time) {
    return new CheckResult(state, evidence, time);
  }

  CheckResult ifItLasts(Duration time) {
    return isPresent() ? timed(time) : this;
  }

  /** If it is present, that proves nothing while {@code excused}. */
  CheckResult unless(boolean excused) {
    return isPresent() && excused ? CANNOT_TELL : this;
  }

  /** For readings of which a card may have just one: absent if at least one can tell. */
  CheckResult or(CheckResult other) {
    return state.compareTo(other.state) <= 0 ? this : other;
  }

  /** For readings that each show a fault of their own: absent only if both are. */
  CheckResult orAlso(CheckResult other) {
    return isPresent() || other.state == State.ABSENT ? this : other;
  }
}
