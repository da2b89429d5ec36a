package gpukeeper.bench;

import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;

/** Wall-clock times, in seconds. */
final class Timing {
  private Timing() {}

  interface Work {
    void run() throws Exception;
  }

  static double once(Work work) throws Exception {
    long start = System.nanoTime();
    work.run();
    return (System.nanoTime() - start) / 1e9;
  }

  /** Starts a run every {@code period}, or at once if the last one took longer. */
  static double median(int runs, Duration period, Work work) throws Exception {
    double[] seconds = new double[runs];
    long start = System.nanoTime();
    for (int run = 0; run < runs; run++) {
      seconds[run] = once(work);
      TimeUnit.NANOSECONDS.sleep(start + (run + 1) * period.toNanos() - System.nanoTime());
    }
    return median(seconds);
  }

  static double median(double[] values) {
    double[] sorted = Arrays.stream(values).sorted().toArray();
    return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
  }
}
