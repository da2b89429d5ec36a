package gpukeeper.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.Cli;
import gpukeeper.testing.Launcher;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DiscoveryIT {
  private static ProcessBuilder discovery(String flags, String script) {
    List<String> words = new ArrayList<>(List.of(Launcher.SCRIPT.toString(), "discovery"));
    words.addAll(List.of(flags.split(" ", -1)));
    words.addAll(List.of("--", "sh", "-c", script));
    return new ProcessBuilder(words);
  }

  @Test
  void bytesThatAreNoTextAndWarningsPassThrough(@TempDir Path dir) {
    Path out = dir.resolve("out");
    String script = "printf 'DetectedGPUs=\"A, B\"\\nName=\"\\377\"'; echo careful >&2";
    Cli run = Cli.run(discovery("--copies 2 --order depth", script).redirectOutput(out.toFile()));
    assertThat(run).isEqualTo(new Cli(0, "", "careful\n"));
    assertThat(out).content(ISO_8859_1).isEqualTo("DetectedGPUs=\"A, A, B, B\"\nName=\"\377\"");
  }

  @ParameterizedTest
  @CsvSource({
    "--copies 2, echo DetectedGPUs=A; exit 7, 1, it exited 7",
    "--copies 2 --deadline 200ms, echo DetectedGPUs=A; sleep 600, 1, did not end within 200ms",
    "--copies 0, true, 64, --copies takes a number"
  })
  void aFailureAdvertisesNothing(String flags, String script, int status, String message) {
    Cli run = Cli.run(discovery(flags, script));
    assertThat(run.status()).isEqualTo(status);
    assertThat(run.out()).isEmpty();
    assertThat(run.err()).contains(message);
  }
}
