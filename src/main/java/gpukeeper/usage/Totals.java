package gpukeeper.usage;

import org.jspecify.annotations.Nullable;

/**
 * What some jobs held and used. A figure of which nothing was seen is null.
 *
 * @param name of the group, or null for all jobs together
 * @param gpuHoursWithoutFigures held, and counted as neither used nor wasted
 * @param efficiency used, as a share of the held hours that have figures
 * @param worstJob the one that wasted most
 */
public record Totals(
    @Nullable String name,
    long jobs,
    long jobsWithoutFigures,
    @Nullable Double shareWithoutFigures,
    double gpuHoursHeld,
    @Nullable Double gpuHoursUsed,
    @Nullable Double gpuHoursWasted,
    double gpuHoursWithoutFigures,
    @Nullable Double efficiency,
    @Nullable Double energyKwh,
    @Nullable String worstJob) {}
