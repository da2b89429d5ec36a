package gpukeeper.export.prometheus;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.Reading;
import gpukeeper.health.Health;
import gpukeeper.node.GpuState;
import gpukeeper.testing.Nodes;
import gpukeeper.testing.Scrape;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Assume;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

class NodeCollectorTest {
  @Property(seed = "1", tries = 2)
  void everyReadingIsOneSeriesInBothFormats(@ForAll boolean openMetrics) throws IOException {
    Map<Reading, Double> readings = new EnumMap<>(Reading.class);
    Reading.ALL.forEach(reading -> readings.put(reading, Reading.ALL.indexOf(reading) + 0.5));
    Scrape scrape = scrape(Nodes.gpu(3, "H100", Health.HEALTHY, readings), openMetrics);
    for (Reading reading : Reading.ALL) {
      assertThat(scrape.series("gpukeeper_" + reading.metric(), "gpu", "3", "uuid", Nodes.uuid(3)))
          .filteredOn(
              one -> one.labels().getOrDefault(reading.label(), "").equals(reading.labelValue()))
          .extracting(Scrape.Series::value)
          .containsExactly(readings.get(reading));
    }
  }

  @Example
  void absentReadingHasNoSeriesAndAnUnknownGpuHasNone() throws IOException {
    Map<Reading, Double> power = Map.of(Reading.POWER, 0.0);
    Scrape healthy = scrape(Nodes.gpu(0, "H100", Health.HEALTHY, power), false);
    assertThat(healthy.value("gpukeeper_power_watts")).contains(0.0);
    assertThat(healthy.toString()).doesNotContain("gpukeeper_temperature_celsius", "NaN");
    Scrape unknown = scrape(Nodes.gpu(0, "H100", Health.UNKNOWN, power), false);
    assertThat(unknown.value("gpukeeper_power_watts")).isEmpty();
    assertThat(unknown.value("gpukeeper_health", "state", "unknown")).contains(1.0);
    assertThat(unknown.value("gpukeeper_health", "state", "healthy")).contains(0.0);
  }

  @Property(seed = "1", tries = 100)
  void anyTextStaysALabelValue(@ForAll("oddText") String text, @ForAll boolean openMetrics)
      throws IOException {
    Assume.that(UTF_8.newEncoder().canEncode(text));
    Scrape scrape = scrape(Nodes.gpu(0, text, Health.FAILED, Map.of()), openMetrics);
    assertThat(scrape.value("gpukeeper_gpu_info", "name", text, "serial", text, "slot", text))
        .contains(1.0);
  }

  @Example
  void ownUsageIsRead() {
    assertThat(OwnUsage.residentBytes()).isBetween(1e7, 1e11);
    double byTheJvm =
        ProcessHandle.current().info().totalCpuDuration().orElseThrow().toMillis() / 1e3;
    assertThat(OwnUsage.cpuSeconds()).isBetween(byTheJvm - 0.1, byTheJvm + 10);
  }

  @Provide
  Arbitrary<String> oddText() {
    return Nodes.oddText();
  }

  private static Scrape scrape(GpuState gpu, boolean openMetrics) throws IOException {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    Metrics metrics = new Metrics("1.0", () -> Nodes.of(List.of(gpu)), List::of, () -> false);
    metrics.scrape(out, metrics.contentType(openMetrics ? "application/openmetrics-text" : null));
    return new Scrape(out.toString(UTF_8));
  }
}
