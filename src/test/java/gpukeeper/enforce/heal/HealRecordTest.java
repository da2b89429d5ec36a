package gpukeeper.enforce.heal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpukeeper.enforce.heal.HealRecord.Stage;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Remedy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HealRecordTest {
  private static final Instant NOW = Instant.parse("2026-03-01T08:00:00Z");
  private static final HealRecord REBOOTED =
      HealRecord.EMPTY
          .paying(NOW)
          .planning(List.of("GPU-2"), Remedy.REBOOT, "boot-1", NOW)
          .reached(Remedy.REBOOT, Stage.ASKED, NOW);

  @Test
  void theFileKeepsItsFormat() throws IOException {
    Path fixture = Path.of("src/test/resources/slurm/heal-v1.json");
    assertThat(HealRecord.read(fixture)).isEqualTo(REBOOTED);
    assertThat(REBOOTED.text()).isEqualTo(Files.readString(fixture));
  }

  @Test
  void aResetAndTheNodesReturnAreKept(@TempDir Path dir) throws IOException {
    HealRecord record =
        REBOOTED
            .planning(List.of(LedgerRecord.NODE), Remedy.POWER_CYCLE, "boot-1", NOW)
            .planning(List.of("GPU-3"), Remedy.RESET, "boot-2", NOW)
            .backIn(new LedgerRecord.Stamp(NOW.plusSeconds(300), "boot-2"));
    assertThat(HealRecord.read(Files.writeString(dir.resolve("heal"), record.text())))
        .isEqualTo(record);
    assertThat(record.attempts())
        .extracting(HealRecord.Attempt::back)
        .containsExactly(NOW.plusSeconds(300), NOW.plusSeconds(300), null);
  }

  @Test
  void aDamagedFileIsRefused(@TempDir Path dir) throws IOException {
    Path file = dir.resolve("heal");
    assertThat(HealRecord.read(file)).isEqualTo(HealRecord.EMPTY);
    for (String text :
        List.of(
            "",
            "{\"version\":1}",
            REBOOTED.text().replace("\"version\":1", "\"version\":2"),
            REBOOTED.text().replace("\"boot\"", "\"other\""))) {
      Files.writeString(file, text);
      assertThatThrownBy(() -> HealRecord.read(file)).isInstanceOf(IOException.class);
    }
  }
}
