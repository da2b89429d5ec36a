package gpukeeper.jobs;

import java.time.Instant;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What a job has used. The names of the components are part of the API and of the stored format. A
 * figure of which nothing was seen is null.
 *
 * @param end null while it runs
 * @param coverage the share of its time in which its GPUs were sampled. Means are over that part,
 *     and the energy of the rest is estimated at the mean power.
 * @param complete whether it was seen from start to end
 * @param usage mean busy GPUs
 * @param memoryPeakBytes the highest use on any one of its GPUs
 * @param powerPeakWatts the highest draw of its GPUs together
 * @param shared whether it ever shared a GPU, whose figures were then divided
 * @param idleGpus those that it has left idle for long, as of now or of its end
 * @param faults those of its GPUs while it ran
 */
public record JobUsage(
    String scheduler,
    String key,
    String id,
    String owner,
    String slot,
    List<String> gpus,
    Instant start,
    @Nullable Instant end,
    double seconds,
    double coverage,
    boolean complete,
    @Nullable Double usage,
    @Nullable Long memoryPeakBytes,
    @Nullable Double energyJoules,
    @Nullable Double powerMeanWatts,
    @Nullable Double powerPeakWatts,
    boolean shared,
    List<String> idleGpus,
    List<JobFault> faults) {

  public JobUsage {
    List.of(scheduler, key, id, owner, slot).forEach(Objects::requireNonNull);
    Objects.requireNonNull(start);
    gpus = List.copyOf(gpus);
    idleGpus = List.copyOf(idleGpus);
    // Format version 1 has none.
    faults = List.copyOf(Objects.requireNonNullElse(faults, List.of()));
  }

  boolean isSameRun(JobUsage other) {
    return key.equals(other.key) && start.equals(other.start);
  }
}
