package gpukeeper.sampling;

import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Tick;
import gpukeeper.gpu.Trace;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** The last minute of samples that were taken, however long ago the card fell silent. */
final class TraceRing {
  private static final Duration SPAN = Duration.ofMinutes(1);
  private static final int WIDTH = Trace.READINGS.size();

  private final long[] times;
  private final float[] values;
  private final float[] seconds;
  private final double[] memory;
  private long added;

  TraceRing(Duration interval) {
    times = new long[(int) SPAN.dividedBy(interval) + 1];
    values = new float[times.length * WIDTH];
    seconds = new float[times.length];
    memory = new double[times.length];
  }

  void add(long nanos, double stepSeconds, double[] latest) {
    int at = (int) (added++ % times.length);
    times[at] = nanos;
    seconds[at] = (float) stepSeconds;
    memory[at] = latest[Reading.MEMORY_USED.ordinal()];
    for (int i = 0; i < WIDTH; i++) {
      values[at * WIDTH + i] = (float) latest[Trace.READINGS.get(i).ordinal()];
    }
  }

  List<Tick> ticksAfter(long nanos) {
    long first = added;
    while (first > Math.max(0, added - times.length)
        && times[(int) ((first - 1) % times.length)] - nanos > 0) {
      first--;
    }
    List<Tick> ticks = new ArrayList<>();
    for (long n = first; n < added; n++) {
      int at = (int) (n % times.length);
      ticks.add(
          new Tick(
              times[at],
              seconds[at],
              value(at, Reading.POWER),
              value(at, Reading.UTILIZATION),
              memory[at]));
    }
    return ticks;
  }

  private double value(int at, Reading reading) {
    return values[at * WIDTH + Trace.READINGS.indexOf(reading)];
  }

  List<Trace.Point> points(long nanos) {
    List<Trace.Point> points = new ArrayList<>();
    for (long n = Math.max(0, added - times.length); n < added; n++) {
      int at = (int) (n % times.length);
      List<Double> row = new ArrayList<>();
      for (int i = 0; i < WIDTH; i++) {
        row.add((double) values[at * WIDTH + i]);
      }
      points.add(new Trace.Point((nanos - times[at]) / 1e9, row));
    }
    return points;
  }
}
