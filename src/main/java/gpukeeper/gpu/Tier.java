package gpukeeper.gpu;

/** How often a reading is taken. Every call takes driver locks that jobs need too. */
public enum Tier {
  /** At every interval, ten times a second by default. */
  FAST,
  /** In a fast visit, at most four times a second. The visits between repeat it. */
  LOAD,
  /** Once a second. */
  SECOND,
  /** Every five seconds. */
  SLOW,
  /** Once a minute, for what hardly changes. The slow visits between repeat it. */
  MINUTE,
  /** Worked out from other readings, with no call of its own. */
  DERIVED;

  /** The tier whose visit to the card brings this one's readings. */
  public Tier visit() {
    return switch (this) {
      case LOAD -> FAST;
      case MINUTE -> SLOW;
      default -> this;
    };
  }
}
