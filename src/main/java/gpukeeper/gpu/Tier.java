package gpukeeper.gpu;

/** How often a reading is taken. Every call takes driver locks that jobs need too. */
public enum Tier {
  /** At every interval, ten times a second by default. */
  FAST,
  /** Once a second. */
  SECOND,
  /** Every five seconds. */
  SLOW,
  /** Worked out from other readings, with no call of its own. */
  DERIVED
}
