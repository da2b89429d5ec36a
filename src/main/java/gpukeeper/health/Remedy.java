package gpukeeper.health;

/** The next step, from the mildest to the last. */
public enum Remedy {
  NOTHING,
  RESET,
  REBOOT,
  POWER_CYCLE,
  REPLACE;

  /** One step further for each time that the fault came back. */
  public Remedy after(int returns) {
    return this == NOTHING ? this : values()[Math.min(ordinal() + returns, REPLACE.ordinal())];
  }
}
