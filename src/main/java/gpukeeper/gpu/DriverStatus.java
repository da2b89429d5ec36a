package gpukeeper.gpu;

import org.jspecify.annotations.Nullable;

/**
 * How things stand with the node's driver.
 *
 * @param problem the cause and the remedy when it is down, or up for us but not for new jobs
 */
public record DriverStatus(State state, @Nullable String version, @Nullable String problem) {
  /** Only {@code UP} says anything about the cards. */
  public enum State {
    STARTING,
    UP,
    DOWN,
    DETACHED
  }
}
