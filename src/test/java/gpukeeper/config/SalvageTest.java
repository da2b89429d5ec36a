package gpukeeper.config;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpukeeper.daemon.Schedulers;
import gpukeeper.scheduler.slurm.SlurmSettings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the commands that keep jobs off a bad card make of a file that the daemon refuses. */
class SalvageTest {
  private static final String SOUND =
      """
      state-dir: /srv/state  # on the local disk
      listen: :19400
      ipmi:
        command:
        - ipmitool
        - -v
      enforce:
        scheduler: slurm
        driver-fence: false
      slurm: {partition: held, patience: 9s}
      run-dir: /srv/run
      labels:
        0000:2a:00.0: top
      """;

  @TempDir Path dir;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "intervall: 1s",
        "log-dir: /var/log",
        "interval: fast",
        "interval 1s",
        "dcgm-counters: \"/etc/open",
        "expect: {gpus: 8",
        "health:\n\tfailed-after: 1m",
        "health:\n  failed-after: 1s",
        "rules:\n  xid-31: bad",
        "enforce:\n  scheduler: slurm",
        "slurm: {heal: ture}",
        "# caf\u00e9",
        "<<<<<<< HEAD",
        "- 1",
        "x: *nowhere"
      })
  void anUnrelatedMistakeChangesNothingElse(String mistake) throws IOException {
    for (String text :
        List.of(
            mistake + "\n" + SOUND,
            SOUND.replace("listen:", mistake + "\nlisten:"),
            SOUND.replace("run-dir:", "demo: no\n" + mistake + "\nrun-dir:"))) {
      Settings settings = read(text, Map.of());
      assertThat(settings.mistakes()).as(text).isNotEmpty().allMatch(one -> one.contains("yaml:"));
      assertThat(settings.runFolder()).as(text).hasToString("/srv/run");
      assertThat(settings.get(Schedulers.ENFORCED)).isEqualTo("slurm");
      assertThat(settings.get(SlurmSettings.PARTITION)).isEqualTo("held");
      assertThat(settings.get(Setting.IPMI_COMMAND)).containsExactly("ipmitool", "-v");
      assertThat(settings.labels()).containsValue("top");
      assertThat(settings.stateFolder()).as(text).hasToString("/srv/state");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"   evict: true", " evict: true", "\tevict: true", "  evict: [", "  x"})
  void norDoesOneInTheSameSection(String line) throws IOException {
    Settings settings = read("enforce:\n  scheduler: slurm\n" + line + "\n", Map.of());
    assertThat(settings.mistakes()).isNotEmpty();
    assertThat(settings.get(Schedulers.ENFORCED)).isEqualTo("slurm");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "statedir: /a",
        "state_dir: /a",
        "state-dir /a",
        "state-dir:",
        "state-dir: '/a",
        "state-dir: /caf\u00e9",
        "state-dir: /a\nstate-dir: /b",
        "health:\n  state-dir: /a",
        "demo: no\n  state-dir: /a"
      })
  void aSpoiltFolderIsNotGuessed(String text) throws IOException {
    Settings settings = read(text, Map.of());
    assertThatThrownBy(settings::stateFolder).hasMessageContaining("leaves state-dir unknown");
    assertThat(settings.needed(Setting.RUN_DIR)).isEmpty();
    assertThat(read(text, Map.of("GPUKEEPER_STATE_DIR", "/c")).stateFolder()).hasToString("/c");
  }

  @Test
  void aBadVariableIsLeftOut() throws IOException {
    Settings settings = read(SOUND, Map.of("GPUKEEPER_SLURM_PATIENCE", "long"));
    assertThat(settings.mistakes()).singleElement().asString().startsWith("GPUKEEPER_SLURM_PAT");
    assertThat(settings.get(SlurmSettings.PATIENCE)).hasSeconds(9);
  }

  @Test
  void anUnreadableFileSpoilsAllThatNoFlagGives() {
    Settings settings =
        Settings.despiteMistakes(
            Schedulers.SETTINGS,
            null,
            Map.of(Setting.RUN_DIR, "/r"),
            Map.of(Settings.FILE_VARIABLE, dir + "/absent"));
    assertThat(settings.mistakes()).singleElement().asString().startsWith("Cannot read");
    assertThat(settings.runFolder()).hasToString("/r");
    assertThatThrownBy(settings::stateFolder).isInstanceOf(ConfigException.class);
  }

  @Test
  void aSlipOfTheFingerInOneLineCostsNoOtherEntry() throws IOException {
    Random random = new Random(1);
    String slips = " \t:-#'\"[]{}&*!|>%@,?q";
    int refused = 0;
    for (int round = 0; round < 500; round++) {
      List<String> lines = new ArrayList<>(SOUND.lines().toList());
      int number = List.of(1, 2, 3, 4, 5, 8, 9, 11, 12).get(random.nextInt(9));
      StringBuilder line = new StringBuilder(lines.get(number));
      int at = random.nextInt(line.length());
      line.replace(at, at + random.nextInt(2), "" + slips.charAt(random.nextInt(slips.length())));
      lines.set(number, line.toString());
      String text = String.join("\n", lines);

      Settings settings = read(text, Map.of());
      refused += settings.mistakes().size();
      assertThat(settings.given(Setting.STATE_DIR)).as(text).contains(Path.of("/srv/state"));
      assertThat(settings.given(Setting.RUN_DIR)).as(text).contains(Path.of("/srv/run"));
      assertThat(settings.given(Schedulers.ENFORCED)).as(text).contains("slurm");
    }
    assertThat(refused).isGreaterThan(250);
  }

  private Settings read(String text, Map<String, String> variables) throws IOException {
    Path file = Files.write(dir.resolve("site.yaml"), text.getBytes(ISO_8859_1));
    return Settings.despiteMistakes(Schedulers.SETTINGS, file.toString(), Map.of(), variables);
  }
}
