package gpukeeper.source.demo;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.jobs.Job;
import gpukeeper.jobs.Job.Holding;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class DemoJobsTest {
  private static final Instant NOON = Instant.parse("2026-01-01T12:00:00Z");

  private final DemoJobs jobs = new DemoJobs(new Simulator(false), NOON);
  private final Instant start = jobs.at(NOON).get(0).start();

  @Test
  void aGpuHasOneJobExactlyWhileItHoldsMemory() {
    for (int second = 0; second < 250; second++) {
      double t = second + 0.5;
      List<String> held =
          jobs.at(start.plusMillis((long) (t * 1000))).stream()
              .filter(job -> job.end() == null)
              .flatMap(job -> job.gpus().stream().map(Holding::uuid))
              .toList();
      assertThat(held)
          .as("at %s s", t)
          .containsExactlyInAnyOrderElementsOf(
              IntStream.range(0, 8)
                  .filter(gpu -> List.of(Workload.values()).get(gpu / 2).memory(t) > 0)
                  .mapToObj(SimulatedGpu::uuidOf)
                  .toList());
    }
  }

  @Test
  void aLaterDemoReusesNoKey() {
    Instant later = NOON.plusSeconds(3600);
    assertThat(new DemoJobs(new Simulator(false), later).at(later))
        .map(Job::key)
        .doesNotContainAnyElementsOf(jobs.at(NOON).stream().map(Job::key).toList());
  }
}
