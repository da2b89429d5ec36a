package gpukeeper.enforce.heal;

import static gpukeeper.scheduler.slurm.Cards.card;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpukeeper.enforce.Cause;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.heal.HealRecord.Stage;
import gpukeeper.health.Health;
import gpukeeper.health.Remedy;
import gpukeeper.health.detect.Rules;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HealingTest {
  private static final Instant NOW = Instant.parse("2026-03-01T08:00:00Z");
  private static final HealRecord PLANNED =
      HealRecord.EMPTY.planning(List.of("GPU-2"), Remedy.REBOOT, "boot-1", NOW);
  private static final HealRecord REBOOTED = PLANNED.reached(Stage.ASKED, NOW);

  private List<String> powerCycle = List.of();
  private Path stateFolder = Path.of("/proc/not-in-memory");
  private List<Cause> ofNode = List.of();

  private Healing healing(HealRecord record, String boot, Instant now, String... codes) {
    List<GpuVerdict> gpus = List.of(card(2, codes));
    return Healing.of(
        new HealPolicy(true, 2, powerCycle, Rules.DEFAULTS).keptIn(stateFolder),
        record,
        new NodeVerdicts(boot, ofNode, gpus),
        gpus.stream().filter(GpuVerdict::fenced).toList(),
        false,
        now);
  }

  @Test
  void nothingIsRebootedOnABudgetThatTheRebootWouldWipe() {
    stateFolder = Path.of("/dev/shm/not/made/yet");
    Healing healing = healing(HealRecord.EMPTY, "boot-1", NOW, "lost");
    assertThat(healing.due()).isNull();
    assertThat(healing.drains()).isFalse();
    assertThat(healing.advice()).contains("a reboot would empty the state folder");
  }

  @ParameterizedTest
  @CsvSource({"ledger-unreadable", "state-folder", "state-folder-gone"})
  void nothingIsRebootedWhileTheStateFolderMayHideAFenceOrAReboot(String code) {
    ofNode = List.of(new Cause(code, Health.UNKNOWN, Remedy.NOTHING, ""));
    assertThat(healing(HealRecord.EMPTY, "boot-1", NOW, "lost"))
        .isEqualTo(
            Healing.none(HealRecord.EMPTY, "no healing while the state folder cannot be used"));
  }

  @ParameterizedTest
  @CsvSource({
    "lost, true",
    "xid-79, true",
    "missing, true",
    "silent, true",
    "xid-48, false",
    "power-cable, false",
    "fenced-with-peer, false",
    "lost fenced-with-peer, true",
    "lost quarantined, false",
    "lost repeat-offender, false",
    "lost remap-failed, false"
  })
  void onlyWhatARebootCanMendStartsIt(String codes, boolean starts) {
    assertThat(healing(HealRecord.EMPTY, "boot-1", NOW, codes.split(" ", -1)).drains())
        .isEqualTo(starts);
  }

  @Test
  void aKilledPassAsksAgainAtNoCost() {
    assertThat(healing(PLANNED, "boot-1", NOW, "lost").due())
        .isEqualTo(new Healing.Due(Remedy.REBOOT, PLANNED));
  }

  @Test
  void aRebootThatWasCancelledIsNotAskedForAgain() {
    Healing healing = healing(REBOOTED, "boot-1", NOW, "lost");
    assertThat(healing.drains()).isFalse();
    assertThat(healing.advice()).contains("did not happen");
  }

  @Test
  void aCardThatIsStillGoneAsksForAPowerCycleAlsoDaysLater() {
    Healing healing = healing(REBOOTED, "boot-2", NOW.plus(Duration.ofDays(9)), "missing");
    assertThat(healing.drains()).isFalse();
    assertThat(healing.advice()).contains("power cycle the node");
  }

  @Test
  void theSitesPowerCycleCountsAgainstTheBudget() {
    powerCycle = List.of("cycle");
    Healing.Due due = Objects.requireNonNull(healing(REBOOTED, "boot-2", NOW, "missing").due());
    assertThat(due.remedy()).isEqualTo(Remedy.POWER_CYCLE);
    HealRecord asked = due.paid().reached(Stage.ASKED, NOW);
    assertThat(healing(asked, "boot-2", NOW.plusSeconds(60), "missing").drains()).isTrue();
    assertThat(healing(asked, "boot-2", NOW.plusSeconds(900), "missing").advice())
        .contains("did not work");

    HealRecord worked = healing(asked, "boot-3", NOW).record();
    assertThat(worked.attempts()).isEmpty();
    for (Duration later : List.of(Duration.ofHours(23), Duration.ofDays(-400))) {
      assertThat(healing(worked, "boot-3", NOW.plus(later), "lost").advice()).contains("budget");
    }
    assertThat(healing(worked, "boot-3", NOW.plus(Duration.ofHours(25)), "lost").drains()).isTrue();
  }

  @Test
  void theFileKeepsItsFormat() throws IOException {
    Path fixture = Path.of("src/test/resources/slurm/heal-v1.json");
    assertThat(HealRecord.read(fixture)).isEqualTo(REBOOTED);
    assertThat(REBOOTED.text()).isEqualTo(Files.readString(fixture));
  }

  @Test
  void aDamagedFileIsNoFreshBudget(@TempDir Path dir) throws IOException {
    Path file = dir.resolve(HealRecord.FILE);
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
