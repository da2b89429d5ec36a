package gpukeeper.gpu;

/**
 * One fast sample, as accounting needs it. A figure that was absent is NaN.
 *
 * @param nanos when it was taken, by {@link System#nanoTime}
 * @param seconds the time before that for which it stands; 0 after a gap
 */
public record Tick(
    long nanos, double seconds, double watts, double utilization, double memoryBytes) {}
