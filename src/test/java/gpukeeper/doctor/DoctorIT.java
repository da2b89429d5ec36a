package gpukeeper.doctor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import gpukeeper.testing.Card;
import gpukeeper.testing.Cli;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.Diagnosis;
import gpukeeper.testing.StandIn;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The links before any scheduler's. */
class DoctorIT {
  @Test
  void namesAMissingDriverFirst(@TempDir Path dir) {
    Cli doctor = Daemon.in(dir).cliWithSources("doctor");
    assertThat(doctor.status()).isEqualTo(1);
    assertThat(doctor.out())
        .containsPattern("BROKEN +driver .*\n +Fix: Make `nvidia-smi` work")
        .endsWith("The first broken link is: driver.\n");
  }

  @Test
  void followsAGeForceNodeFromNoDaemonToAHungGpu(@TempDir Path dir) {
    StandIn nvml = StandIn.withGpus(dir, 2, Card.GEFORCE);
    try (Daemon daemon = Daemon.on(nvml)) {
      doctor(daemon)
          .breaksAt("daemon")
          .ok("readings", "2 of 2")
          .broken("daemon", "No daemon is running", "systemctl restart gpukeeper");

      daemon.start();
      doctor(daemon).isSound().ok("readings", "does not give").notes("scheduler", "PATH");

      nvml.gpu(1).everyCall().hangs();
      await()
          .dontCatchUncaughtExceptions()
          .atMost(Duration.ofMinutes(1))
          .until(() -> daemon.machineAd().get("GpuStatsGpu1Health"), "\"unknown\""::equals);
      doctor(daemon).breaksAt("readings").broken("readings", "GPU 1", "gpukeeper history");
    }
  }

  @Test
  void refusesWhatIsNoJobId(@TempDir Path dir) {
    Cli doctor = Daemon.in(dir).cli("doctor", "1.0 || true");
    assertThat(doctor.status()).isEqualTo(64);
    assertThat(doctor.err()).contains("is not a job id");
  }

  private static Diagnosis doctor(Daemon daemon) {
    Cli doctor = daemon.cliWithSources("doctor", "--json");
    return Diagnosis.of(doctor.status(), doctor.out(), doctor.err());
  }
}
