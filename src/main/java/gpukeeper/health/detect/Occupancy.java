package gpukeeper.health.detect;

/** Who has a claim to a card's memory. */
public interface Occupancy {
  /** Without a scheduler anyone may use any card. */
  Occupancy NO_SCHEDULER = new Occupancy() {};

  /** Whether a scheduler gives this card out, and no job is known to hold it. */
  default boolean isFree(String uuid) {
    return false;
  }

  /** False if that cannot be told. */
  default boolean isDead(long pid) {
    return false;
  }
}
