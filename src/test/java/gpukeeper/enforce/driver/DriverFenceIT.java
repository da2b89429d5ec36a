package gpukeeper.enforce.driver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.gson.JsonObject;
import gpukeeper.testing.Cli;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import gpukeeper.testing.StandInGpu;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("slow")
class DriverFenceIT {
  @Test
  void aDrainedCardStaysKnownThroughARestartAndARebootUntilItsRelease(@TempDir Path dir) {
    StandIn nvml = StandIn.withGpus(dir, 3);
    StandInGpu card = nvml.gpu(1).persistent(true);
    StandInGpu next = nvml.gpu(2).watts(222);
    try (Daemon daemon =
        Daemon.on(nvml).env("GPUKEEPER_ENFORCE_LOCK_FILE", dir + "/enforce.lock").start()) {
      succeeds(daemon.cli("quarantine", card.uuid(), "--reason", "smells"));
      succeeds(daemon.cliWithSources("enforce"));
      assertThat(succeeds(daemon.cliWithSources("enforce", "--driver-fence", "--dry-run")))
          .contains("would run: nvmlDeviceModifyDrainState(" + card.address() + ", 1)");
      assertThat(card.isDrained() || !card.isPersistent()).isFalse();

      daemon.env("GPUKEEPER_ENFORCE_DRIVER_FENCE", "true");
      succeeds(daemon.cliWithSources("enforce"));
      assertDrained(daemon, card, next);

      // A card that tells nothing at its new index is not taken for the drained one.
      daemon.terminate();
      next.fallsOffTheBus();
      daemon.start();
      eventually(() -> text(daemon.gpu(next.uuid()), "health").equals("failed"));
      assertThat(text(daemon.gpu(card.uuid()), "health")).isEqualTo("unknown");

      daemon.reboot();
      next.comesBack();
      card.persistent(true).set("drained", 0);
      succeeds(daemon.cliWithSources("enforce", "--scheduler", "none"));
      daemon.start();
      assertDrained(daemon, card, next);

      succeeds(daemon.cli("release", card.uuid()));
      assertThat(daemon.gpu(card.uuid()).get("fenced").getAsBoolean()).isTrue();
      succeeds(daemon.cliWithSources("enforce"));
      eventually(() -> text(daemon.gpu(card.uuid()), "health").equals("healthy"));
      assertThat(daemon.gpu(card.uuid()).get("fenced").getAsBoolean()).isFalse();
      assertThat(text(daemon.gpu(next.uuid()), "index")).isEqualTo("2");
      assertThat(card.isPersistent()).isTrue();
      assertThat(succeeds(daemon.cli("history", card.uuid())))
          .contains("driver-drain", "driver-undrain")
          .doesNotContain("missing", "failed:");
    }
  }

  private static void assertDrained(Daemon daemon, StandInGpu card, StandInGpu next) {
    assertThat(card.isDrained()).isTrue();
    eventually(() -> daemon.get("/health").statusCode() == 200);
    JsonObject drained = daemon.gpu(card.uuid());
    assertThat(drained.get("fenced").getAsBoolean()).isTrue();
    assertThat(drained.get("reasons").toString()).contains("Drained", "Quarantined");
    assertThat(daemon.gpus()).hasSize(3);
    assertThat(daemon.metrics().value("gpukeeper_power_watts", "uuid", next.uuid(), "gpu", "1"))
        .contains(222.0);
  }

  private static String succeeds(Cli command) {
    assertThat(command.status()).as(command.out() + command.err()).isZero();
    return command.out();
  }

  private static String text(JsonObject gpu, String name) {
    return gpu.get(name).getAsString();
  }

  private static void eventually(Callable<Boolean> done) {
    await().dontCatchUncaughtExceptions().atMost(Duration.ofMinutes(1)).until(done);
  }
}
