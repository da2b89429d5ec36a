package gpukeeper.cli;

import static gpukeeper.daemon.faults.Checks.eventually;
import static gpukeeper.daemon.faults.Checks.succeeds;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TopIT {
  @Test
  void topAndTheSamplesRouteShowEverySample(@TempDir Path dir) {
    StandIn nvml = StandIn.withGpus(dir, 2).bridgedInPairs();
    nvml.gpu(0).watts(200).utilization(100);
    try (Daemon daemon = Daemon.on(nvml).start()) {
      succeeds(daemon.cli("quarantine", "1", "--reason", "hums\u001b[2J loudly"));
      eventually(
          () -> {
            JsonObject series =
                daemon
                    .json("/api/v1/samples?seconds=2")
                    .getAsJsonObject("gpus")
                    .getAsJsonObject(nvml.gpu(0).uuid());
            assertThat(series.getAsJsonArray("power_watts"))
                .hasSizeBetween(18, 21)
                .allMatch(watts -> watts.getAsInt() == 200);
          });
      assertThat(daemon.get("/api/v1/samples?seconds=1e9").statusCode()).isEqualTo(400);
      assertThat(daemon.get("/api/v1/history").body()).contains("\"quarantine\"");
      assertThat(daemon.runDir().resolve("samples.json")).doesNotExist();

      assertThat(succeeds(daemon.cli("top")))
          .contains("200 W", "█".repeat(15), "hums [2J loudly", "NVLINK", "No job")
          .doesNotContain("\u001b");
      eventually(() -> assertThat(daemon.runDir().resolve("samples.json")).doesNotExist());

      daemon.terminate();
      assertThat(daemon.cli("top").status()).isEqualTo(3);
    }
  }
}
