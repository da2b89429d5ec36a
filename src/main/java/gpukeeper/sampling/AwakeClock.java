package gpukeeper.sampling;

import gpukeeper.util.Clock;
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

  /** Most readings follow another this closely, and then take no lock. */
  private static final long AT_ONCE = Duration.ofMillis(200).toNanos();

  private final Clock clock;
  private volatile long readAt;
  private volatile long asleep;

  AwakeClock(Clock clock) {
    this.clock = clock;
    this.readAt = clock.nanos();
    this.asleep = readAt;
  }

  long nanos() {
    long last = readAt;
    long missed = asleep;
    long now = clock.nanos();
    return now - last < AT_ONCE ? now - missed : afterAGap();
  }

  private synchronized long afterAGap() {
    long now = clock.nanos();
    long gap = now - readAt;
    asleep += gap > LONGEST_GAP ? gap - A_PAUSE_COUNTS : 0;
    readAt = now;
    return now - asleep;
  }

  /** Shows that the process runs. */
  void keepAwake() {
    nanos();
  }
}
