package gpukeeper.health.detect;

/** Who has a claim to a card's memory. */
public interface Occupancy {
  /** Without a scheduler anyone may use any card. */
  Occupancy NO_SCHEDULER =
      new Occupancy() {
        @Override
        public boolean isFree(String uuid) {
          return false;
        }

        @Override
        public boolean isDead(long pid) {
          return false;
        }
      };

  /** Whether a scheduler gives this card out, and no job is known to hold it. */
  boolean isFree(String uuid);

  /** False if that cannot be told. */
  boolean isDead(long pid);
}
