package gpukeeper.health;

/** What one look says about a condition. A missing reading neither raises nor clears a fault. */
record Sign(State state, String evidence) {
  enum State {
    PRESENT,
    ABSENT,
    CANNOT_TELL
  }

  static final Sign ABSENT = new Sign(State.ABSENT, "");
  static final Sign CANNOT_TELL = new Sign(State.CANNOT_TELL, "");

  static Sign present(String evidence) {
    return new Sign(State.PRESENT, evidence);
  }

  /** Present if {@code value} reaches {@code limit}. {@code evidence} may hold {} for the value. */
  static Sign atLeast(double value, double limit, String evidence) {
    if (Double.isNaN(value)) {
      return CANNOT_TELL;
    }
    return value >= limit ? present(evidence.replace("{}", Long.toString((long) value))) : ABSENT;
  }

  /** Present if either is, and absent if neither is and at least one can tell. */
  Sign or(Sign other) {
    return state.compareTo(other.state) <= 0 ? this : other;
  }
}
