package gpukeeper.daemon;

import static gpukeeper.daemon.Waits.forHealth;
import static gpukeeper.daemon.Waits.forSamples;
import static gpukeeper.daemon.Waits.healths;
import static gpukeeper.daemon.Waits.metric;
import static gpukeeper.daemon.Waits.until;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.Call;
import gpukeeper.testing.Cli;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import gpukeeper.testing.StandInGpu;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Cards that hang, are lost or talk nonsense, beside one that is sound. */
class BadGpuIT {
  @TempDir Path dir;

  @Test
  void callsThatNeverReturnCostOnlyTheirOwnCards() {
    StandIn nvml = StandIn.withGpus(dir, 3);
    StandInGpu sound = nvml.gpu(2);
    try (Daemon daemon =
        Daemon.on(nvml).config("health: {unknown-after: 2s, failed-after: 5s}").start()) {
      int threads = daemon.threadCount();
      Call fast = nvml.gpu(0).call("UtilizationRates").hangs();
      nvml.gpu(1).call("ClockInfo").hangs();
      forHealth(daemon, nvml.gpu(0), "unknown");
      long calls = fast.count();
      long start = System.nanoTime();
      double samples = metric(daemon, "samples_total", sound);
      assertThat(metric(daemon, "power_watts", nvml.gpu(0))).isNaN();
      assertThat(daemon.get("/health").statusCode()).isEqualTo(503);

      until("both to fail", () -> healths(daemon).equals(List.of("failed", "failed", "healthy")));
      double rate =
          (metric(daemon, "samples_total", sound) - samples) / (System.nanoTime() - start) * 1e9;
      assertThat(rate).isBetween(5.0, 11.0);
      sound.celsius(55);
      until(
          "the other card's slower tier", () -> metric(daemon, "temperature_celsius", sound) == 55);
      assertThat(daemon.metrics().series("gpukeeper_temperature_celsius")).hasSize(1);
      assertThat(fast.count()).as("calls behind the stuck one").isEqualTo(calls);
      // Two for the stuck calls. The HTTP pool may have grown by the rest.
      assertThat(daemon.threadCount()).isLessThanOrEqualTo(threads + 8);
      assertThat(daemon.get("/livez").statusCode()).isEqualTo(200);

      Daemon.Exit exit = daemon.terminate();
      assertThat(exit.status()).isZero();
      assertThat(exit.took()).isLessThan(Duration.ofSeconds(5));
    }
  }

  @Test
  void slowCallsThinOutTheirOwnCardsSamplesAndSaySo() {
    StandIn nvml = StandIn.withGpus(dir, 2);
    try (Daemon daemon = Daemon.on(nvml).start()) {
      assertThat(backOff(daemon, nvml.gpu(0))).isZero();
      Call slow = nvml.gpu(0).call("UtilizationRates").takes(Duration.ofMillis(300));
      until("the card to rest", () -> backOff(daemon, nvml.gpu(0)) > 1);
      assertThat(backOff(daemon, nvml.gpu(1))).isZero();
      assertThat(healths(daemon)).containsOnly("healthy");
      assertThat(metric(daemon, "power_watts", nvml.gpu(0))).isEqualTo(60);
      slow.recovers();
      until("the full rate", () -> backOff(daemon, nvml.gpu(0)) == 0);
    }
  }

  private static double backOff(Daemon daemon, StandInGpu gpu) {
    return daemon
        .metrics()
        .value("gpukeeper_sample_backoff_seconds", "uuid", gpu.uuid(), "lane", "fast")
        .orElseThrow();
  }

