package gpukeeper.system.node;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.daemon.faults.Checks;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** It waits out the rule's minute, which the quick tier cannot spare. */
class LeakedMemoryIT {
  @Test
  void aDeadJobsMemoryIsAFaultUnderAScheduler(@TempDir Path dir) throws IOException {
    StandIn nvml = StandIn.withGpus(dir, 3);
    nvml.gpus().forEach(gpu -> gpu.memoryUsedMib(61_000));
    nvml.gpu(1).runs(4_100_000).memoryMib(60_500);
    nvml.gpu(2).runs(ProcessHandle.current().pid()).memoryMib(60_500);
    try (Daemon daemon = Daemon.on(nvml).start()) {
      // As Slurm's prolog leaves it.
      Files.setPosixFilePermissions(
          Files.createDirectory(daemon.runDir().resolve("slurm")),
          PosixFilePermissions.fromString("rwxr-xr-x"));
      Awaitility.await()
          .dontCatchUncaughtExceptions()
          .pollInterval(Duration.ofSeconds(1))
          .atMost(Duration.ofMinutes(3))
          .untilAsserted(
              () ->
                  assertThat(daemon.json("/health").get("reasons").toString())
                      .contains("61000 MiB, by no process", "by the dead process 4100000"));
      assertThat(Checks.healthOf(daemon, nvml.gpu(2))).isEqualTo("healthy");
    }
  }
}
