package gpukeeper.system;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.Reading;
import gpukeeper.source.nvml.FullCard;
import gpukeeper.system.rig.Outcome;
import gpukeeper.system.rig.Prometheus;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import java.nio.file.Path;
import java.time.Duration;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PrometheusIT {
  private static final Duration MINUTE = Duration.ofMinutes(1);

  @TempDir Path dir;

  @Test
  void promtoolFindsNothingWrongWithAnyMetric() {
    StandIn nvml = new FullCard(dir).nvml;
    nvml.gpu(1).name("odd \"name\" \\").addMig("1g.10gb", 9984);
    nvml.gpu(1).call("PerformanceState").returns(999);
    try (Daemon daemon = Daemon.on(nvml).start()) {
      nvml.gpu(0).raisesXid(31);
      Awaitility.await()
          .dontCatchUncaughtExceptions()
          .atMost(MINUTE)
          .untilAsserted(
              () ->
                  assertThat(daemon.metrics().toString())
                      .contains(
                          Reading.ALL.stream()
                              .map(one -> "gpukeeper_" + one.metric() + "{")
                              .toList())
                      .contains(
                          "xid_total{",
                          "mig_sm_active_ratio{",
                          "nvml_errors_total{",
                          "gpukeeper_fault{"));
      Outcome check = Prometheus.checkMetrics(daemon.metrics().toString());
      assertThat(check.out() + check.err()).isEmpty();
      assertThat(check.status()).isZero();
    }
  }

  @Test
  void spikeBetweenTwoScrapesIsInTheServer() throws InterruptedException {
    StandIn nvml = StandIn.withGpus(dir, 2);
    nvml.gpu(0).watts(100);
    int port = Daemon.freePort();
    try (Daemon daemon = Daemon.on(nvml).flag("--listen", "127.0.0.1:" + port).start();
        Prometheus server = Prometheus.start(port, Duration.ofSeconds(5))) {
      awaitScrape(server);
      nvml.gpu(0).instantWatts(650);
      Thread.sleep(300); // the spike itself
      nvml.gpu(0).instantWatts(100);
      awaitScrape(server);

      String selector = "{uuid=\"" + nvml.gpu(0).uuid() + "\"}[5m]";
      assertThat(server.query("gpukeeper_power_watts" + selector))
          .extracting(Prometheus.Sample::value)
          .containsOnly(100.0);
      assertThat(server.query("gpukeeper_power_max_watts" + selector))
          .extracting(Prometheus.Sample::value)
          .startsWith(100.0)
          .endsWith(650.0);
      assertThat(server.query("up[5m]")).extracting(Prometheus.Sample::value).containsOnly(1.0);
      assertThat(daemon.log()).doesNotContain("ERROR");
    }
  }

  private static void awaitScrape(Prometheus server) {
    int before = server.query("up[5m]").size();
    server.await("a scrape", MINUTE, () -> server.query("up[5m]").size() > before);
  }
}
