package gpukeeper.gpu;

/** What the result of one driver call means. */
public enum Answer {
  OK,
  /** The card or driver has no such reading. Not a fault. */
  UNSUPPORTED,
  /** Our own rights or device cgroup. Not the card. */
  DENIED,
  /** Nothing this time. */
  NO_DATA,
  /** The node's driver is gone, not one card. */
  DRIVER_GONE,
  /** Noise once. From every call to one card, a lost card. */
  ERROR,
  LOST,
  RESET_REQUIRED,
  NO_POWER,
  NO_INTERRUPTS,
  /** The card is not asked, because that crashes the library. */
  CRASHES,
  BAD_INFOROM;

  /** Whether one such answer is enough to say that something is wrong with the card. */
  public boolean blamesCard() {
    return compareTo(LOST) >= 0;
  }
}
