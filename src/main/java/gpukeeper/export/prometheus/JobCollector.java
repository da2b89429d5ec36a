package gpukeeper.export.prometheus;

import gpukeeper.jobs.AccountTotals.Payer;
import gpukeeper.jobs.AccountTotals.Use;
import gpukeeper.jobs.JobUsage;
import gpukeeper.jobs.JobsState;
import gpukeeper.jobs.JobsState.Stray;
import io.prometheus.metrics.model.snapshots.Labels;
import java.util.Map;
import java.util.stream.Collectors;

/** The series of the running jobs, which end when the job does, and their accounts' totals. */
final class JobCollector {
  private JobCollector() {}

  static void collect(Snapshots series, JobsState state) {
    state.running().stream().filter(job -> !job.id().isEmpty()).forEach(job -> add(series, job));
    state.strayProcesses().stream()
        .collect(Collectors.groupingBy(Stray::gpu, Collectors.counting()))
        .forEach((gpu, count) -> series.add(Family.STRAY_PROCESSES, Labels.of("uuid", gpu), count));
  }

  static void collect(Snapshots series, Map<Payer, Use> totals) {
    totals.forEach(
        (payer, use) -> {
          Labels labels = Labels.of("scheduler", payer.scheduler(), "account", payer.account());
          series.add(Family.ACCOUNT_HELD, labels, use.held());
          series.add(Family.ACCOUNT_BUSY, labels, use.busy());
          series.add(Family.ACCOUNT_ENERGY, labels, use.joules());
        });
  }

  private static void add(Snapshots series, JobUsage job) {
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
    series.add(Family.JOB_USAGE, labels, job.usage());
    series.add(Family.JOB_MEMORY, labels, job.memoryPeakBytes());
    series.add(Family.JOB_ENERGY, labels, job.energyJoules());
    series.add(Family.JOB_POWER_MEAN, labels, job.powerMeanWatts());
    series.add(Family.JOB_POWER_PEAK, labels, job.powerPeakWatts());
    series.add(Family.JOB_RUNTIME, labels, job.seconds());
    series.add(Family.JOB_COVERAGE, labels, job.coverage());
    series.add(Family.JOB_GPUS, labels, job.gpus().size());
    series.add(Family.JOB_IDLE, labels, job.idleGpus().size());
    job.gpus().forEach(gpu -> series.add(Family.JOB_GPU_INFO, labels.add("uuid", gpu), 1));
  }
}
