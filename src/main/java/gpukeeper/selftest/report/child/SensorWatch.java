package gpukeeper.selftest.report.child;

import gpukeeper.util.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;

/** Reads sensors up to a thousand times a second, and keeps the moments at which they changed. */
public final class SensorWatch {
  private static final long SHORTEST_NANOS = 1_000_000;

  /** A sensor's first value, or one that differs from the one before. */
  public record Point(double seconds, double value) {}

  /**
   * The answer to {@code watch}.
   *
   * @param stepSeconds the median time from one read to the next
   */
  public record Result(double stepSeconds, Map<String, List<Point>> sensors) {}

  private SensorWatch() {}

  /** Gently, it spends a tenth of the time in the driver, whose locks others' jobs need too. */
  static Result watch(Supplier<Map<String, Double>> read, Duration length, boolean gently) {
    Map<String, List<Point>> sensors = new TreeMap<>();
    long start = System.nanoTime();
    List<Long> steps = new ArrayList<>();
    do {
      long before = System.nanoTime();
      Map<String, Double> values = read.get();
      long took = System.nanoTime() - before;
      double seconds = (before - start) / 1e9;
      values.forEach(
          (name, value) -> {
            List<Point> points = sensors.computeIfAbsent(name, first -> new ArrayList<>());
            if (points.isEmpty() || points.get(points.size() - 1).value() != value) {
              points.add(new Point(seconds, value));
            }
          });

      long left = length.toNanos() - (System.nanoTime() - start);
      long rest = Math.max(SHORTEST_NANOS - took, gently ? 9 * took : 0);
      Threads.pause(Duration.ofNanos(Math.min(rest, left)));
      steps.add(System.nanoTime() - before);
    } while (System.nanoTime() - start < length.toNanos());
    steps.sort(null);
    return new Result(steps.get(steps.size() / 2) / 1e9, sensors);
  }
}
