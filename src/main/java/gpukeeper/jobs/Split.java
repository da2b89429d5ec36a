package gpukeeper.jobs;

import gpukeeper.gpu.MigInstance;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * How one GPU was divided at one moment.
 *
 * @param loadByJob the load of each job's processes, by the job's key
 * @param totalLoad that of all processes, a job's or not; NaN if the driver does not tell
 * @param memoryByJob the memory of each job's processes; NaN where it is not known
 * @param allOwned whether every process on the card is known, and whose it is
 */
record Split(
    long nanos,
    Map<String, Double> loadByJob,
    double totalLoad,
    Map<String, Double> memoryByJob,
    List<MigInstance> instances,
    boolean allOwned) {
  static final Split UNKNOWN = new Split(0, Map.of(), Double.NaN, Map.of(), List.of(), false);

  /** The shares of all jobs never add up to more than 1. Without loads or owners they are equal. */
  double shareOf(String job, int jobs) {
    return totalLoad > 0 && !loadByJob.isEmpty()
        ? loadByJob.getOrDefault(job, 0.0) / totalLoad
        : 1.0 / jobs;
  }

  boolean hasNoProcessOf(String job) {
    return allOwned && !memoryByJob.containsKey(job);
  }

  double memoryOf(String job) {
    return memoryByJob.getOrDefault(job, Double.NaN);
  }

  Optional<MigInstance> instance(String migUuid) {
    return instances.stream().filter(instance -> instance.uuid().equals(migUuid)).findFirst();
  }
}
