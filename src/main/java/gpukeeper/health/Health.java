package gpukeeper.health;

/** From best to worst. */
public enum Health {
  HEALTHY,
  DEGRADED,
  UNKNOWN,
  FAILED;

  public Health worse(Health other) {
    return compareTo(other) >= 0 ? this : other;
  }

  /** Whether work can be trusted to it. */
  public boolean works() {
    return this == HEALTHY || this == DEGRADED;
  }
}
