package gpukeeper.system.node;

import static gpukeeper.daemon.faults.Checks.eventually;
import static gpukeeper.daemon.faults.Checks.faultsInLedger;
import static gpukeeper.daemon.faults.Checks.fenced;
import static gpukeeper.daemon.faults.Checks.healthOf;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.health.LedgerRecord;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import gpukeeper.testing.StandInGpu;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LibraryCrashIT {
  private static final String CRASHES = "Asking the GPU crashes NVIDIA's library";
  private static final int ABORTED = 128 + 6;

  @TempDir Path dir;

  @Test
  void theCardIsFailedAndLeftAloneUntilItsReleaseAndTheRestAreWatched() throws IOException {
    StandIn nvml = StandIn.withGpus(dir, 3);
    StandInGpu bad = nvml.gpu(1);
    try (Daemon daemon = Daemon.on(nvml).start()) {
      // The sound cards are inside the library most of the time.
      nvml.gpu(0).call("FieldValues").takes(Duration.ofMillis(40));
      bad.everyCall().crashes();
      assertThat(daemon.awaitExit().status()).isEqualTo(ABORTED);

      daemon.start();
      eventually(() -> assertThat(fenced(daemon)).containsExactly(bad.uuid()));
      eventually(() -> assertThat(healthOf(daemon, nvml.gpu(2))).isEqualTo("healthy"));
      long calls = bad.everyCall().count();
      assertThat(daemon.cli("check").out()).startsWith("FAILED").contains(CRASHES);

      daemon.kill();
      assertThat(daemon.cliWithSources("scan").out()).contains("2 of 3 GPUs healthy", CRASHES);
      assertThat(fenced(daemon.start())).containsExactly(bad.uuid());
      assertThat(bad.everyCall().count()).isEqualTo(calls);

      bad.everyCall().recovers();
      daemon.cli("release", bad.uuid());
      eventually(() -> assertThat(healthOf(daemon, bad)).isEqualTo("healthy"));
      assertThat(faultsInLedger(daemon)).extracting(LedgerRecord::card).containsExactly(bad.uuid());
      assertThat(dir.toFile().list()).noneMatch(name -> name.matches("hs_err.*|core.*"));
    }
  }
}
