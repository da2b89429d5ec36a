package gpukeeper.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.util.Json;
import gpukeeper.util.Text;
import java.io.IOException;

/** What the fuzz targets ask of many parsers. */
public final class Expectations {
  private Expectations() {}

  /** Safe for a log or a terminal, and of at most so many characters. */
  public static void assertOneLine(String text, int limit) {
    assertThat(text.codePointCount(0, text.length())).isLessThanOrEqualTo(limit);
    assertThat(text.strip()).isEqualTo(Text.oneLine(text, limit));
  }

  /** What was read can be written, and is then read as the same. */
  public static void assertReadsBack(Object value) throws IOException {
    assertThat(Json.parse(Json.compact(value), value.getClass())).isEqualTo(value);
  }
}
