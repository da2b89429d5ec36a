package gpukeeper.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpukeeper.daemon.Schedulers;
import gpukeeper.gpu.SiteCheck;
import gpukeeper.util.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.CharRange;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SiteChecksTest {
  private static List<SiteCheck> read(Path dir, String yaml) throws IOException {
    Path file = Files.writeString(dir.resolve("gpukeeper.yaml"), yaml);
    return new Settings(Schedulers.SETTINGS, file.toString(), Map.of(), Map.of()).checks();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "checks: [{name: disk, command: bin/disk -w 5, interval: 30s}]",
        "checks:\r\n  disk: {command: [./bin/disk, -w, 5], interval: 30 s, deadline: 10s}"
      })
  void checksAreAListOrStandUnderTheirNames(String yaml, @TempDir Path dir) throws IOException {
    assertThat(read(dir, yaml))
        .containsExactly(
            new SiteCheck(
                "disk",
                List.of(dir + "/bin/disk", "-w", "5"),
                Duration.ofSeconds(30),
                Duration.ofSeconds(10)));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '#',
      textBlock =
          """
          [{command: x}]                                 # needs a name
          [{name: a b, command: x}]                      # needs a name
          [{name: a}]                                    # has no command
          [{name: a, command: x}, {name: a, command: y}] # Two checks are called a
          [{name: a, command: mount | grep x}]           # No shell runs it
          [{name: a, command: x, timeout: 5s}]           # Did you mean 'deadline'
          [{name: a, comand: x}]                         # Did you mean 'command'
          [{name: a, command: x, interval: 30}]          # a number and a unit
          {name: a, command: x}                          # checks takes a list
          /opt/check                                     # `key: value`
          """)
  void aMistakeIsNamedWithItsLine(String value, String message, @TempDir Path dir) {
    assertThatThrownBy(() -> read(dir, "\nchecks: " + value))
        .isInstanceOf(ConfigException.class)
        .hasMessageContainingAll("gpukeeper.yaml:2:", message);
  }

  @Property(seed = "4")
  void theVariableKeepsEveryArgumentAsItIs(
      @ForAll @Size(max = 4) List<@CharRange(from = ' ', to = '~') String> arguments) {
    List<String> command = Stream.concat(Stream.of("check"), arguments.stream()).toList();
    String value = Json.compact(List.of(Map.of("name", "a", "command", command)));
    assertThat(
            new Settings(
                    Schedulers.SETTINGS, "/dev/null", Map.of(), Map.of("GPUKEEPER_CHECKS", value))
                .checks())
        .extracting(SiteCheck::command)
        .containsExactly(command);
  }
}
