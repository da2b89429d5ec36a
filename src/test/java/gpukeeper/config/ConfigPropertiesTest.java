package gpukeeper.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpukeeper.daemon.Schedulers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.lifecycle.AfterProperty;
import net.jqwik.api.lifecycle.BeforeProperty;

class ConfigPropertiesTest {
  private Path file;

  @BeforeProperty
  void makeFile() throws IOException {
    file = Files.createTempFile("gpukeeper", ".yaml");
  }

  @AfterProperty
  void removeFile() throws IOException {
    Files.delete(file);
  }

  @Property(seed = "1")
  void anyBytesAreReadOrRefusedByLine(@ForAll byte[] bytes) throws IOException {
    assertReadOrRefusedByLine(bytes);
  }

  @Property(seed = "1", tries = 1000)
  void anyYamlIsReadOrRefusedByLine(@ForAll("nearlyYaml") String text) throws IOException {
    assertReadOrRefusedByLine(text.getBytes(UTF_8));
  }

  @Property(seed = "1")
  void keyWithALetterTooManyIsTracedBack(
      @ForAll("keys") String key, @ForAll @IntRange(max = 60) int place) {
    int at = place % (key.length() + 1);
    String typed = key.substring(0, at) + "q" + key.substring(at);
    assertThatThrownBy(() -> read((typed + ": 1").getBytes(UTF_8)))
        .hasMessageEndingWith("Did you mean '" + key + "'?");
  }

  @Property(seed = "1")
  void partsOfADurationAddUp(
      @ForAll @IntRange(max = 999) int minutes, @ForAll @IntRange(max = 59_999) int millis) {
    String text =
        minutes
            + " MIN "
            + millis / 1000
            + "."
            + String.valueOf(1000 + millis % 1000).substring(1)
            + "s";
    assertThat(Values.duration("0s", "1d").apply(text)).hasMillis(minutes * 60_000L + millis);
  }

  @Property(seed = "1")
  void addressReadsAsItIsWritten(
      @ForAll("hosts") String host, @ForAll @IntRange(max = 65_535) int port) {
    Listen address = new Listen(host, port);
    assertThat(Listen.parse(address.toString())).isEqualTo(address);
  }

  @Provide
  Arbitrary<String> hosts() {
    return Arbitraries.of("", "127.0.0.1", "node-1.example", "::", "fe80::1%eth0");
  }

  @Provide
  Arbitrary<String> keys() {
    return Arbitraries.of(Schedulers.SETTINGS.stream().map(Setting::key).toList());
  }

  @Provide
  Arbitrary<String> nearlyYaml() {
    return Arbitraries.oneOf(
            keys().map(key -> "\n" + key + ": "),
            Arbitraries.of(
                "\nrules:\n  ", "\nlabels:\n  ", "\nhealth:", "lost: ", "2a:00.0: ", "1s", "on"),
            Arbitraries.of(
                "\n", "  ", ": ", "- ", "[", "]", "{", "}", "&a ", "*a", "<<: ", "? ", "|", "#"),
            Arbitraries.of(
                "'",
                "\"",
                "\"\\0\"",
                "\"\\e\"",
                "\"\\UFFFFFFFF\"",
                "!!int ",
                "---",
                "%YAML 9.9",
                "${X}"),
            Arbitraries.strings().all().ofMaxLength(3))
        .list()
        .ofMaxSize(8)
        .map(parts -> String.join("", parts));
  }

  private void assertReadOrRefusedByLine(byte[] bytes) throws IOException {
    try {
      assertThat(read(bytes).policy()).isNotNull();
    } catch (ConfigException refusal) {
      assertThat(refusal.getMessage().lines())
          .isNotEmpty()
          .allMatch(line -> line.matches("\\Q" + file + "\\E:\\d+: \\P{Cntrl}+"));
      Settings rest = Settings.despiteMistakes(Schedulers.SETTINGS, "" + file, Map.of(), Map.of());
      assertThat(String.join("\n", rest.mistakes())).isEqualTo(refusal.getMessage());
      assertThat(rest.policy()).isNotNull();
    }
  }

  private Settings read(byte[] bytes) throws IOException {
    return new Settings(
        Schedulers.SETTINGS, Files.write(file, bytes).toString(), Map.of(), Map.of());
  }
}
