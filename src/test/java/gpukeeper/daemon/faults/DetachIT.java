package gpukeeper.daemon.faults;

import static gpukeeper.daemon.faults.Checks.eventually;
import static gpukeeper.daemon.faults.Checks.faultsInLedger;
import static gpukeeper.daemon.faults.Checks.fenced;
import static gpukeeper.daemon.faults.Checks.healthOf;
import static gpukeeper.daemon.faults.Checks.succeeds;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.Cli;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.Driver;
import gpukeeper.testing.StandIn;
import gpukeeper.testing.StandInGpu;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("slow")
class DetachIT {
  @TempDir Path dir;

  private static double energy(Daemon daemon) {
    return daemon.metrics().value("gpukeeper_energy_joules_total", "gpu", "0").orElse(-1.0);
  }

  @Test
  void aResetAndAnUpgradeWorkWhileDetachedAndNoCardIsLost() throws IOException {
    StandIn nvml = StandIn.withGpus(dir, 2);
    StandInGpu gpu = nvml.gpu(0).energyJoules(1e6);
    Path library =
        nvml.driver(Driver.V470).installVersionedIn(dir.resolve("lib"), Driver.V470.version());
    try (Daemon daemon = Daemon.on(nvml).flag("--nvml-library", library).start()) {
      double before = energy(daemon);
      assertThat(before).isGreaterThanOrEqualTo(1e6);
      assertThat(nvml.isHeldOpenBy(daemon.pid())).isTrue();

      succeeds(daemon.cli("detach"));
      assertThat(nvml.isHeldOpenBy(daemon.pid())).isFalse();
      long calls = nvml.everyCall().count();
      gpu.fallsOffTheBus();
      assertThat(daemon.cli("check").status()).isEqualTo(3);
      assertThat(healthOf(daemon, gpu)).isEqualTo("unknown");
      assertThat(fenced(daemon)).isEmpty();
      assertThat(nvml.everyCall().count()).isEqualTo(calls);

      gpu.comesBack().energyJoules(0);
      nvml.driver(Driver.CURRENT).installVersionedIn(dir.resolve("lib"), Driver.CURRENT.version());
      succeeds(daemon.cli("attach"));
      eventually(() -> assertThat(healthOf(daemon, gpu)).isEqualTo("healthy"));
      assertThat(energy(daemon)).isBetween(before, before + 1e5);
      assertThat(Files.readString(Path.of("/proc/" + daemon.pid() + "/maps")))
          .contains(".so." + Driver.CURRENT.version())
          .doesNotContain(".so." + Driver.V470.version());
      assertThat(faultsInLedger(daemon)).isEmpty();
    }
  }

  @Test
  void aDaemonThatStartsMeanwhileStaysDetachedAndAStuckCallIsReported() {
    StandIn nvml = StandIn.withGpus(dir, 2);
    try (Daemon daemon = Daemon.on(nvml)) {
      succeeds(daemon.cli("detach"));
      daemon.start();
      assertThat(nvml.everyCall().count()).isZero();
      succeeds(daemon.cli("attach"));

      nvml.gpu(0).everyCall().hangs();
      eventually(
          () -> assertThat(daemon.metrics().value("gpukeeper_power_watts", "gpu", "0")).isEmpty());
      Cli refused = daemon.cli("detach", "--wait", "2s");
      assertThat(refused.status()).isEqualTo(1);
      assertThat(refused.err()).contains("stuck in the driver");
      assertThat(healthOf(daemon, nvml.gpu(1))).isEqualTo("healthy");
      assertThat(daemon.runDir().resolve("detached")).doesNotExist();
    }
  }

  @Test
  void aDetachEndsWithItsBootThoughTheRunFolderStays() {
    try (Daemon daemon = Daemon.on(StandIn.withGpus(dir, 1)).start()) {
      succeeds(daemon.cli("detach"));
      daemon.terminate();
      assertThat(daemon.start().get("/health").body()).contains("detached");
      daemon.terminate();
      daemon.host().reboot();
      succeeds(daemon.cliWithSources("scan"));
      daemon.start().awaitOk("/health");
    }
  }
}
