package gpukeeper.gpu;

/**
 * One fast sample, as accounting needs it. A figure that was absent is NaN.
 *
 * @param nanos when it was taken, by {@link System#nanoTime}
 * @param seconds the time before that for which it stands; 0 after a gap
 * @param joules the energy of that time, with the corrections that the card's counter brought
 */
public record Tick(
    long nanos,
    double seconds,
    double watts,
    double utilization,
    double memoryBytes,
    double joules) {
  public Tick withUtilization(double other) {
    return new Tick(nanos, seconds, watts, other, memoryBytes, joules);
  }
}
