package gpukeeper.daemon;

import static gpukeeper.daemon.Waits.metric;
import static gpukeeper.daemon.Waits.until;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import gpukeeper.testing.Card;
import gpukeeper.testing.Cli;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.Scrape;
import gpukeeper.testing.StandIn;
import gpukeeper.testing.StandInGpu;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** One daemon on four sound cards of different kinds, with a library that lacks a function. */
class HealthyNodeIT {
  private static final String ODD_NAME = "H\"100\\n} 1 $(x) é";

  @TempDir static Path dir;
  private static StandIn nvml;
  private static Daemon daemon;

  @BeforeAll
  static void start() {
    nvml = StandIn.withGpus(dir, 4).without("GpuFabricInfoV", "GpuFabricInfo");
    nvml.gpu(0).watts(250).utilization(50).memoryUsedMib(1000);
    nvml.gpu(1).is(Card.GB10);
    nvml.gpu(2).is(Card.GEFORCE).name(ODD_NAME + "\n\u001b");
    nvml.gpu(3).addMig("1g.10gb", 9984).memoryUsedMib(5);
    nvml.processEntryBytes(32).gpu(0).runs(4100);
    nvml.gpu(0).runs(4200);
    daemon = Daemon.on(nvml).start();
  }

  @AfterAll
  static void logStayedQuietAndTermEndsIt() {
    assertThat(daemon.terminate().status()).isZero();
    assertThat(daemon.log().lines().filter(line -> line.matches("\\S+Z [A-Z]+ .*")))
        .singleElement()
        .asString()
        .contains("Reading 4 GPUs from nvml");
  }

  @Test
  void routesAnswer() {
    for (String path : new String[] {"/", "/livez", "/readyz", "/health"}) {
      assertThat(daemon.get(path).statusCode()).as(path).isEqualTo(200);
    }
    assertThat(daemon.get("/nothing").statusCode()).isEqualTo(404);
    JsonObject gpu = daemon.gpu(nvml.gpu(0).uuid());
    assertThat(gpu.keySet()).contains("index", "name", "health", "fenced", "reasons", "location");
    assertThat(gpu.get("pci_bus_id").getAsString()).isEqualTo("00000000:2A:00.0");
  }

  @Test
  void readingsReachTheScrapeAndThoseThatAreLackingAreAbsent() {
    Scrape scrape = daemon.metrics();
    assertThat(scrape.value("gpukeeper_power_watts", "gpu", "0")).contains(250.0);
    assertThat(scrape.value("gpukeeper_utilization_ratio", "gpu", "0")).contains(0.5);
    assertThat(scrape.value("gpukeeper_memory_used_bytes", "gpu", "0"))
        .contains(1000.0 * (1 << 20));
    assertThat(scrape.value("gpukeeper_processes", "gpu", "0")).contains(2.0);
    assertThat(scrape.value("gpukeeper_mig_memory_used_bytes", "gpu", "3"))
        .contains(5.0 * (1 << 20));
    assertThat(scrape.value("gpukeeper_gpu_info", "name", ODD_NAME)).contains(1.0);
    assertThat(scrape.value("gpukeeper_build_info", "source", "nvml")).contains(1.0);

    assertThat(scrape.series("gpukeeper_fabric_state")).isEmpty();
    assertThat(scrape.value("gpukeeper_memory_used_bytes", "gpu", "1")).isEmpty();
    assertThat(scrape.value("gpukeeper_utilization_ratio", "gpu", "3")).isEmpty();
    assertThat(scrape.series("gpukeeper_temperature_celsius")).hasSize(4);
    assertThat(scrape.series("gpukeeper_nvml_errors_total")).isEmpty();
    assertThat(Waits.healths(daemon)).containsOnly("healthy");
  }

  @Test
  void loopKeepsItsRateAndTotalsAndReportsOnItself() {
    StandInGpu gpu = nvml.gpu(0);
    long start = System.nanoTime();
    Scrape first = daemon.metrics();
    Waits.forSamples(daemon, gpu, 30);
    Scrape last = daemon.metrics();
    double seconds = (System.nanoTime() - start) / 1e9;

    assertThat(rise(first, last, "samples_total") / seconds).isBetween(5.0, 11.0);
    assertThat(rise(first, last, "busy_seconds_total") / seconds).isBetween(0.25, 0.6);
    assertThat(rise(first, last, "energy_joules_total") / seconds).isBetween(100.0, 400.0);
    assertThat(last.value("gpukeeper_sample_age_seconds", "gpu", "0").orElseThrow()).isLessThan(1);
    assertThat(last.value("gpukeeper_sample_overruns_total")).isPresent();
    assertThat(
            last.value("gpukeeper_nvml_call_seconds_total", "call", "nvmlDeviceGetUtilizationRates")
                .orElseThrow())
        .isPositive();
  }

