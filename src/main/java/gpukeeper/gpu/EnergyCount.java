package gpukeeper.gpu;

/** One reading of a card's own energy counter, which goes on while nobody reads it. */
public record EnergyCount(long nanos, double joules) {}
