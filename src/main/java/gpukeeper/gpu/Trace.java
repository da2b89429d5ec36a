package gpukeeper.gpu;

import java.util.List;

/**
 * A card's last minute of fast samples, oldest first.
 *
 * @param processes the last list that the driver gave
 */
public record Trace(List<Point> points, List<GpuProcess> processes) {
  public static final List<Reading> READINGS =
      List.of(Reading.POWER, Reading.UTILIZATION, Reading.MEMORY_USED, Reading.TEMPERATURE);

  /**
   * One sample.
   *
   * @param secondsAgo its age when the trace was taken
   * @param values in the order of {@link #READINGS}; NaN where absent
   */
  public record Point(double secondsAgo, List<Double> values) {}
}
