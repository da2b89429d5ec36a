package gpukeeper.health;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.Reading;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A rule whose reading brings on no round would be judged only every 20 s. */
class WatchedReadingsTest {
  private static final List<Reading> ONLY_CONTEXT =
      List.of(
          Reading.TEMPERATURE,
          Reading.UTILIZATION,
          Reading.PCIE_WIDTH_MAX,
          Reading.PCIE_GENERATION_MAX);

  @ParameterizedTest
  @ValueSource(strings = {"Signs", "Conditions", "RecoveryActions"})
  void everyReadingOfARuleBringsOnARound(String rules) throws IOException {
    String source = Files.readString(Path.of("src/main/java/gpukeeper/health/" + rules + ".java"));
    assertThat(Pattern.compile("Reading\\.([A-Z_]+)").matcher(source).results())
        .extracting(found -> Reading.valueOf(found.group(1)))
        .isNotEmpty()
        .allMatch(
            reading ->
                Judge.URGENT.contains(reading)
                    || Judge.WATCHED.contains(reading)
                    || ONLY_CONTEXT.contains(reading));
  }
}