  @Test
  void cardsLostLaterFailAndTheOthersGoOn() {
    StandIn nvml = StandIn.withGpus(dir, 5);
    StandInGpu sound = nvml.gpu(4).watts(123);
    try (Daemon daemon = Daemon.on(nvml).start()) {
      // Plainly, by unknown errors from every call, and by a handle that has died.
      List<Integer> codes = List.of(15, 999, 2);
      for (int place = 0; place < codes.size(); place++) {
        double before = metric(daemon, "samples_total", sound);
        nvml.gpu(place).fallsOffTheBus(codes.get(place));
        forHealth(daemon, nvml.gpu(place), "failed");
        assertThat(metric(daemon, "samples_total", sound) - before)
            .as("tenths of a second")
            .isLessThan(30);
        assertThat(metric(daemon, "power_watts", nvml.gpu(place))).isNaN();
      }
      assertThat(daemon.get("/health").statusCode()).isEqualTo(503);
      assertThat(daemon.cli("check").status()).isEqualTo(2);
      Cli plugin = daemon.cli("check", "--node-problem-detector");
      assertThat(plugin.status()).isEqualTo(1);
      assertThat(plugin.out().substring(0, 80)).startsWith("GPU ").contains("lost");
      assertThat(Waits.logLines(daemon, " is failed")).hasSize(3);

      double before = metric(daemon, "samples_total", sound);
      nvml.gpu(3).unlisted();
      until(
          "the index to shift",
          () ->
              daemon
                  .metrics()
                  .value("gpukeeper_power_watts", "gpu", "3", "uuid", sound.uuid())
                  .isPresent());
      assertThat(metric(daemon, "power_watts", sound)).isEqualTo(123);
      assertThat(metric(daemon, "samples_total", sound)).isGreaterThan(before);
      assertThat(healths(daemon))
          .containsExactlyInAnyOrder("failed", "failed", "failed", "failed", "healthy");
    }
  }

  @Test
  void cardsLostBeforeTheStartAreListedAsFailed() {
    StandIn nvml = StandIn.withGpus(dir, 4);
    nvml.gpu(1).fallsOffTheBus(999);
    nvml.gpu(3).fallsOffTheBus(15);
    try (Daemon daemon = Daemon.on(nvml).start()) {
      assertThat(healths(daemon)).containsExactly("healthy", "failed", "healthy", "failed");
      assertThat(daemon.gpus().get(3).get("pci_bus_id").getAsString())
          .isEqualTo(nvml.gpu(3).address().nvmlSpelling());
      forSamples(daemon, nvml.gpu(2), 3);
      assertThat(metric(daemon, "power_watts", nvml.gpu(2))).isEqualTo(62);
    }
  }

  @Test
  void nonsenseIsNeitherPublishedNorAFailureAndAHotCardIsDegraded() {
    StandIn nvml = StandIn.withGpus(dir, 4);
    try (Daemon daemon = Daemon.on(nvml).config("health.slowdown-after: 0s").start()) {
      nvml.gpu(0).everyCall().writesGarbage(1);
      nvml.gpu(1).everyCall().writesNothing();
      nvml.gpu(2).call("UtilizationRates").returns(999);
      nvml.gpu(2).watts(4e6).celsius(-40);
      forSamples(daemon, nvml.gpu(3), 60);
      for (int place = 0; place < 3; place++) {
        for (String name : List.of("power_watts", "utilization_ratio", "temperature_celsius")) {
          assertThat(metric(daemon, name, nvml.gpu(place))).as("%s of %d", name, place).isNaN();
        }
      }
      assertThat(metric(daemon, "memory_used_bytes", nvml.gpu(2))).isZero();
      assertThat(
              daemon
                  .metrics()
                  .value(
                      "gpukeeper_nvml_errors_total",
                      "call",
                      "nvmlDeviceGetUtilizationRates",
                      "code",
                      "UNKNOWN"))
          .isPresent();
      // Any 32 bits are a possible count of PCIe replays, so garbage may degrade its own card.
      assertThat(healths(daemon).get(0)).isIn("healthy", "degraded");
      assertThat(healths(daemon).subList(1, 4)).containsOnly("healthy");

      nvml.gpu(3).set("clock_reasons", 0x48);
      forHealth(daemon, nvml.gpu(3), "degraded");
      until("check to warn", () -> daemon.cli("check").status() == 1);
      assertThat(daemon.cli("check", "--node-problem-detector").status()).isZero();
      assertThat(daemon.get("/health").statusCode()).isEqualTo(200);
    }
  }
}
