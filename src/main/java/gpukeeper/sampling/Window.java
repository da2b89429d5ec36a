package gpukeeper.sampling;

import java.time.Duration;
import java.util.Arrays;

/** Peak and mean of a reading over the recent past. Reading them changes nothing. */
final class Window {
  private static final long BUCKET = Duration.ofSeconds(5).toNanos();
  static final Duration LONGEST = Duration.ofMinutes(5);

  /** One more than the span needs, for the bucket that is still filling. */
  private static final int BUCKETS = (int) (LONGEST.toNanos() / BUCKET) + 1;

  private final long[] number = new long[BUCKETS];
  private final double[] peak = new double[BUCKETS];
  private final double[] sum = new double[BUCKETS];
  private final int[] count = new int[BUCKETS];

  Window() {
    Arrays.fill(number, Long.MIN_VALUE);
  }

  void add(long nanos, double value) {
    long bucket = Math.floorDiv(nanos, BUCKET);
    int at = Math.floorMod(bucket, BUCKETS);
    if (number[at] != bucket) {
      number[at] = bucket;
      peak[at] = value;
      sum[at] = 0;
      count[at] = 0;
    }
    peak[at] = Math.max(peak[at], value);
    sum[at] += value;
    count[at]++;
  }

  /** Over at least {@code span}, and at most five seconds more. NaN without samples. */
  double peak(long nanos, Duration span) {
    long oldest = oldestBucket(nanos, span);
    double highest = Double.NaN;
    for (int at = 0; at < BUCKETS; at++) {
      if (number[at] >= oldest && (Double.isNaN(highest) || peak[at] > highest)) {
        highest = peak[at];
      }
    }
    return highest;
  }

  double mean(long nanos, Duration span) {
    long oldest = oldestBucket(nanos, span);
    double total = 0;
    double samples = 0;
    for (int at = 0; at < BUCKETS; at++) {
      if (number[at] >= oldest) {
        total += sum[at];
        samples += count[at];
      }
    }
    return total / samples;
  }

  private static long oldestBucket(long nanos, Duration span) {
    return Math.floorDiv(nanos - span.toNanos(), BUCKET);
  }
}
