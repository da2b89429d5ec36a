package gpukeeper.export.prometheus;

import gpukeeper.jobs.JobUsage;
import gpukeeper.jobs.JobsState;
import gpukeeper.jobs.JobsState.Stray;
import io.prometheus.metrics.model.snapshots.Labels;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The series of the running jobs. They end when the job does. */
final class JobCollector {
  /** Energy is a gauge, because the estimate for a part that was not seen can fall. */
  enum Figure {
    USAGE("job_busy_gpus", "Mean busy GPUs of the job so far.", JobUsage::usage),
    MEMORY(
        "job_memory_peak_bytes",
        "The job's highest memory use on any one GPU.",
        JobUsage::memoryPeakBytes),
    ENERGY("job_energy_joules", "The job's energy so far.", JobUsage::energyJoules),
    POWER_MEAN("job_power_mean_watts", "The job's mean power so far.", JobUsage::powerMeanWatts),
    POWER_PEAK("job_power_peak_watts", "The job's highest power.", JobUsage::powerPeakWatts),
    RUNTIME("job_runtime_seconds", "How long the job has run.", JobUsage::seconds),
    COVERAGE(
        "job_coverage_ratio",
        "The share of the job's time in which its GPUs were sampled.",
        JobUsage::coverage),
    GPUS("job_gpus", "GPUs that the job holds.", job -> job.gpus().size()),
    IDLE(
        "job_idle_gpus",
        "GPUs that the job has left idle for jobs.idle-after.",
        job -> job.idleGpus().size());

    final String metric;
    final String help;

    @SuppressWarnings("ImmutableEnumChecker") // Each is a getter.
    private final Function<JobUsage, @Nullable Number> value;

    Figure(String metric, String help, Function<JobUsage, @Nullable Number> value) {
      this.metric = metric;
      this.help = help;
      this.value = value;
    }
  }

  private final Supplier<JobsState> jobs;

  JobCollector(Supplier<JobsState> jobs) {
    this.jobs = jobs;
  }

  void collect(Snapshots series) {
    JobsState state = jobs.get();

    for (JobUsage job : state.running()) {
      // Not "job", which Prometheus takes for itself.
      Labels labels =
          Labels.of(
              "scheduler",
              job.scheduler(),
              "job_id",
              job.id(),
              "owner",
              job.owner(),
              "slot",
              job.slot());
      if (!job.id().isEmpty()) {
        add(series, labels, job);
      }
    }
    state.strayProcesses().stream()
        .collect(Collectors.groupingBy(Stray::gpu, Collectors.counting()))
        .forEach(
            (gpu, count) ->
                series.add(
                    "stray_processes",
                    "Processes on the GPU that no job that holds it owns.",
                    Labels.of("uuid", gpu),
                    count.doubleValue()));
  }

  private static void add(Snapshots series, Labels labels, JobUsage job) {
    for (Figure figure : Figure.values()) {
      Number value = figure.value.apply(job);
      series.add(
          figure.metric, figure.help, labels, value == null ? Double.NaN : value.doubleValue());
    }
    job.gpus()
        .forEach(
            gpu ->
                series.add(
                    "job_gpu_info",
                    "A GPU or MIG instance that the job holds.",
                    labels.add("uuid", gpu),
                    1));
  }
}
