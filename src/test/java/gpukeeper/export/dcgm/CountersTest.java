package gpukeeper.export.dcgm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpukeeper.config.ConfigException;
import gpukeeper.gpu.Extra;
import io.prometheus.metrics.model.registry.MetricType;
import java.nio.file.Path;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CountersTest {
  private static final Path FILE = Path.of("counters.csv");

  @ParameterizedTest
  @ValueSource(
      strings = {
        "DCGM_FI_DEV_GPU_TEMP,gauge,Heat, in C",
        "# a, b\n\n  DCGM_FI_DEV_GPU_TEMP ,  Gauge , Heat, in C \n,,\n",
        "\"DCGM_FI_DEV_GPU_TEMP\",\"gauge\",\"Heat, in C\"\nDCGM_FI_DEV_GPU_TEMP, gauge, Again"
      })
  void aLineReadsTheSameHoweverItIsSpacedOrQuoted(String text) {
    assertThat(Counters.parse(FILE, text).metrics())
        .singleElement()
        .extracting(
            Counters.Line::name,
            line -> line.metric().type(),
            line -> line.metric().metadata().getHelp())
        .containsExactly("DCGM_FI_DEV_GPU_TEMP", MetricType.GAUGE, "Heat, in C");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "DCGM_FI_DEV_GPU_TEMP;gauge;Heat",
        "GPU_TEMP, gauge, Heat",
        "DCGM_FI_DEV_GPU_TEMP, histogram, Heat"
      })
  void aBadLineIsRefusedByItsNumber(String line) {
    assertThatThrownBy(() -> Counters.parse(FILE, "# Ours\n" + line))
        .isInstanceOf(ConfigException.class)
        .hasMessageStartingWith("counters.csv:2: ");
  }

  @Property(seed = "1")
  void anyHelpTextStaysOneLine(@ForAll String help) {
    String text = "DCGM_FI_DEV_GPU_TEMP, gauge, " + help.replaceAll("[\r\n]", " ");
    assertThat(Counters.parse(FILE, text).metrics().get(0).metric().metadata().getHelp())
        .doesNotContainPattern("\\R");
  }

  @Test
  void theDefaultListIsWholeAndCostsNoCall() {
    assertThat(Counters.STANDARD.metrics()).hasSize(25);
    assertThat(Counters.STANDARD.lacking()).isEmpty();
    assertThat(Counters.STANDARD.extras()).isEmpty();
  }

  @Test
  void anUnknownNameAndATextThatIsNoLabelAreNamedAsLacking() {
    Counters counters =
        Counters.parse(
            FILE,
            """
            dcgm_gpu_temp, gauge,
            DCGM_FI_DEV_BRAND, gauge,
            DCGM_FI_DEV_VGPU_UTILIZATIONS, gauge,
            DCGM_FI_DEV_COMPUTE_MODE, label,
            """);
    assertThat(counters.lacking())
        .containsExactly("DCGM_FI_DEV_BRAND", "DCGM_FI_DEV_VGPU_UTILIZATIONS");
    assertThat(counters.extras()).containsExactly(new Extra(Extra.Kind.COMPUTE_MODE, 0));
  }

  @Property(seed = "1")
  void anyNumberInALabelReadsBackAndAWholeOneHasNoPoint(
      @ForAll long digits, @ForAll @IntRange(min = -30, max = 2) int exponent) {
    double value = digits * Math.pow(10, exponent);
    assertThat(Double.parseDouble(DcgmExporter.text(value))).isEqualTo(value);
    assertThat(DcgmExporter.text(Math.rint(value))).matches("-?\\d+");
  }
}
