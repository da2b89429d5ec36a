package gpukeeper.daemon;

import static gpukeeper.daemon.Waits.until;
import static gpukeeper.testing.Unchecked.io;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.api.Report;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.testing.Cli;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import gpukeeper.util.Json;
import java.nio.file.Path;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NoDriverIT {
  @TempDir Path dir;

  @Test
  void saysWhyAtEachStepUntilTheDriverArrives() {
    StandIn nvml = StandIn.withGpus(dir, 2);
    Path library = dir.resolve("late/libnvidia-ml.so.1");
    try (Daemon daemon = Daemon.on(nvml).flag("--nvml-library", library).start()) {
      assertUnfit(daemon, library + " was not found");
      Cli check = daemon.cli("check");
      assertThat(check.status()).isEqualTo(3);
      assertThat(check.out()).startsWith("UNKNOWN").contains("was not found").hasLineCount(1);
      assertThat(daemon.cli("check", "--node-problem-detector").status()).isEqualTo(3);

      nvml.init().returns(9);
      nvml.installAt(library);
      assertUnfit(daemon, "driver is not loaded");
      long tries = nvml.init().count();
      until("another try", () -> nvml.init().count() > tries);
      nvml.init().returns(18);
      assertUnfit(daemon, "version mismatch");

      nvml.init().recovers();
      daemon.awaitOk("/health");
      assertThat(daemon.metrics().series("gpukeeper_power_watts")).hasSize(2);
      assertThat(daemon.gpus()).allMatch(gpu -> gpu.get("losses").getAsInt() == 0);
      assertThat(Waits.logLines(daemon, "driver is not loaded")).hasSize(1);
    }
  }

  @Test
  void driverThatGoesAwayIsTakenUpAgainWithoutBlamingACard() {
    StandIn nvml = StandIn.withGpus(dir, 2);
    try (Daemon daemon = Daemon.on(nvml).start()) {
      double energy = Waits.metric(daemon, "energy_joules_total", nvml.gpu(0));
      nvml.everyCall().returns(9);
      assertUnfit(daemon, "driver is not loaded");
      nvml.gpu(0).energyJoules(0);
      nvml.everyCall().recovers();
      daemon.awaitOk("/health");
      assertThat(daemon.gpus()).allMatch(gpu -> gpu.get("losses").getAsInt() == 0);
      assertThat(Waits.metric(daemon, "energy_joules_total", nvml.gpu(0)))
          .isGreaterThanOrEqualTo(energy);
    }
  }

  @Test
  void initThatNeverReturnsHoldsUpNeitherHttpNorTheEnd() {
    StandIn nvml = StandIn.withGpus(dir, 1);
    nvml.init().hangs();
    try (Daemon daemon = Daemon.on(nvml).launch().awaitOk("/livez")) {
      until("the call", () -> nvml.init().count() == 1);
      assertUnfit(daemon, "has not been read yet");
      assertThat(daemon.get("/readyz").statusCode()).isEqualTo(503);
      assertThat(daemon.terminate().status()).isZero();
    }
  }

  @Test
  void withNoDaemonOneLookFailsANodeWhoseDriverIsMismatchedOrGone() {
    StandIn nvml = StandIn.withGpus(dir, 2);
    try (Daemon daemon = Daemon.on(nvml).start().reboot()) {
      // A regular file would be taken for a saved log, of any boot.
      daemon.flag("--kernel-log", daemon.host().root().resolve("dev/kmsg"));
      daemon.host().write("proc/uptime", "20.00 1.00\n");
      nvml.init().returns(9);
      assertThat(failure(daemon)).isEmpty();
      daemon.host().write("proc/uptime", "90.00 1.00\n");
      assertThat(failure(daemon)).contains("The node's GPUs have no working driver");
      nvml.init().returns(18);
      assertThat(failure(daemon)).contains("New jobs cannot use the driver");
      daemon.flag("--nvml-library", dir.resolve("mistyped.so"));
      assertThat(failure(daemon)).isEmpty();
    }
  }

  private static Optional<String> failure(Daemon daemon) {
    String json = daemon.cliWithSources("scan", "--json").out();
    return NodeVerdicts.of(io(() -> Json.parse(json, Report.class))).failure();
  }

  private static void assertUnfit(Daemon daemon, String why) {
    until(why, () -> daemon.json("/health").get("reasons").toString().contains(why));
    assertThat(daemon.get("/health").statusCode()).isEqualTo(503);
    assertThat(daemon.get("/livez").statusCode()).isEqualTo(200);
    assertThat(daemon.metrics().value("gpukeeper_driver_up")).contains(0.0);
    assertThat(daemon.metrics().series("gpukeeper_power_watts")).isEmpty();
  }
}
