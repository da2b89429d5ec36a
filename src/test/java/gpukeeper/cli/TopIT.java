package gpukeeper.cli;

import static gpukeeper.daemon.faults.Checks.eventually;
import static gpukeeper.daemon.faults.Checks.succeeds;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TopIT {
  @Test
  void topAndTheSamplesRouteShowEverySample(@TempDir Path dir) throws IOException {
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

      // A running job that neither the state folder nor its reserves can take.
      for (String file : List.of("json.new", "reserve-a", "reserve-b")) {
        Files.createDirectories(daemon.stateDir().resolve("jobs-running." + file + "/in-the-way"));
      }
      Path records = Files.createDirectories(daemon.runDir().resolve("slurm"));
      Files.setPosixFilePermissions(records, PosixFilePermissions.fromString("rwxr-xr-x"));
      Files.writeString(
          records.resolve("4711-" + System.currentTimeMillis() + ".job"),
          "node=n1\nuser=alice\nvisible=" + nvml.gpu(0).uuid() + "\n");
      eventually(() -> assertThat(succeeds(daemon.cli("top"))).contains("alice"));
      assertThat(daemon.stateDir().resolve("jobs-running.json")).doesNotExist();
      daemon.terminate();
      assertThat(daemon.cli("top").status()).isEqualTo(3);
    }
  }
}
