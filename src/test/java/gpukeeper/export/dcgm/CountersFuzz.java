package gpukeeper.export.dcgm;

import static gpukeeper.fuzz.Expectations.assertOneLine;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.config.ConfigException;
import io.prometheus.metrics.model.registry.MetricType;
import java.nio.file.Path;

/** dcgm-exporter's list of counters. */
public final class CountersFuzz {
  private static final Path FILE = Path.of("counters.csv");

  private CountersFuzz() {}

  public static void fuzzerTestOneInput(byte[] input) {
    Counters counters;
    try {
      counters = Counters.parse(FILE, new String(input, UTF_8));
    } catch (ConfigException refusal) {
      assertThat(refusal).hasMessageStartingWith(FILE + ":");
      assertOneLine(refusal.getMessage(), 300);
      return;
    }
    assertThat(counters.metrics().stream().map(Counters.Line::name).toList())
        .isNotEmpty()
        .doesNotHaveDuplicates();
    assertThat(counters.labels()).extracting(Counters.Line::name).doesNotHaveDuplicates();
    for (Counters.Line field : counters.metrics()) {
      assertThat(field.metric().type()).isIn(MetricType.GAUGE, MetricType.UNKNOWN);
      assertOneLine(field.metric().metadata().getHelp(), 300);
    }
  }
}
