package gpukeeper.daemon;

import gpukeeper.source.nvml.NativeHeap;
import java.time.Duration;
import java.util.concurrent.Callable;

/** Gives back the memory that only the start and the compiler needed. */
final class MemoryTrimmer implements Callable<Duration> {
  private int runs;

  @Override
  public Duration call() {
    if (++runs == 2) {
      // The heap would never shrink by itself.
      System.gc();
    }
    if (runs > 1) {
      NativeHeap.trim();
    }
    return Duration.ofSeconds(20);
  }
}
