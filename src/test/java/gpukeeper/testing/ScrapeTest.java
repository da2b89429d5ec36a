package gpukeeper.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import org.junit.jupiter.api.Test;

class ScrapeTest {
  @Test
  void findsOneSeriesBySomeOfItsLabels() {
    Scrape scrape =
        new Scrape(
            """
            # HELP power Watts.
            power{gpu="0",uuid="a"} 1.5E2
            power{gpu="1",uuid="b",} +Inf
            up 1 1700000000
            """);
    assertThat(scrape.value("power", "uuid", "a")).contains(150.0);
    assertThat(scrape.value("power", "gpu", "1")).contains(Double.POSITIVE_INFINITY);
    assertThat(scrape.value("up")).contains(1.0);
    assertThat(scrape.value("power", "gpu", "2")).isEmpty();
    assertThatThrownBy(() -> scrape.value("power")).hasMessageContaining("More than one");
    assertThatThrownBy(() -> new Scrape("power{name=\"a\"b\"} 1"))
        .hasMessageContaining("Not a line");
  }

  @Property(seed = "1")
  void anyLabelValueComesBack(
      @ForAll @Chars({'\\', '"', '\n', '\r', 'n', '}', ',', '=', ' ', '$', 'é'}) String value) {
    String escaped = value.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n");
    assertThat(new Scrape("m{a=\"" + escaped + "\",b=\"x\"} 2\n").value("m", "a", value, "b", "x"))
        .contains(2.0);
  }
}
