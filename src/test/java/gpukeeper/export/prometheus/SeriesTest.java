package gpukeeper.export.prometheus;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.Scrape;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.List;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class SeriesTest {
  private static String text(Series series, boolean openMetrics) throws IOException {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    series.write(out, openMetrics);
    return out.toString(UTF_8);
  }

  @Property(seed = "1", tries = 100)
  void everyValueReadsBackInItsOrder(@ForAll List<Double> values) throws IOException {
    Series series = new Series();
    values.forEach(value -> series.add("x", "Any.", Labels.of("pad", "y".repeat(100)), value));
    assertThat(new Scrape(text(series, false)).all())
        .extracting(Scrape.Series::value)
        .isEqualTo(values);
  }

  @Example
  void eachFormatNamesTheFamiliesInItsOwnWay() throws IOException {
    Series series = new Series();
    series.add("a_total", "A \"b\".", Labels.of("n", "1"), 2);
    series.add("c_info", "C.", Labels.EMPTY, 1);
    series.add("a_total", "A \"b\".", Labels.of("n", "2"), 0.5);
    series.add("absent", "D.", Labels.EMPTY, Double.NaN);

    assertThat(text(series, false))
        .isEqualTo(
            """
            # HELP gpukeeper_a_total A "b".
            # TYPE gpukeeper_a_total counter
            gpukeeper_a_total{n="1"} 2
            gpukeeper_a_total{n="2"} 0.5
            # HELP gpukeeper_c_info C.
            # TYPE gpukeeper_c_info gauge
            gpukeeper_c_info 1
            """);
    assertThat(text(series, true).lines().filter(line -> line.startsWith("#")))
        .containsExactly(
            "# HELP gpukeeper_a A \\\"b\\\".",
            "# TYPE gpukeeper_a counter",
            "# HELP gpukeeper_c C.",
            "# TYPE gpukeeper_c info");
  }
}