  @Test
  void everyScraperSeesASpikeThatIsOver() {
    StandInGpu gpu = nvml.gpu(2).instantWatts(640).memoryUsedMib(900);
    until("the spike", () -> shows(gpu, 640, 900));
    gpu.instantWatts(70).memoryUsedMib(1);
    until("the spike's end", () -> shows(gpu, 70, 1));
    assertThat(IntStream.range(0, 24).parallel().mapToObj(unused -> daemon.metrics()))
        .allSatisfy(
            scrape -> {
              assertThat(scrape.value("gpukeeper_power_max_watts", "gpu", "2")).contains(640.0);
              assertThat(scrape.value("gpukeeper_memory_used_max_bytes", "gpu", "2"))
                  .contains(900.0 * (1 << 20));
            });
  }

  private static boolean shows(StandInGpu gpu, double watts, double mib) {
    return metric(daemon, "power_watts", gpu) == watts
        && metric(daemon, "memory_used_bytes", gpu) == mib * (1 << 20);
  }

  @Test
  void openMetricsIsGivenWhenAskedFor() {
    HttpResponse<String> answer =
        daemon.get("/metrics", "Accept", "application/openmetrics-text;version=1.0.0");
    assertThat(answer.headers().firstValue("Content-Type").orElseThrow())
        .startsWith("application/openmetrics-text");
    assertThat(answer.body())
        .contains("# TYPE gpukeeper_energy_joules counter")
        .endsWith("# EOF\n");
    assertThat(daemon.get("/metrics").body()).doesNotContain("# EOF");
  }

  @Test
  void machineAdIsReadableByAllAndRenewed() throws IOException {
    long now = Instant.now().getEpochSecond();
    until("a later ad", () -> Long.parseLong(daemon.machineAd().get("GpuStatsLastRun")) > now);
    assertThat(daemon.machineAd())
        .containsEntry("GpuStatsHealthy", "true")
        .containsEntry("GpuStatsGpu0PowerPeakWatts", "250.0")
        .containsKey("GpuStatsPowerWatts");
    assertThat(Files.getPosixFilePermissions(daemon.runDir().resolve("machine.ad")))
        .isEqualTo(PosixFilePermissions.fromString("rw-r--r--"));
  }

  @Test
  void statusAndCheckAgree() {
    Cli status = daemon.cli("status");
    assertThat(status.status()).isZero();
    assertThat(status.out())
        .contains(ODD_NAME)
        .containsPattern("healthy +- +250 W +250 W +50 % +1000 / 81559 +30 C");
    assertThat(daemon.cli("status", "--json").json().getAsJsonObject().getAsJsonArray("gpus"))
        .hasSize(4);
    assertThat(daemon.cli("check")).isEqualTo(new Cli(0, "HEALTHY: 4 of 4 GPUs healthy.\n", ""));
  }

  @Test
  void takenPortOrFolderIsRefused(@TempDir Path other) {
    assertRefused(
        Daemon.in(other).flag("--listen", daemon.address()),
        "Cannot listen on " + daemon.address(),
        "--listen");
    assertRefused(
        Daemon.in(other).flag("--run-dir", daemon.runDir()), "already running", "--run-dir");
    assertRefused(
        Daemon.in(other).flag("--state-dir", daemon.stateDir()), "already running", "--state-dir");
    assertThat(daemon.cli("check").status()).isZero();
  }

  private static void assertRefused(Daemon second, String... words) {
    try (second) {
      assertThat(second.launch().awaitExit().status()).isOne();
      assertThat(second.log()).contains(words).hasLineCount(1);
    }
  }

  private static double rise(Scrape first, Scrape last, String name) {
    return last.value("gpukeeper_" + name, "gpu", "0").orElseThrow()
        - first.value("gpukeeper_" + name, "gpu", "0").orElseThrow();
  }
}
