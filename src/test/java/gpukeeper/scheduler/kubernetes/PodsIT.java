package gpukeeper.scheduler.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import gpukeeper.testing.Daemon;
import gpukeeper.testing.Scrape.Series;
import gpukeeper.testing.StandIn;
import gpukeeper.testing.StandInProcess;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PodsIT {
  private static final String UID = "0f3b6c1e-7a52-4d09-9c84-5e2d1b7a6f30";
  private static final String ID = "ab12".repeat(16);

  @Test
  void aPodIsNamedAndAccountedForWhileItUsesAGpu(@TempDir Path dir) {
    StandIn nvml = StandIn.withGpus(dir, 2);
    StandInProcess process = nvml.gpu(1).watts(200).utilization(50).runs(4242);
    try (Daemon daemon = Daemon.on(nvml).config("kubernetes: {accounting: true}")) {
      daemon
          .host()
          .write("proc/4242/cgroup", "0::/../../pod" + UID + "/" + ID + "\n")
          .write("var/log/containers/train-0_vision_main-" + ID + ".log", "");
      daemon.start();

      until(
          () ->
              daemon
                  .metrics()
                  .value("gpukeeper_job_busy_gpus", "job_id", "train-0", "owner", "vision")
                  .filter(busy -> Math.abs(busy - 0.5) < 0.01)
                  .isPresent());
      assertThat(daemon.metrics().series("gpukeeper_pod_info"))
          .map(Series::labels)
          .containsExactly(
              Map.of(
                  "gpu", "1",
                  "uuid", nvml.gpu(1).uuid(),
                  "pod_uid", UID,
                  "namespace", "vision",
                  "pod", "train-0",
                  "container", "main"));

      process.exits();
      until(() -> daemon.metrics().series("gpukeeper_job_gpus").isEmpty());
      assertThat(daemon.metrics().series("gpukeeper_pod_info")).isEmpty();
    }
  }

  private static void until(Callable<Boolean> done) {
    await()
        .dontCatchUncaughtExceptions()
        .pollInterval(Duration.ofMillis(500))
        .atMost(Duration.ofMinutes(1))
        .until(done);
  }
}
