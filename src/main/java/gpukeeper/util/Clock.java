package gpukeeper.util;

import java.time.Instant;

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

  Instant now();

  /** The same time, for callers that must allocate nothing. */
  default long millis() {
    return now().toEpochMilli();
  }

  long nanos();
}
