package gpukeeper.source.demo;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.jobs.Job;
import gpukeeper.jobs.Job.Holding;
import gpukeeper.testing.SimulatedClock;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class DemoJobsTest {
  private final SimulatedClock clock = new SimulatedClock();
  private final DemoJobs jobs = new DemoJobs(new Simulator(false), clock);
  private final long start = jobs.at(clock.nanos()).get(0).start();

  @Test
  void aGpuHasOneJobExactlyWhileItHoldsMemory() {
    for (int second = 0; second < 250; second++) {
      double t = second + 0.5;
      List<String> held =
          jobs.at(start + (long) (t * 1e9)).stream()
              .filter(Job::isRunning)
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
    clock.advance(Duration.ofHours(1));
    assertThat(new DemoJobs(new Simulator(false), clock).at(clock.nanos()))
        .map(Job::key)
        .doesNotContainAnyElementsOf(jobs.at(start).stream().map(Job::key).toList());
  }
}
