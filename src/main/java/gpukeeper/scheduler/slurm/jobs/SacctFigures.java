package gpukeeper.scheduler.slurm.jobs;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import gpukeeper.jobs.JobFault;
import gpukeeper.jobs.JobUsage;
import gpukeeper.jobs.JobUsage.OfGpu;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** A run's figures as the words of its entry in Slurm's database, which are a stored format. */
final class SacctFigures {
  private static final int VERSION = 2;

  private SacctFigures() {}

  /** A figure that was not seen is left out. The hooks take {@code failed} only as the last. */
  static String of(JobUsage job) {
    List<String> failed = JobFault.failedCards(job.faults());
    return "gpus="
        + job.gpus().size()
        + gpus(" usage=", job.usage(), job)
        + word(" memory_mb=%.0f", mib(job.memoryPeakBytes()))
        + word(" energy_j=%.0f", job.energyJoules())
        + (job.shared() ? " shared=1" : "")
        + (" seen=" + (int) (job.coverage() * 100) + "%")
        + word(" seconds=%.1f", job.seconds())
        + gpus(" held=", job.gpusHeld(), job)
        + each(job.eachGpu())
        + word(" card_mb=%.0f", mib(sizeOfFullest(job.eachGpu())))
        + (" v=" + VERSION)
        + (failed.isEmpty()
            ? ""
            : " faults=" + failed.size() + " failed=" + String.join(",", failed));
  }

  /** With two places, eight sharers would hold 1.04 GPUs. */
  private static String gpus(String name, @Nullable Double value, JobUsage job) {
    return job.shared()
        ? word(name + "%.4f", value).replaceFirst("0{1,2}$", "")
        : word(name + "%.2f", value);
  }

  private static String each(List<OfGpu> gpus) {
    return gpus.stream().allMatch(gpu -> gpu.usage() == null)
        ? ""
        : gpus.stream()
            .map(gpu -> gpu.usage() == null ? "-" : word("%.2f", gpu.usage()))
            .collect(joining(",", " each=", ""));
  }

  private static @Nullable Long sizeOfFullest(List<OfGpu> gpus) {
    return gpus.stream()
        .filter(gpu -> gpu.memoryPeakBytes() != null)
        .max(Comparator.comparing(gpu -> requireNonNullElse(gpu.memoryPeakBytes(), 0L)))
        .map(OfGpu::memoryTotalBytes)
        .orElse(null);
  }

  private static @Nullable Double mib(@Nullable Long bytes) {
    return bytes == null ? null : Double.valueOf(bytes / 1048576.0);
  }

  private static String word(String format, @Nullable Double value) {
    return value == null ? "" : String.format(Locale.ROOT, format, value);
  }
}
