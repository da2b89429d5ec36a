package gpukeeper.source.replay;

import static gpukeeper.daemon.faults.Checks.eventually;
import static gpukeeper.daemon.faults.Checks.fenced;
import static gpukeeper.daemon.faults.Checks.healthOf;
import static gpukeeper.daemon.faults.Checks.succeeds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("slow")
class CaptureIT {
  @TempDir Path dir;

  private Daemon replaying(Path capture) {
    return Daemon.in(dir.resolve("elsewhere"))
        .withoutFlag("--kernel-log")
        .withoutFlag("--sys-root")
        .flag("--replay", capture)
        .config("health: {unknown-after: 2s}");
  }

  @Test
  void aCaptureOfATroubledNodeGivesTheSameReadingsAndVerdictsElsewhere() throws IOException {
    StandIn nvml = StandIn.withGpus(dir, 6).bridgedInPairs();
    nvml.gpu(0)
        .watts(123.456)
        .memoryUsedMib(777)
        .runs(ProcessHandle.current().pid())
        .memoryMib(700);
    nvml.gpu(4).call("UtilizationRates").hangs();
    nvml.gpu(5).fallsOffTheBus();
    Daemon node = Daemon.on(nvml);
    node.host().logsXid(nvml.gpu(2).address(), 48, "pid=812, name=secret, a double bit error");
    String text = succeeds(node.cliWithSources("capture", "--duration", "5s"));
    assertThat(text).contains("Xid", "double bit").doesNotContain("secret", "java", dir.toString());

    Files.createDirectories(dir.resolve("elsewhere"));
    try (Daemon replay = replaying(Files.writeString(dir.resolve("capture.json"), text)).start()) {
      eventually(() -> assertThat(healthOf(replay, nvml.gpu(4))).isEqualTo("unknown"));
      assertThat(healthOf(replay, nvml.gpu(2))).isEqualTo("failed");
      assertThat(fenced(replay))
          .contains(nvml.gpu(2).uuid(), nvml.gpu(3).uuid())
          .doesNotContain(nvml.gpu(0).uuid());
      assertThat(replay.metrics().value("gpukeeper_health", "gpu", "5", "state", "failed"))
          .contains(1.0);
      assertThat(replay.metrics().value("gpukeeper_power_watts", "uuid", nvml.gpu(0).uuid()))
          .contains(123.456);
      assertThat(replay.metrics().value("gpukeeper_processes", "gpu", "0")).contains(1.0);
      assertThat(replay.metrics().value("gpukeeper_build_info", "source", "replay")).contains(1.0);
      assertThat(replay.cli("status").out()).contains("REPLAYED");
      assertThat(replay.stateDir().resolve("ledger.jsonl")).doesNotExist();

      replay.terminate();
      replay
          .flag(
              "--replay", Path.of("src/test/resources/captures/stand-in-v1.json").toAbsolutePath())
          .start();
      assertThat(replay.gpus()).as("only the new capture's cards").hasSize(2);
      assertThat(replay.get("/health").statusCode()).isEqualTo(200);
      assertThat(replay.metrics().value("gpukeeper_power_watts", "gpu", "1")).contains(250.0);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "h100-580-v1.json, NVIDIA H100 80GB HBM3, 307.516, 85520809984",
    "h200-580-v1.json, NVIDIA H200, 290.577, 150754820096"
  })
  void aRealCardUnderAPulsingLoadIsHealthy(
      String file, String name, double lastWatts, double memoryBytes) throws IOException {
    Files.createDirectories(dir.resolve("elsewhere"));
    Path capture = Path.of("src/test/resources/captures", file).toAbsolutePath();
    try (Daemon replay = replaying(capture).start()) {
      await("its last sample")
          .atMost(Duration.ofMinutes(1))
          .until(
              () ->
                  replay
                      .metrics()
                      .value("gpukeeper_power_watts", "gpu", "0")
                      .equals(Optional.of(lastWatts)));
      assertThat(replay.metrics().value("gpukeeper_memory_total_bytes", "gpu", "0"))
          .contains(memoryBytes);
      assertThat(replay.metrics().value("gpukeeper_health", "gpu", "0", "state", "healthy"))
          .contains(1.0);
      assertThat(replay.cli("status").out()).contains(name, "580.178.04");
    }
  }

  @Test
  void aMissingDriverIsCapturedAndAFileThatIsNoCaptureIsRefused() throws IOException {
    Path capture = dir.resolve("capture.json");
    succeeds(
        Daemon.in(dir)
            .cliWithSources("capture", "--duration", "2s", "--output", capture.toString()));
    assertThat(capture).content().doesNotContain(dir.toString());

    Files.createDirectories(dir.resolve("elsewhere"));
    try (Daemon replay = replaying(capture).start()) {
      assertThat(replay.get("/health").body()).contains("no-such-library.so was not found");
      replay.terminate();

      Files.writeString(capture, "{\"version\":1,\"gpus\":[");
      assertThat(replay.launch().awaitExit().status()).isEqualTo(64);
      assertThat(replay.log()).contains(capture.toString(), "gpukeeper capture");
    }
  }
}
