package gpukeeper.sampling;

import gpukeeper.gpu.Clock;
import java.time.Duration;

/**
 * Runs only while this process does, so that a stopped daemon or a paused machine is not taken for
 * a silent driver. A process that runs reads it about once a second at least, so a longer gap
 * between two readings was a pause.
 */
final class AwakeClock {
  private static final long LONGEST_GAP = Duration.ofSeconds(2).toNanos();

  /** More than nothing, so that a daemon which is starved for good still comes to see a hang. */
  private static final long A_PAUSE_COUNTS = Duration.ofMillis(300).toNanos();

  private final Clock clock;
  private long readAt;
  private long awake;

  AwakeClock(Clock clock) {
    this.clock = clock;
    this.readAt = clock.nanos();
  }

  synchronized long nanos() {
    long gap = clock.nanos() - readAt;
    readAt += gap;
    awake += gap > LONGEST_GAP ? A_PAUSE_COUNTS : gap;
    return awake;
  }

  /** Shows that the process runs. */
  void keepAwake() {
    nanos();
  }
}
