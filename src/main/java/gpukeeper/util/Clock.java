package gpukeeper.util;

import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.TimeUnit;

/** The calendar's time, and the clock of the samples, which is never set. */
public interface Clock {
  Clock SYSTEM =
      new Clock() {
        @Override
        public Instant now() {
          return Instant.now();
        }

        @Override
        public long millis() {
          return System.currentTimeMillis();
        }

        @Override
        public long nanos() {
          return System.nanoTime();
        }
      };

  /** In either order, since the calendar may have been set back between the two. */
  static boolean areWithin(Duration span, Instant one, Instant other) {
    return Duration.between(one, other).abs().compareTo(span) < 0;
  }

  Instant now();

  /** The same time, for callers that must allocate nothing. */
  default long millis() {
    return now().toEpochMilli();
  }

  long nanos();

  /** A time of the calendar as it is set now. One from a damaged file may be centuries off. */
  default long nanosAt(Instant time) {
    long ago = TimeUnit.NANOSECONDS.convert(Duration.between(time, now()));
    return nanos() - Math.max(-Long.MAX_VALUE / 8, Math.min(Long.MAX_VALUE / 8, ago));
  }

  default Instant timeAt(long nanos) {
    return now().plusNanos(nanos - nanos());
  }
}
