package gpukeeper.testing;

import gpukeeper.util.Clock;
import java.time.Duration;
import java.time.Instant;

/** Stands still until a test moves it. */
public final class SimulatedClock implements Clock {
  private volatile Instant now = Instant.parse("2026-03-01T12:00:00Z");
  private volatile long nanos = Duration.ofDays(1).toNanos();

  @Override
  public Instant now() {
    return now;
  }

  @Override
  public long nanos() {
    return nanos;
  }

  public synchronized void advance(Duration time) {
    now = now.plus(time);
    nanos += time.toNanos();
  }

  /** Sets the calendar alone, as NTP or an administrator does. */
  public synchronized void step(Duration by) {
    now = now.plus(by);
  }
}
