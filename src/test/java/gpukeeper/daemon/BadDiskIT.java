package gpukeeper.daemon;

import static gpukeeper.daemon.Waits.logLines;
import static gpukeeper.daemon.Waits.until;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.sun.jna.NativeLibrary;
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

@Tag("slow")
class BadDiskIT {
  private static final int RLIMIT_FSIZE = 1;
  private static final long UNLIMITED = -1;

  @TempDir Path dir;

  @Test
  void fullDiskIsLoggedOnceAndCostsNeitherMetricsNorVerdicts() {
    StandIn nvml = StandIn.withGpus(dir, 2);
    try (Daemon daemon = Daemon.on(nvml).start()) {
      limitFileSize(daemon, 100);
      awaitWritable(daemon, 0);
      nvml.gpu(1).fallsOffTheBus();
      Waits.forHealth(daemon, nvml.gpu(1), "failed");
      Waits.forSamples(daemon, nvml.gpu(0), 30);
      assertThat(logLines(daemon, "Cannot write machine.ad")).hasSize(1);
      assertThat(daemon.machineAd()).as("the last whole ad").containsKey("GpuStatsGpusOmitted");

      limitFileSize(daemon, UNLIMITED);
      awaitWritable(daemon, 1);
      assertThat(daemon.machineAd()).containsEntry("GpuStatsHealthy", "false");
      await()
          .untilAsserted(
              () -> assertThat(logLines(daemon, "machine-ad problem is over")).hasSize(1));
    }
  }

  @Test
  void jobRecordsThatCannotBeWrittenAreANotice() throws IOException {
    try (Daemon daemon = Daemon.demo(dir)) {
      Path obstacle =
          Files.createDirectories(daemon.stateDir().resolve("demo/jobs-running.json/x"));
      daemon.start();
      await()
          .atMost(Duration.ofSeconds(30))
          .untilAsserted(
              () ->
                  assertThat(daemon.get("/health").body())
                      .contains("Cannot write the job records"));
      Files.delete(obstacle);
      Files.delete(obstacle.getParent());
      await()
          .atMost(Duration.ofSeconds(30))
          .untilAsserted(
              () -> assertThat(daemon.get("/health").body()).doesNotContain("job records"));
    }
  }

  @Test
  void aLogThatNobodyReadsHoldsUpNothingElse() {
    // The pipe is filled before the daemon starts, and its only reader is the daemon itself.
    String fullPipe = "mkfifo \"$0\"; exec 2<>\"$0\"; head -c 65536 /dev/zero >&2; exec \"$@\"";
    try (Daemon daemon =
        Daemon.demo(dir)
            .config("jobs: {idle-after: 1s}")
            .through("sh", "-c", fullPipe, dir.resolve("log").toString())
            .start()) {
      await()
          .atMost(Duration.ofSeconds(60))
          .untilAsserted(
              () ->
                  assertThat(daemon.get("/health").body())
                      .contains("log part hangs")
                      .doesNotContain("job-records"));
      assertThat(daemon.stateDir().resolve("demo/jobs-running.json")).exists();
      assertThat(daemon.terminate().status()).isZero();
    }
  }

  /** A file in the way stops root too, which permissions do not. */
  @Test
  void foldersThatCannotBeMadeAreLoggedOnceAndUsedWhenTheyCan() throws IOException {
    StandIn nvml = StandIn.withGpus(dir, 1);
    Path obstacle = Files.createFile(dir.resolve("obstacle"));
    try (Daemon daemon =
        Daemon.on(nvml)
            .flag("--run-dir", obstacle.resolve("run"))
            .flag("--state-dir", obstacle.resolve("state"))
            .start()) {
      Waits.forSamples(daemon, nvml.gpu(0), 30);
      assertThat(daemon.get("/health").statusCode()).isEqualTo(200);
      assertThat(logLines(daemon, "Cannot write machine.ad"))
          .singleElement()
          .asString()
          .contains("--run-dir");

      Files.delete(obstacle);
      awaitWritable(daemon, 1);
      assertThat(daemon.cli("check").status()).isZero();
    }
  }

  private static void awaitWritable(Daemon daemon, double value) {
    until(
        "writable " + value,
        () -> daemon.metrics().value("gpukeeper_run_folder_writable").equals(Optional.of(value)));
  }

  /** Writes are then cut short and fail as on a full disk, with no need for root. */
  private static void limitFileSize(Daemon daemon, long bytes) {
    Object[] arguments = {(int) daemon.pid(), RLIMIT_FSIZE, new long[] {bytes, UNLIMITED}, null};
    assertThat(NativeLibrary.getProcess().getFunction("prlimit").invokeInt(arguments)).isZero();
  }
}
