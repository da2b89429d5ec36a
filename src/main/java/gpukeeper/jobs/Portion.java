package gpukeeper.jobs;

/**
 * One job's part of one sample. A figure that is not known, or may be another job's, is NaN.
 *
 * @param meanWatts over the sample's time, by the card's energy counter
 * @param watts the sample itself
 */
record Portion(double load, double meanWatts, double watts, double memoryBytes, boolean shared) {}
