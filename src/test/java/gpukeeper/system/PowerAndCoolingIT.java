package gpukeeper.system;

import static gpukeeper.daemon.faults.Checks.eventually;
import static gpukeeper.daemon.faults.Checks.fenced;
import static gpukeeper.daemon.faults.Checks.healthOf;
import static gpukeeper.daemon.faults.Checks.succeeds;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.Cli;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The daemon with the real ipmitool against a simulated BMC. */
class PowerAndCoolingIT {
  private static void assertShown(Daemon daemon, @Nullable Boolean fault) {
    eventually(
        () -> {
          assertThat(daemon.machineAd().get("PowerOrCoolingFault"))
              .isEqualTo(fault == null ? null : fault.toString());
          assertThat(daemon.metrics().value("gpukeeper_power_or_cooling_fault"))
              .isEqualTo(Optional.ofNullable(fault).map(failed -> failed ? 1.0 : 0.0));
        });
  }

  @Test
  void aPartThatFailsOrGoesShowsEverywhereAndAnEmptyBayDoesNot(@TempDir Path dir)
      throws IOException {
    StandIn nvml = StandIn.withGpus(dir, 2);
    try (IpmiSimulator bmc = new IpmiSimulator(dir.resolve("bmc"));
        Daemon daemon = Daemon.on(nvml).withoutEnv("GPUKEEPER_IPMI_ENABLED")) {
      bmc.removeSupply(2);
      bmc.removeFan(2);
      daemon
          .config(
              "ipmi: {interval: 1s, deadline: 5s, command: "
                  + String.join(" ", bmc.command())
                  + "}")
          .start();
      assertShown(daemon, false);

      bmc.failSupply(1);
      assertShown(daemon, true);
      bmc.stopFan(1);
      eventually(() -> assertThat(daemon.get("/health").body()).contains("FAN1: Lower Critical"));
      assertThat(daemon.get("/health").body()).contains("PS1 Status: Failure detected");
      assertThat(fenced(daemon)).isEmpty();
      Cli scan = daemon.cliWithSources("scan");
      assertThat(scan.status()).isEqualTo(1);
      assertThat(scan.out()).contains("FAN1: Lower Critical");

      bmc.stop();
      eventually(
          () ->
              assertThat(daemon.get("/health").body())
                  .contains("not being watched", "The BMC was read before"));
      assertShown(daemon, true);
      assertThat(healthOf(daemon, nvml.gpu(0))).isEqualTo("healthy");

      bmc.start();
      assertShown(daemon, false);
      eventually(() -> assertThat(daemon.get("/health").body()).doesNotContain("PS1"));

      bmc.removeSupply(1);
      eventually(
          () -> assertThat(daemon.get("/health").body()).contains("PS1 Status: it was there"));
      succeeds(daemon.cli("accept", "node"));
      assertShown(daemon, false);
      bmc.stop();
      assertShown(daemon, null);
    }
  }
}
