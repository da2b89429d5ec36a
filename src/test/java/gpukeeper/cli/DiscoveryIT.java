package gpukeeper.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.Cli;
import gpukeeper.testing.Launcher;
import java.io.IOException;
import java.nio.file.Files;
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

  @Test
  void noSettingAndNoStrayVariableMatters(@TempDir Path dir) throws IOException {
    ProcessBuilder command = discovery("--copies 2", "echo 'DetectedGPUs=\"A\"'");
    Path file = Files.writeString(dir.resolve("gpukeeper.yaml"), "run-dir: [");
    command.environment().put("GPUKEEPER_CONFIG", file.toString());
    command.environment().put("GPUKEEPER_INTERVAL", "fast");
    command.environment().put("GPUKEEPER_JAVA_OPTS", "-Xtypo");
    command.environment().put("JAVA_TOOL_OPTIONS", "-XX:+UseG1GC");
    command.environment().put("_JAVA_OPTIONS", "-Xms2g");
    Cli run = Cli.run(command);
    assertThat(run.status()).as(run.err()).isZero();
    assertThat(run.out()).isEqualTo("DetectedGPUs=\"A, A\"\n");
    assertThat(run.err()).contains("Java refuses GPUKEEPER_JAVA_OPTS");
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
