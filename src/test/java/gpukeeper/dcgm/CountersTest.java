package gpukeeper.dcgm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpukeeper.config.ConfigException;
import gpukeeper.testing.Scrape;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.CharRange;
import net.jqwik.api.constraints.Chars;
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
    assertThat(Counters.parse(FILE, text).fields())
        .singleElement()
        .extracting(Field::name, Field::type, Field::help)
        .containsExactly("DCGM_FI_DEV_GPU_TEMP", "gauge", "Heat, in C");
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
    assertThat(Counters.parse(FILE, text).fields().get(0).help()).doesNotContainPattern("\\R");
  }

  @Property(seed = "1")
  void anyLabelValueReadsBack(
      @ForAll @CharRange(from = ' ', to = '~') @Chars({'\n', '"', '\\'}) String value) {
    Scrape scrape = new Scrape("m{" + DcgmExporter.spelled(Map.of("a", value)) + "} 1\n");
    assertThat(scrape.value("m", "a", value)).contains(1.0);
  }

  @Test
  void theDocsNameEveryField() throws IOException {
    String docs = Files.readString(Path.of("docs/dcgm-exporter.md"));
    assertThat(Field.all()).filteredOn(Field::standard).hasSize(25);
    assertThat(Field.all())
        .allSatisfy(
            field -> assertThat(docs).contains("`" + field.name().replace("DCGM_FI_", "") + "`"));
  }
}
