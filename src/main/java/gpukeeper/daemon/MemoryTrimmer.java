package gpukeeper.daemon;

import gpukeeper.source.nvml.NativeHeap;
import gpukeeper.util.Timetable;
import java.time.Duration;

/** Gives back the memory that only the start and the compiler needed. */
final class MemoryTrimmer implements Timetable.Work {
  private int runs;

  @Override
  public Duration run() {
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
