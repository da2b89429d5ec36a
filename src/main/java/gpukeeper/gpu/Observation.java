package gpukeeper.gpu;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * What is known of the card at one of the driver's indices.
 *
 * @param identity null while the card cannot be opened
 * @param failing whether the very last visit brought nothing, which alone proves little
 * @param age the time since its last answer
 * @param silence by how much an answer is overdue, without the daemon's own pauses
 * @param readings none once they are stale
 */
public record Observation(
    int index,
    @Nullable GpuIdentity identity,
    Contact contact,
    boolean failing,
    Duration age,
    Duration silence,
    Readings readings,
    Parts parts,
    long samples,
    BackOff backOff) {

  /** How many seconds each lane rests between its visits because the driver's calls are slow. */
  public record BackOff(double fast, double slow) {
    public static final BackOff NONE = new BackOff(0, 0);
  }

  public Observation withoutReadings() {
    return new Observation(
        index,
        identity,
        contact,
        failing,
        age,
        silence,
        Readings.NONE,
        Parts.NONE,
        samples,
        backOff);
  }

  /** How the visits that ended have gone. */
  public enum Contact {
    /** The first reading of every tier is not done yet. */
    PENDING,
    ANSWERING,
    /** We may not ask. */
    DENIED,
    /** The calls keep failing without naming the card. */
    ERRORS,
    /** The driver says that the card is lost or cannot work. */
    REFUSED
  }
}
