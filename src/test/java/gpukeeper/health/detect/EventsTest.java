package gpukeeper.health.detect;

import static gpukeeper.health.Health.DEGRADED;
import static gpukeeper.health.Health.FAILED;
import static gpukeeper.health.Health.HEALTHY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import gpukeeper.gpu.Answer;
import gpukeeper.gpu.Reading;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Remedy;
import gpukeeper.health.Scenario;
import gpukeeper.health.detect.Policy.FenceScope;
import gpukeeper.health.verdict.Verdict;
import gpukeeper.util.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class EventsTest {
  private final Scenario node = new Scenario(2).seconds(1);

  static Stream<Arguments> kernelLines() throws IOException {
    return Files.readAllLines(Path.of("src/test/resources/kernel-lines.tsv")).stream()
        .skip(1)
        .map(line -> arguments((Object[]) line.split("\t")));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("kernelLines")
  void aKernelLineGivesItsXidAndVerdict(String name, String records, String xid, String verdict) {
    node.kernelSays(records.replace("\\x0a", "\n").split(" \\|\\|\\| ")).seconds(1);

    assertThat(node.xids(0)).isEqualTo(xid.equals("-") ? Map.of() : Map.of(xid, 1L));
    assertThat(Text.word(node.health(0))).matches(verdict.replace("any", "healthy|degraded"));
    assertThat(node.verdict(0).fenced()).isEqualTo(verdict.equals("failed"));
    assertThat(node.verdict(1).sentences()).isEmpty();
    assertThat(node.losses(0)).isEqualTo(name.matches("xid79.*|off-bus.*") ? 1 : 0);
  }

  @ParameterizedTest
  @CsvSource({
    "13 31 43 45 8 11 25 32 39 40 41 68 69 70 71 72 80 137 106 107 171 172, HEALTHY, NOTHING",
    "60 75 76 77 82 83 84 85 86 88 89 96 97 98 99 100 101 102 103 104 105 139, HEALTHY, NOTHING",
    "126 127 128 129 130 131 132 133 134 135 14 37 66 67 93 108 141 152 153, HEALTHY, NOTHING",
    "144 145 146 147 148 149 150 154 157 160 161 162 164 174 177, HEALTHY, NOTHING",
    "38 44 61 109 63 166 168 170, DEGRADED, RESET",
    "92 94 121 1 78 142 163 165 176 999, DEGRADED, NOTHING",
    "48 95 140 74 119 120 46 62 110 143 136 155 156 158 159 167 169 175 182, FAILED, RESET",
    "79 151 173, FAILED, REBOOT",
    "54, FAILED, POWER_CYCLE",
    "64, FAILED, REPLACE"
  })
  void anXidIsJudgedAlikeFromEitherSource(String numbers, Health health, Remedy remedy) {
    for (int xid : Arrays.stream(numbers.split(" ")).mapToInt(Integer::parseInt).toArray()) {
      Scenario both = new Scenario(2).logsXid(0, xid, "text").nvmlXid(1, xid).seconds(2);
      assertVerdict(both.verdict(0), health, remedy);
      assertVerdict(both.verdict(1), health, remedy);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {144, 145, 146, 147, 148, 149, 150})
  void anNvlinkXidFailsACardOnlyIfTheDriverCallsItFatal(int xid) {
    node.logsXid(0, xid, "pid=7, name=Fatal, RLW_SRC_TRACK Nonfatal XC1")
        .logsXid(1, xid, "RLW Fatal XC0")
        .seconds(1);
    assertVerdict(node.verdict(0), HEALTHY, Remedy.NOTHING);
    assertVerdict(node.verdict(1), FAILED, Remedy.RESET);
  }

  @ParameterizedTest
  @CsvSource({
    "0, HEALTHY, NOTHING",
    "1, FAILED, RESET",
    "2, FAILED, REBOOT",
    "3, DEGRADED, RESET",
    "4, FAILED, RESET",
    "9, DEGRADED, RESET"
  })
  void theRecoveryActionCountsAsAReadingOrAsText(int action, Health health, Remedy remedy) {
    node.gpu(0).reads(Reading.RECOVERY_ACTION, action);
    assertVerdict(node.seconds(1).verdict(0), health, remedy);
    node.gpu(0).reads(Reading.RECOVERY_ACTION, 0);
    assertThat(node.seconds(1).health(0)).isEqualTo(HEALTHY);

    node.logsXid(1, 154, "GPU recovery action changed from 0x0 (None) to 0x" + action + " (It)");
    assertVerdict(node.seconds(1).verdict(1), health, remedy);
  }

  @ParameterizedTest
  @CsvSource({
    "LOST, FAILED, REBOOT",
    "RESET_REQUIRED, FAILED, RESET",
    "NO_POWER, FAILED, POWER_CYCLE",
    "NO_INTERRUPTS, FAILED, REBOOT",
    "BAD_INFOROM, DEGRADED, NOTHING"
  })
  void aReturnCodeCanBlameTheCard(Answer answer, Health health, Remedy remedy) {
    assertVerdict(node.complains(0, answer).seconds(1).verdict(0), health, remedy);
  }

  @Test
  void anUncorrectedErrorAtThePortDegradesTheCardBelowIt() {
    node.kernelSays("pcieport 0000:20:01.1: PCIe Bus Error: severity=Uncorrected (Fatal), type=X")
        .seconds(1);
    assertThat(List.of(node.health(0), node.health(1))).containsExactly(DEGRADED, HEALTHY);
  }

  @Test
  void theTwoReportsOfAnXidCountOnceInEitherOrder() {
    node.nvmlXid(0, 31).seconds(2).logsXid(0, 31, "pid=1, name=a, Ch 1").seconds(1);
    assertThat(node.xids(0)).isEqualTo(Map.of("31", 1L));
    node.after(Duration.ofHours(1))
        .logsXid(0, 31, "pid=2, name=b, Ch 1")
        .seconds(2)
        .nvmlXid(0, 31)
        .seconds(1);
    assertThat(node.xids(0)).isEqualTo(Map.of("31", 2L));
    node.after(Duration.ofHours(1))
        .nvmlXid(0, 31)
        .seconds(1)
        .after(Duration.ofHours(1))
        .logsXid(0, 31, "pid=3, x")
        .seconds(1);
    assertThat(node.xids(0)).as("reports that are far apart").isEqualTo(Map.of("31", 4L));
    assertThat(node.faults()).isEmpty();
  }

  @Test
  void twoJobsThatFaultAtOnceCountTwice() {
    node.logsXid(0, 43, "pid=1, name=a, Ch 1").logsXid(0, 43, "pid=2, name=a, Ch 2").seconds(1);
    assertThat(node.xids(0)).isEqualTo(Map.of("43", 2L));
  }

  @Test
  void aRecordThatIsReadAgainAfterACrashDoesNotUndoARelease() {
    String reset = "GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)";
    node.logsXid(0, 154, reset)
        .logsXid(0, 48, "DBE")
        .seconds(1)
        .operator(LedgerRecord.Type.RELEASE, node.gpu(0).id);
    node.restart().rewindLog().logsXid(0, 154, reset).logsXid(0, 48, "DBE").seconds(1);
    assertThat(node.health(0)).isEqualTo(HEALTHY);
    assertThat(node.logsXid(0, 48, "DBE").seconds(1).health(0)).isEqualTo(FAILED);
  }

  @Test
  void aMildEventEndsADayAfterItLastOccurredAndAGraveOneDoesNot() {
    node.logsXid(0, 92, "x").logsXid(1, 48, "x").seconds(1).after(Duration.ofHours(20));
    node.logsXid(0, 92, "x").seconds(1).after(Duration.ofHours(23));
    assertThat(node.health(0)).isEqualTo(DEGRADED);
    node.after(Duration.ofHours(2));
    assertThat(List.of(node.health(0), node.health(1))).containsExactly(HEALTHY, FAILED);
  }

  @Test
  void aRequestThatStillStandsDoesNotExpire() {
    node.gpu(0).reads(Reading.RECOVERY_ACTION, 3);
    assertThat(node.seconds(1).after(Duration.ofDays(2)).health(0)).isEqualTo(DEGRADED);
  }

  @Test
  void aRebootEndsAFaultUnlessTheCardMustBeReplaced() {
    node.logsXid(0, 48, "x").logsXid(1, 64, "x").seconds(1).reboot().seconds(1);
    assertThat(List.of(node.health(0), node.health(1))).containsExactly(HEALTHY, FAILED);
  }

  @Test
  void theRemedyGoesUpAStepEachTimeAFaultReturnsWithinTheWindow() {
    for (Remedy remedy :
        List.of(Remedy.RESET, Remedy.REBOOT, Remedy.POWER_CYCLE, Remedy.REPLACE, Remedy.REPLACE)) {
      assertVerdict(node.reboot().logsXid(0, 119, "x").seconds(1).verdict(0), FAILED, remedy);
    }
    node.reboot().after(Duration.ofDays(31)).logsXid(0, 119, "x").seconds(1);
    assertVerdict(node.verdict(0), FAILED, Remedy.RESET);
  }

  @Test
  void aSiteCanOverrideAnyRowAndGiveAnyXidOne() {
    Rules rules = Rules.DEFAULTS;
    rules = rules.with(rules.get("xid-48"), HEALTHY, Remedy.NOTHING);
    rules = rules.with(rules.overridable("xid-200").orElseThrow(), FAILED, Remedy.POWER_CYCLE);
    rules = rules.with(rules.get("repair-pending"), FAILED, Remedy.REBOOT);
    rules = rules.with(rules.get("nvswitch-fatal"), DEGRADED, Remedy.NOTHING);
    Scenario site = new Scenario(3, rules, FenceScope.PAIR);
    site.gpu(2).reads(Reading.REMAP_PENDING, 1);
    site.logsXid(0, 48, "x")
        .logsXid(1, 200, "x")
        .kernelSays("nvidia-nvswitch2: SXid (PCI:0000:c5:00.0): 22003, Fatal, x")
        .seconds(1);

    assertVerdict(site.verdict(0), HEALTHY, Remedy.NOTHING);
    assertVerdict(site.verdict(1), FAILED, Remedy.POWER_CYCLE);
    assertVerdict(site.verdict(2), FAILED, Remedy.REBOOT);
    assertThat(site.verdict(LedgerRecord.NODE).health()).isEqualTo(DEGRADED);
    assertThat(site.after(Duration.ofDays(2)).verdict(LedgerRecord.NODE).health())
        .isEqualTo(HEALTHY);
  }

  @Test
  void everyXidOfTheCatalogAndTheDriverHasARow() {
    assertThat(IntStream.rangeClosed(1, 177))
        .allSatisfy(
            xid -> assertThat(Rules.DEFAULTS.forXid(xid, "").code()).isEqualTo("xid-" + xid));
  }

  @Test
  void aCodeThatIsNoXidIsNotTakenForOne() {
    assertThat(Rules.DEFAULTS.get("nvlink-dwon").meaning())
        .contains("no rule for")
        .doesNotContain("Xid");
    assertThat(Rules.DEFAULTS.overridable("nvlink-dwon")).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "0x1, 0x0, HEALTHY",
    "0x40800001, 0x0, HEALTHY",
    "0x10001, 0x0, FAILED",
    "0x1, 0x2, FAILED",
    "0x0, 0x0, FAILED"
  })
  void xid74IsHarmlessWithOnlyTheBitsThatTheCatalogIgnores(
      String first, String third, Health health) {
    String text = "NVLink: fatal error detected on link 3(%s, 0x0, %s, 0x0, 0x0, 0x0, 0x0)";
    node.logsXid(0, 74, text.formatted(first, third)).nvmlXid(0, 74).nvmlXid(1, 74);
    node.after(Duration.ofMillis(40)).logsXid(1, 74, text.formatted(first, third)).seconds(3);
    assertThat(List.of(node.health(0), node.health(1))).containsOnly(health);
  }

  @Test
  void goodNewsEndsTheBadNewsBeforeIt() {
    assertThat(node.logsXid(0, 163, "off").seconds(1).health(0)).isEqualTo(DEGRADED);
    assertThat(node.restart().logsXid(0, 162, "on").seconds(1).health(0)).isEqualTo(HEALTHY);
    assertThat(node.logsXid(0, 162, "on").logsXid(0, 163, "off").seconds(1).health(0))
        .isEqualTo(DEGRADED);
  }

  @Test
  void aMildEventFromLongBeforeTheStartIsNoNewsAndAGraveOneIs() {
    node.uptime = Duration.ofDays(30);
    node.restart()
        .logsXid(0, 154, "changed from 0x0 (None) to 0x3 (Drain P2P)")
        .logsXid(0, 92, "x")
        .logsXid(1, 48, "x")
        .seconds(1);
    assertThat(List.of(node.health(0), node.health(1))).containsExactly(HEALTHY, FAILED);
  }

  @Test
  void aRestartDoesNotForgetThatAMildEventRecurred() {
    node.logsXid(0, 92, "x").seconds(1).after(Duration.ofHours(23)).logsXid(0, 92, "x").seconds(1);
    assertThat(node.restart().seconds(1).after(Duration.ofHours(2)).health(0)).isEqualTo(DEGRADED);
    assertThat(node.after(Duration.ofHours(23)).health(0)).isEqualTo(HEALTHY);
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 4, 5})
  void aRequestThatWasReadIsWithdrawnAlsoWhileNoDaemonRuns(int action) {
    node.gpu(0).reads(Reading.RECOVERY_ACTION, action);
    assertThat(node.seconds(1).faults()).hasSize(1);
    node.restart().gpu(0).reads(Reading.RECOVERY_ACTION, 0);
    assertThat(node.seconds(1).codes(0)).isEmpty();
    assertThat(node.nodeCodes()).isEmpty();
  }

  @Test
  void aResetNamesItsCard() {
    assertThat(node.logsXid(1, 119, "x").seconds(1).words(node.gpu(1).id))
        .contains("`gpukeeper reset GPU-5d1e7c41`");
  }

  static void assertVerdict(Verdict verdict, Health health, Remedy remedy) {
    assertThat(verdict.health()).as("%s", verdict).isEqualTo(health);
    assertThat(verdict.fenced()).isEqualTo(health == FAILED);
    assertThat(verdict.findings())
        .hasSize(health == HEALTHY ? 0 : 1)
        .allSatisfy(
            finding -> {
              assertThat(finding.remedy()).as("%s", finding).isEqualTo(remedy);
              assertThat(finding.evidence()).isNotBlank();
              assertThat(finding.sentence()).contains(finding.meaning(), finding.evidence());
              assertThat(finding.nextStep().startsWith("Next: "))
                  .isEqualTo(remedy != Remedy.NOTHING);
            });
  }
}
