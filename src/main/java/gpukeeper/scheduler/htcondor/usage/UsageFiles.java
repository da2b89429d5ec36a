package gpukeeper.scheduler.htcondor.usage;

import gpukeeper.jobs.JobFault;
import gpukeeper.jobs.JobUsage;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The files that the scripts read. They hold whole numbers, since bash has no others, and {@code -}
 * for a figure that is not known.
 *
 * <pre>
 * htcondor-jobs    1 TICKS_SINCE_BOOT
 *                  STARTER RUNNING TICKS COVERAGE/1000 BUSY_GPUS/1000 PEAK_MB MEAN_MW PEAK_MW
 *                  - STARTER HELD/1000 CARD_MB RECENT/1000 IDLE_SECONDS BUSY/1000...
 * htcondor-faults  1
 *                  STARTER JUDGED [CARD/CODE/TIME,...]
 * htcondor-gpus    1 DAEMON UUID BUSY_MS PEAK_MB ID,ID...
 * </pre>
 *
 * <p>A cron script runs on through an upgrade. It passes over a kind of line that it does not know.
 */
public final class UsageFiles {
  static final String JOBS = "htcondor-jobs";
  static final String FAULTS = "htcondor-faults";
  public static final String GPUS = "htcondor-gpus";

  private static final Logger LOG = LoggerFactory.getLogger(UsageFiles.class);
  private static final double MB = 1 << 20;
  private static final double FIRST_SAMPLE_SECONDS = 1;

  private final Path folder;
  private boolean failing;
  private List<String> writtenFaults = List.of();

  UsageFiles(Path folder) {
    this.folder = folder;
  }

  /** Whether the folder that a script was given is the daemon's run folder, by any name. */
  public static boolean areIn(Path given, Path runFolder) {
    try {
      return Files.isSameFile(given, runFolder.toAbsolutePath());
    } catch (IOException notThere) {
      return false;
    }
  }

  void writeJobs(long now, List<String> lines) {
    write(JOBS, "1 " + now + "\n" + String.join("", lines));
  }

  /** Only when they have changed, or the file has gone. */
  void writeFaults(List<String> lines) {
    if (!lines.isEmpty()
        && (!lines.equals(writtenFaults) || !Files.exists(folder.resolve(FAULTS)))) {
      write(FAULTS, "1\n" + String.join("", lines));
      writtenFaults = failing ? List.of() : lines;
    }
  }

  void writeGpus(List<String> lines) {
    write(GPUS, String.join("", lines));
  }

  /** The runs of one starter's job, oldest first, taken together. */
  static String jobLine(String starter, boolean running, List<JobUsage> runs) {
    return totalsLine(starter, running, runs) + detailsLine(starter, runs);
  }

  private static String totalsLine(String starter, boolean running, List<JobUsage> runs) {
    double seconds = runs.stream().mapToDouble(JobUsage::seconds).sum();
    double coverage = coverage(runs);
    return line(
        starter,
        running ? "1" : "0",
        whole(seconds * 100),
        runs.stream().allMatch(JobUsage::complete) ? "1000" : whole(Math.min(999, coverage * 1000)),
        whole(mean(runs, JobUsage::usage) * 1000),
        whole(Math.ceil(peak(runs, JobUsage::memoryPeakBytes) / MB)),
        whole(mean(runs, JobUsage::powerMeanWatts) * 1000),
        whole(peak(runs, JobUsage::powerPeakWatts) * 1000));
  }

  /** A run whose end was not seen is billed short, but may have lasted until the next began. */
  private static double coverage(List<JobUsage> runs) {
    double seen = 0;
    double whole = 0;
    for (int i = 0; i < runs.size(); i++) {
      JobUsage run = runs.get(i);
      double longest = run.seconds();
      if (!run.complete() && i + 1 < runs.size()) {
        longest =
            Math.max(
                longest, Duration.between(run.start(), runs.get(i + 1).start()).toMillis() / 1e3);
      }
      seen += run.coverage() * longest;
      whole += longest;
    }
    return seen / whole;
  }

