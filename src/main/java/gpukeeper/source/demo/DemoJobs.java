package gpukeeper.source.demo;

import gpukeeper.jobs.Accountant;
import gpukeeper.jobs.Job;
import gpukeeper.jobs.Job.Holding;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;

/** The jobs that would cause the demo's {@link Workload}s. */
public final class DemoJobs {
  public static final String SCHEDULER = "demo";

  /** As in {@link Workload#BATCH}. */
  private static final int BATCH_PERIOD = 80;

  private static final int BATCH_LENGTH = 70;

  private final Instant start;

  public DemoJobs(Simulator node, Instant now) {
    start = now.minusNanos((long) (node.seconds() * 1e9));
  }

  /** Those that run, and the batch jobs that have just ended. */
  public List<Job> at(Instant now) {
    List<Job> jobs = new ArrayList<>();
    jobs.add(job(101, "training", start, 0, 1));
    jobs.add(job(102, "inference", start, 2, 3));
    jobs.add(job(103, "notebooks", start, 6, 7));
    long round = Math.max(0, now.toEpochMilli() - start.toEpochMilli()) / 1000 / BATCH_PERIOD;
    Instant begun = start.plusSeconds(round * BATCH_PERIOD);
    Instant end = begun.plusSeconds(BATCH_LENGTH);
    for (Job batch :
        List.of(
            job(104 + 2 * round, "analytics", begun, 4),
            job(105 + 2 * round, "rendering", begun, 5))) {
      jobs.add(now.isBefore(end) ? batch : batch.endedAt(end));
    }
    return jobs;
  }

  private Job job(long id, String owner, Instant begun, int... gpus) {
    return new Job(
        SCHEDULER,
        SCHEDULER + "/" + start.toEpochMilli() + "/" + id,
        Long.toString(id),
        owner,
        "",
        IntStream.of(gpus).mapToObj(gpu -> new Holding(SimulatedGpu.uuidOf(gpu))).toList(),
        begun,
        null);
  }

  public Callable<Duration> toldTo(Accountant accountant) {
    return () -> {
      accountant.update(SCHEDULER, at(Instant.now()), pid -> Optional.empty());
      return Duration.ofSeconds(1);
    };
  }
}
