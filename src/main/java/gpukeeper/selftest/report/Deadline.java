package gpukeeper.selftest.report;

import java.time.Duration;
import java.util.concurrent.TimeUnit;

/** A moment on {@link System#nanoTime}. */
record Deadline(long nanos) {
  static Deadline after(Duration time) {
    return new Deadline(System.nanoTime() + time.toNanos());
  }

  /** Never negative. */
  Duration left() {
    return Duration.ofNanos(Math.max(0, nanos - System.nanoTime()));
  }

  boolean passed() {
    return left().isZero();
  }

  /** This time, or what is left if that is less. */
  Duration atMost(Duration time) {
    Duration left = left();
    return time.compareTo(left) < 0 ? time : left;
  }

  void sleep(Duration time) throws InterruptedException {
    TimeUnit.NANOSECONDS.sleep(atMost(time).toNanos());
  }
}
