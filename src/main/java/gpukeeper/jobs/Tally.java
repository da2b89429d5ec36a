package gpukeeper.jobs;

/**
 * What one job has used of one GPU. The names of the components are part of the stored format.
 *
 * @param seenSeconds the time for which there were samples
 * @param loadSeconds the part of it with a known utilisation
 * @param powerSeconds the part of it with a known power
 * @param memoryPeakBytes -1 until there has been a figure
 * @param idleSeconds since it last did any work
 */
record Tally(
    double seenSeconds,
    double loadSeconds,
    double busySeconds,
    double powerSeconds,
    double joules,
    long memoryPeakBytes,
    double idleSeconds,
    boolean shared,
    long memoryTotalBytes) {
  static final Tally NONE = new Tally(0, 0, 0, 0, 0, -1, 0, false, 0);

  /** Below this, a GPU does no more than answer its driver. */
  private static final double IDLE = 0.015;

  /** Figures that are NaN add nothing. */
  Tally plus(double seconds, Portion portion, double memoryTotal) {
    boolean hasLoad = !Double.isNaN(portion.load());
    boolean hasPower = !Double.isNaN(portion.meanWatts());
    return new Tally(
        seenSeconds + seconds,
        hasLoad ? loadSeconds + seconds : loadSeconds,
        hasLoad ? busySeconds + portion.load() * seconds : busySeconds,
        hasPower ? powerSeconds + seconds : powerSeconds,
        hasPower ? joules + portion.meanWatts() * seconds : joules,
        portion.memoryBytes() > memoryPeakBytes ? (long) portion.memoryBytes() : memoryPeakBytes,
        portion.load() < IDLE ? idleSeconds + seconds : 0,
        shared || portion.shared(),
        memoryTotal > 0 ? (long) memoryTotal : memoryTotalBytes);
  }

  JobUsage.OfGpu of(String uuid, double seconds) {
    return new JobUsage.OfGpu(
        uuid,
        Account.rounded(busySeconds / loadSeconds),
        memoryPeakBytes < 0 ? null : Long.valueOf(memoryPeakBytes),
        memoryTotalBytes > 0 ? Long.valueOf(memoryTotalBytes) : null,
        Account.rounded(joules / powerSeconds * seconds));
  }
}