  private static String detailsLine(String starter, List<JobUsage> runs) {
    JobUsage latest = runs.get(runs.size() - 1);
    double capacity =
        runs.stream()
            .flatMap(run -> run.eachGpu().stream())
            .filter(gpu -> gpu.memoryPeakBytes() != null)
            .max(Comparator.comparingDouble(gpu -> orNaN(gpu.memoryPeakBytes())))
            .map(gpu -> orNaN(gpu.memoryTotalBytes()))
            .orElse(Double.NaN);
    Stream<String> ofTheJob =
        Stream.of(
            "-",
            starter,
            whole(mean(runs, JobUsage::gpusHeld) * 1000),
            whole(capacity / MB),
            whole(orNaN(latest.recentUsage()) * 1000),
            whole(idleSeconds(runs)));
    Stream<String> ofEachGpu =
        IntStream.range(0, latest.eachGpu().size())
            .mapToObj(place -> whole(mean(runs, run -> usageOf(run, place)) * 1000));
    return line(Stream.concat(ofTheJob, ofEachGpu).toArray(String[]::new));
  }

  /** A checkpoint is no work, so the time goes on through a run that did none. */
  private static double idleSeconds(List<JobUsage> runs) {
    double idle = 0;
    double before = 0;
    for (JobUsage run : runs) {
      double own = orNaN(run.idleSeconds());
      idle = own > 0 && own >= run.seconds() - FIRST_SAMPLE_SECONDS ? before + own : own;
      before = run.complete() && idle > 0 ? idle : 0;
    }
    return idle;
  }

  private static @Nullable Double usageOf(JobUsage run, int place) {
    return place < run.eachGpu().size() ? run.eachGpu().get(place).usage() : null;
  }

  private static double orNaN(@Nullable Number figure) {
    return figure == null ? Double.NaN : figure.doubleValue();
  }

  /** {@code judged} says that its job has ended, and that no fault is still to be learnt. */
  static String faultLine(String starter, boolean judged, List<JobFault> faults) {
    String cards = String.join(",", JobFault.failedCards(faults));
    return line(starter, (judged ? "1" : "0") + (cards.isEmpty() ? "" : " " + cards));
  }

  /** {@code daemon} tells the reader when the totals have begun anew. */
  static String gpuLine(
      long daemon, String uuid, double busySeconds, double peakBytes, List<String> ids) {
    return line(
        "1",
        Long.toString(daemon),
        uuid,
        whole(busySeconds * 1000),
        whole(Math.ceil(peakBytes / MB)),
        String.join(",", ids));
  }

  private static double mean(List<JobUsage> runs, Function<JobUsage, @Nullable Double> figure) {
    double sum = 0;
    double seconds = 0;
    for (JobUsage run : runs) {
      Double value = figure.apply(run);
      if (value != null) {
        sum += value * run.seconds();
        seconds += run.seconds();
      }
    }
    return sum / seconds;
  }

  private static double peak(List<JobUsage> runs, Function<JobUsage, @Nullable Number> figure) {
    return runs.stream()
        .map(figure)
        .filter(Objects::nonNull)
        .mapToDouble(Number::doubleValue)
        .max()
        .orElse(Double.NaN);
  }

  private static String whole(double value) {
    return Double.isNaN(value) ? "-" : Long.toString(Math.round(value));
  }

  private static String line(String... fields) {
    return String.join(" ", fields) + "\n";
  }

  private void write(String name, String text) {
    try {
      SafeFiles.replace(folder.resolve(name), text);
      failing = false;
    } catch (IOException e) {
      if (!failing) {
        LOG.error(
            "Cannot give HTCondor the jobs' figures ({}), so their history will say that they were"
                + " not seen. Let this user write in {}.",
            SafeFiles.explain(e),
            folder);
      }
      failing = true;
    }
  }
}
