package gpukeeper.gpu;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What sampling knows of the whole node at one moment.
 *
 * @param lastSample when a fast sample of any card last completed
 * @param overruns fast samples that were due and not taken, because the loop ran late
 */
public record SamplerSnapshot(
    DriverStatus driver, List<Observation> gpus, @Nullable Instant lastSample, long overruns) {}
