package gpukeeper.config;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpukeeper.daemon.Schedulers;
import gpukeeper.gpu.PciAddress;
import gpukeeper.health.Health;
import gpukeeper.health.Remedy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SettingsTest {
  private static final String SAMPLE =
      """
      # A site's file.
      listen: :9400
      interval: 250ms
      state-dir: state
      health:
        failed-after: 1m 30s
      ipmi.command: [sudo, -n, /opt/my tools/ipmitool]
      rules:
        xid-31: degraded
        xid-555: {health: failed, remedy: power-cycle}
      labels:
        0000:2A:00.0: Rück left
      """;

  @TempDir Path dir;

  @Test
  void flagBeatsVariableBeatsFileBeatsDefault() throws IOException {
    String file = write("interval: 1s".getBytes(UTF_8));
    Map<String, String> variable = Map.of("GPUKEEPER_INTERVAL", "2s");
    assertThat(
            new Settings(Schedulers.SETTINGS, file, Map.of(Setting.INTERVAL, "3s"), variable)
                .get(Setting.INTERVAL))
        .hasSeconds(3);
    assertThat(new Settings(Schedulers.SETTINGS, file, Map.of(), variable).get(Setting.INTERVAL))
        .hasSeconds(2);
    Map<String, String> named = Map.of("GPUKEEPER_CONFIG", file, "GPUKEEPER_INTERVAL", "");
    assertThat(new Settings(Schedulers.SETTINGS, null, Map.of(), named).get(Setting.INTERVAL))
        .hasSeconds(1);
    assertThat(read("").get(Setting.INTERVAL)).hasMillis(100);
  }

  @Test
  void fileReadsAlikeHoweverItWasSaved() throws IOException {
    for (byte[] saved :
        List.of(
            SAMPLE.getBytes(UTF_8),
            ("\uFEFF" + SAMPLE.replace("\n", "\r\n")).getBytes(UTF_8),
            SAMPLE.replace("\n", " \t\r").getBytes(UTF_8),
            ("---\n" + SAMPLE.strip()).getBytes(UTF_8),
            SAMPLE.replace("  ", "\u00A0\u00A0").getBytes(UTF_8),
            SAMPLE.getBytes(UTF_16),
            ("\uFEFF" + SAMPLE).getBytes(UTF_16LE))) {
      Settings settings = new Settings(Schedulers.SETTINGS, write(saved), Map.of(), Map.of());
      assertThat(settings.get(Setting.LISTEN)).isEqualTo(new Listen("", 9400));
      assertThat(settings.get(Setting.INTERVAL)).hasMillis(250);
      assertThat(settings.stateFolder()).as("beside the file").isEqualTo(dir.resolve("state"));
      assertThat(settings.policy().failedAfter()).isEqualTo(Duration.ofSeconds(90));
      assertThat(settings.get(Setting.IPMI_COMMAND))
          .containsExactly("sudo", "-n", "/opt/my tools/ipmitool");
      assertThat(settings.policy().rules().get("xid-31").health()).isEqualTo(Health.DEGRADED);
      assertThat(settings.policy().rules().get("xid-555").remedy()).isEqualTo(Remedy.POWER_CYCLE);
      assertThat(settings.labels()).isEqualTo(Map.of(new PciAddress(0, 0x2a, 0, 0), "Rück left"));
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"", "\uFEFF", "# only this\r\n\r\n# and this", "---\n", "health:\n  # none\n"})
  void fileWithoutSettingsSetsNothing(String text) throws IOException {
    Settings settings = read(text);
    assertThat(Schedulers.SETTINGS).allMatch(setting -> settings.given(setting).isEmpty());
  }

  /** A semicolon stands for a line break. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '^',
      textBlock =
          """
          intervall: 1s                        | 1 | Did you mean 'interval'?
          state_dir: /x                        | 1 | Did you mean 'state-dir'?
          helth:;  failed-after: 1m            | 1 | Did you mean 'health'?
          health:;  failed-afer: 1m            | 2 | Did you mean 'health.failed-after'?
          failed-after: 1m                     | 1 | Did you mean 'health.failed-after'?
          health:;  interval: 1s               | 2 | Did you mean 'interval'?
          demo: true;interval: 100             | 2 | a number and a unit
          interval: 1,5s                       | 1 | a number and a unit
          interval: 1ms                        | 1 | from 10ms to 1m
          interval:                            | 1 | has no value
          interval: [1s]                       | 1 | takes one value
          interval:1s                          | 1 | a space after each colon
          health: 5s                           | 1 | must hold `key: value`
          demo: ture                           | 1 | Did you mean true?
          fence.scope: pairs                   | 1 | Did you mean pair?
          fence.loss-limit: 0                  | 1 | a whole number from 1
          listen: 19400                        | 1 | HOST:PORT
          listen: host:65536                   | 1 | HOST:PORT
          run-dir: ~/run                       | 1 | without ~
          ipmi.command: sh -c 'x y'            | 1 | Write a YAML list
          demo: on;demo: off                   | 2 | also set in line 1
          fence.scope: node;fence:;  scope: x  | 3 | also set in line 1
          health.failed-after: 2s              | 1 | shorter than health.unknown-after
          rules:;  79: failed                  | 2 | Did you mean 'xid-79'?
          rules:;  lost: faild                 | 2 | Did you mean failed?
          rules:;  lost:;    remdy: reset      | 3 | Did you mean 'remedy'?
          labels:;  slot3: left                | 2 | not a PCI address
          labels:;  2a:00.0: a;  0:2A:00: b    | 3 | has two labels
          health:;\tfailed-after: 1m           | 2 | it has a tab
          demo: on;listen: "x                  | 2 | not valid YAML
          demo: on;listen: a\bb                | 2 | a control character
          """)
  void mistakeIsRefusedWithFileLineAndRemedy(String text, int line, String words) {
    assertThatThrownBy(() -> read(text.replace(';', '\n')))
        .isInstanceOf(ConfigException.class)
        .hasMessageStartingWith(dir.resolve("site.yaml") + ":" + line + ": ")
        .hasMessageContaining(words);
  }

  @Test
  void everyMistakeIsReportedAtOnce() {
    assertThatThrownBy(
            () ->
                read(
                    """
                    intervall: 1s
                    demo: on
                    listen: x
                    demo: off
                    rules:
                      x: y
                      lost: z
                    ~: b
                    """))
        .hasMessageContainingAll(":1: ", ":3: ", ":4: ", ":6: ", ":7: ", ":8: ");
  }

  @Test
  void unreadableFileIsNamed() {
    assertThatThrownBy(
            () ->
                new Settings(
                    Schedulers.SETTINGS, write(SAMPLE.getBytes(ISO_8859_1)), Map.of(), Map.of()))
        .hasMessageContaining("site.yaml:12: This line is not UTF-8");
    assertThatThrownBy(
            () ->
                new Settings(
                    Schedulers.SETTINGS, write("demo: on".getBytes(UTF_16LE)), Map.of(), Map.of()))
        .hasMessageContainingAll("site.yaml:1: ", "not saved as UTF-8");
    for (Path path : List.of(dir, dir.resolve("absent"))) {
      assertThatThrownBy(
              () -> new Settings(Schedulers.SETTINGS, path.toString(), Map.of(), Map.of()))
          .hasMessageStartingWith("Cannot read the configuration file " + path);
    }
  }

  @Test
  void badFlagOrVariableIsNamedEvenIfAnotherBeatsIt() throws IOException {
    String file = write(new byte[0]);
    Map<String, String> bad = Map.of("GPUKEEPER_INTERVAL", "x");
    assertThatThrownBy(
            () -> new Settings(Schedulers.SETTINGS, file, Map.of(Setting.INTERVAL, "1s"), bad))
        .hasMessageStartingWith("GPUKEEPER_INTERVAL: Bad value 'x'");
    assertThatThrownBy(
            () -> new Settings(Schedulers.SETTINGS, file, Map.of(Setting.LISTEN, " "), Map.of()))
        .hasMessageStartingWith("--listen: Bad value");
  }

  @Test
  void onlyANearMissAmongVariablesIsWarnedOf() throws IOException {
    Map<String, String> variables =
        Map.of("GPUKEEPER_INTERVALL", "1s", "GPUKEEPER_SERVICE_HOST", "x");
    assertThat(
            new Settings(Schedulers.SETTINGS, write(new byte[0]), Map.of(), variables)
                .misspeltVariables())
        .singleElement()
        .asString()
        .endsWith("Did you mean GPUKEEPER_INTERVAL?");
  }

  @Test
  void everySettingHasItsOwnVariableAndADefaultThatParses() throws IOException {
    Settings settings = read("");
    assertThat(Schedulers.SETTINGS).extracting(Setting::variable).doesNotHaveDuplicates();
    assertThat(Schedulers.SETTINGS)
        .filteredOn(setting -> !setting.standard().isEmpty())
        .allMatch(setting -> settings.get(setting) != null);
  }

  private Settings read(String text) throws IOException {
    return new Settings(Schedulers.SETTINGS, write(text.getBytes(UTF_8)), Map.of(), Map.of());
  }

  private String write(byte[] bytes) throws IOException {
    return Files.write(dir.resolve("site.yaml"), bytes).toString();
  }
}
