package gpukeeper.sampling;

import java.time.Duration;
import java.util.Arrays;

/** Peak and mean of a reading over the recent past. Reading them changes nothing. */
final class Window {
  private static final long BUCKET = Duration.ofSeconds(5).toNanos();
  static final Duration LONGEST = Duration.ofMinutes(5);

  /** One more than the span needs, for the bucket that is still filling. */
  private static final int BUCKETS = (int) (LONGEST.toNanos() / BUCKET) + 1;

  /** One object, so that a sample touches one line of the processor's cache. */
  private static final class Bucket {
    long number = Long.MIN_VALUE;
    double peak;
    double sum;
    int count;
  }

  private final Bucket[] buckets = new Bucket[BUCKETS];
  private Bucket filling;

  Window() {
    Arrays.setAll(buckets, unused -> new Bucket());
    filling = buckets[0];
  }

  void add(long nanos, double value) {
    long number = Math.floorDiv(nanos, BUCKET);
    if (filling.number != number) {
      filling = buckets[Math.floorMod(number, BUCKETS)];
    }
    if (filling.number != number) {
      filling.number = number;
      filling.peak = value;
      filling.sum = 0;
      filling.count = 0;
    }
    filling.peak = Math.max(filling.peak, value);
    filling.sum += value;
    filling.count++;
  }

  /** Over at least {@code span}, and at most five seconds more. NaN without samples. */
  double peak(long nanos, Duration span) {
    long oldest = oldestBucket(nanos, span);
    double highest = Double.NaN;
    for (Bucket bucket : buckets) {
      if (bucket.number >= oldest && (Double.isNaN(highest) || bucket.peak > highest)) {
        highest = bucket.peak;
      }
    }
    return highest;
  }

  double mean(long nanos, Duration span) {
    long oldest = oldestBucket(nanos, span);
    double total = 0;
    double samples = 0;
    for (Bucket bucket : buckets) {
      if (bucket.number >= oldest) {
        total += bucket.sum;
        samples += bucket.count;
      }
    }
    return total / samples;
  }

  private static long oldestBucket(long nanos, Duration span) {
    return Math.floorDiv(nanos - span.toNanos(), BUCKET);
  }
}
