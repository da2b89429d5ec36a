package gpukeeper.endurance;

import static gpukeeper.daemon.faults.Checks.eventually;
import static gpukeeper.testing.Unchecked.io;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.endurance.Workload.Job;
import gpukeeper.jobs.JobUsage;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import gpukeeper.testing.StandInGpu;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What {@code src/test/bench/soak} runs. Its name keeps it out of {@code mvn verify}. */
class Soak {
  private static final int MINUTES = Integer.getInteger("soak.minutes", 20);
  private static final Duration STEP = Duration.ofMillis(750);
  private static final int STEPS_PER_SAMPLE = 5;
  private static final List<String> PAGES =
      List.of("/api/v1/gpus", "/api/v1/jobs", "/api/v1/history", "/api/v1/samples", "/health", "/");

  /** These grow with every job, for as long as records are kept. */
  private static final Set<String> JOB_LOG = Set.of("jobs.jsonl", "jobs.jsonl.1", "jobs-archive");

  @TempDir Path dir;

  @Test
  void nothingGrows() throws InterruptedException {
    StandIn nvml = StandIn.withGpus(dir, 8).switched();
    try (Daemon daemon = Daemon.on(nvml).flag("--interval", "10ms");
        Workload workload = new Workload(dir, daemon)) {
      daemon.start();
      fill(workload, nvml);
      List<Trend> trends = trendsOf(daemon);
      long steps = Duration.ofMinutes(MINUTES).dividedBy(STEP);
      long began = System.nanoTime();
      for (int step = 0; step < steps; step++) {
        replaceOldestJob(workload, step);
        assertThat(daemon.get("/metrics").statusCode()).isEqualTo(200);
        assertThat(daemon.get(PAGES.get(step % PAGES.size())).statusCode()).isEqualTo(200);
        TimeUnit.NANOSECONDS.sleep(began + (step + 1) * STEP.toNanos() - System.nanoTime());
        if (step % STEPS_PER_SAMPLE == 0) {
          List<Long> figures = trends.stream().map(Trend::sample).map(Math::round).toList();
          if (step % (16 * STEPS_PER_SAMPLE) == 0) {
            System.out.println("Minute " + STEP.multipliedBy(step).toMinutes() + ": " + figures);
          }
        }
      }
      System.out.println(Trend.HEADER);
      trends.forEach(trend -> System.out.println(trend.row(MINUTES)));
      System.out.printf(
          "%d jobs, %d requests and %d calls of the library in %d s%n",
          workload.started(),
          2 * steps,
          nvml.everyCall().count(),
          Duration.ofNanos(System.nanoTime() - began).toSeconds());
      checkLastJobsAreLogged(workload);
      assertThat(trends.stream().filter(trend -> !trend.isFlat()).map(trend -> trend.row(MINUTES)))
          .as("figures that grew")
          .isEmpty();
    }
  }

  /** Slurm has half of the cards, one job on two of them. Two of HTCondor's jobs share one. */
  private static void fill(Workload workload, StandIn nvml) {
    List<StandInGpu> gpus = nvml.gpus();
    workload.start(true, gpus.subList(0, 2));
    Stream.of(4, 2, 5, 6, 3, 7, 7)
        .forEach(place -> workload.start(place < 4, List.of(gpus.get(place))));
  }

  private static void replaceOldestJob(Workload workload, int step) {
    Job oldest = workload.running().get(0);
    workload.end(oldest);
    for (StandInGpu gpu : oldest.gpus()) {
      gpu.utilization(50 + step % 47).watts(200 + step % 311).memoryUsedMib(1000 + step % 50_021);
    }
    workload.start(oldest.underSlurm(), oldest.gpus());
  }

  /** A daemon that had stopped accounting would be flat too. */
  private static void checkLastJobsAreLogged(Workload workload) {
    List<Job> last = workload.running();
    last.subList(0, last.size() / 2).forEach(workload::end);
    eventually(
        () ->
            assertThat(workload.logged().stream().map(JobUsage::id))
                .doesNotHaveDuplicates()
                .containsAll(last.stream().limit(last.size() / 2).map(Job::id).toList()));
    System.out.println(
        "The job log holds "
            + workload.logged().size()
            + " jobs, and "
            + workload.running().size()
            + " still run");
  }

  private static List<Trend> trendsOf(Daemon daemon) {
    Path process = Path.of("/proc/" + daemon.pid());
    return List.of(
        new Trend("Resident memory, MB", 2, () -> residentBytes(process) / 1e6),
        new Trend("Threads", 1, daemon::threadCount),
        new Trend("File descriptors", 1, () -> Remains.filesIn(process.resolve("fd")).count()),
        new Trend("Series", 12, () -> daemon.metrics().all().size()),
        new Trend(
            "State folder without the job log, kB", 4, () -> bytesIn(daemon.stateDir()) / 1e3),
        new Trend("Run folder, kB", 4, () -> bytesIn(daemon.runDir()) / 1e3));
  }

  private static long residentBytes(Path process) {
    String status = io(() -> Files.readString(process.resolve("status")));
    return 1024 * Long.parseLong(status.replaceFirst("(?s).*VmRSS:\\s*(\\d+).*", "$1"));
  }

  private static long bytesIn(Path folder) {
    return Remains.filesIn(folder)
        .filter(file -> !JOB_LOG.contains(file.getName()))
        .mapToLong(file -> file.isDirectory() ? bytesIn(file.toPath()) : file.length())
        .sum();
  }
}
