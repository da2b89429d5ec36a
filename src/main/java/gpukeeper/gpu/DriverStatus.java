package gpukeeper.gpu;

import org.jspecify.annotations.Nullable;

/**
 * How things stand with the node's driver.
 *
 * @param problem the cause and the remedy when it is down, or up for us but not for new jobs
 * @param cause why it is down
 */
public record DriverStatus(
    State state, @Nullable String version, @Nullable String problem, @Nullable Cause cause) {
  /** Only {@code UP} says anything about the cards. */
  public enum State {
    STARTING,
    UP,
    DOWN,
    DETACHED
  }

  /** What keeps the driver from being used. */
  public enum Cause {
    /** It is not loaded, fails or hangs. */
    UNAVAILABLE,
    /** The library is missing or cannot be loaded. Running jobs have theirs already. */
    NO_LIBRARY,
    /** The same of a file that the settings name, so the mistake may be only there. */
    NO_NAMED_LIBRARY,
    /** The library and the kernel module have different versions. */
    MISMATCH,
    /** The library crashes, and no one card is the cause. */
    CRASH,
    /** This process's own rights or installation, which says nothing about jobs. */
    NO_ACCESS
  }

  public DriverStatus(State state, @Nullable String version, @Nullable String problem) {
    this(state, version, problem, null);
  }

  public static DriverStatus down(Cause cause, @Nullable String problem) {
    return new DriverStatus(State.DOWN, null, problem, cause);
  }
}
