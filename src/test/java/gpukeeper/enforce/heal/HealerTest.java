package gpukeeper.enforce.heal;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.enforce.Cause;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.Standing;
import gpukeeper.gpu.Reading;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Remedy;
import gpukeeper.health.Scenario;
import gpukeeper.health.ServiceRecords;
import gpukeeper.health.TestResult.Outcome;
import gpukeeper.health.detect.Rules;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class HealerTest {
  private HealedNode node;
  private Scenario cards;

  @BeforeEach
  void start(@TempDir Path folder) {
    node = new HealedNode(folder);
    cards = node.cards;
  }

  private void xid119(int place) {
    cards.logsXid(place, 119, "GSP timeout").seconds(11);
  }

  private void loses(int place) {
    cards.gpu(place).fallsOff();
    cards.seconds(2);
  }

  private List<String> boots() {
    node.boots();
    cards.seconds(2);
    return node.run();
  }

  private List<String> bootsWithout(int place) {
    node.boots();
    cards.gpu(place).takenOut();
    cards.seconds(20);
    return node.run();
  }

  @Test
  void aResetAndATestReturnACardWhileAnotherHasAJob() {
    node.busy.addAll(List.of(node.id(2), node.id(3)));
    xid119(2);
    assertThat(node.run()).isEmpty();
    assertThat(node.orders.advice()).isEqualTo("a reset follows when it is free");
    assertThat(node.hasTurn).isFalse();

    node.busy.remove(node.id(2));
    assertThat(node.run()).containsExactly("reset 2", "test 2");
    assertThat(node.fenced).isEmpty();
    assertThat(node.orders.drain()).isFalse();
    assertThat(node.hasTurn).isFalse();
  }

  @Test
  void aCardThatKeepsFailingItsTestClimbsTheWholeLadderOnce() {
    node.outcome = Outcome.FAILED;
    xid119(2);
    assertThat(node.run()).containsExactly("reset 2", "test 2", "evidence", "reboot");
    assertThat(boots()).containsExactly("test 2", "evidence", "power cycle");
    assertThat(node.hasTurn).isTrue();
    assertThat(boots()).containsExactly("test 2");
    assertThat(node.orders.advice()).endsWith("after a power cycle: reseat or replace the card");
    assertThat(node.fenced).containsExactly(node.id(2));
    assertThat(node.hasTurn).isFalse();
    cards.after(Duration.ofDays(9));
    assertThat(node.run()).isEmpty();
  }

  @Test
  void aResetThatTheDriverRefusesIsFollowedByADrainAndAReboot() {
    node.resetFails = "In use by another client";
    node.busy.add(node.id(3));
    xid119(2);
    assertThat(node.run()).containsExactly("reset 2");
    assertThat(node.orders.drain()).isTrue();
    node.busy.clear();
    assertThat(node.run()).containsExactly("evidence", "reboot");
    assertThat(boots()).containsExactly("test 2");
    assertThat(node.fenced).isEmpty();
  }

  @Test
  void aFaultThatComesBackAfterItsResetGetsARebootAndInTheEndARepair() {
    node.policy = new HealPolicy(true, 24, List.of(), Rules.DEFAULTS);
    xid119(2);
    assertThat(node.run()).containsExactly("reset 2", "test 2");
    for (int times = 0; times < 2; times++) {
      xid119(2);
      assertThat(node.run()).containsExactly("evidence", "reboot");
      assertThat(boots()).containsExactly("test 2");
    }
    xid119(2);
    assertThat(node.run()).isEmpty();
    assertThat(cards.words(node.id(2))).contains("replace the card");
  }

  @Test
  void peersThatTheDriverDemandsAreEmptiedResetAndTested() {
    node.resetTogether = List.of(3);
    node.busy.add(node.id(3));
    xid119(2);
    assertThat(node.run()).isEmpty();
    assertThat(node.fenced).containsExactlyInAnyOrder(node.id(2), node.id(3));
    node.busy.clear();
    assertThat(node.run()).containsExactly("reset 2", "test 2", "test 3");
    assertThat(node.fenced).isEmpty();
  }

  @Test
  void aFaultOfTheReadingsIsGivenTimeToEndAfterAReset() {
    cards.gpus.forEach(gpu -> gpu.reads(Reading.FABRIC_STATE, 3).reads(Reading.FABRIC_FAILED, 0));
    cards.gpu(2).reads(Reading.FABRIC_FAILED, 1);
    cards.seconds(400);
    assertThat(node.run()).containsExactly("reset 2");
    assertThat(node.orders.advice()).isEqualTo("waiting to see whether a reset helped");
    cards.seconds(130);
    assertThat(node.run()).containsExactly("evidence", "reboot");
  }

  @Test
  void aHungDriverIsRebootedAndEveryCardIsTestedBeforeItReturns() {
    cards.gpus.forEach(gpu -> gpu.hangs = true);
    cards.seconds(40);
    assertThat(node.run()).containsExactly("evidence", "reboot");
    assertThat(boots()).containsExactly("test 0", "test 1", "test 2", "test 3");
    assertThat(node.fenced).isEmpty();
  }

  private List<String> driverHangs() {
    cards.gpus.forEach(gpu -> gpu.hangs = true);
    cards.seconds(40);
    return node.run();
  }

  @Test
  void aFaultOfTheNodeThatComesBackWithinADayClimbsTheLadder() {
    assertThat(driverHangs()).endsWith("reboot");
    boots();
    cards.after(Duration.ofMinutes(20));
    assertThat(driverHangs()).endsWith("power cycle");
    boots();
    assertThat(driverHangs()).isEmpty();
    assertThat(node.orders.advice()).endsWith("repair the node");
  }

  @Test
  void oneThatComesBackLaterStartsAfreshAlsoBesideAQuarantinedCard() {
    cards.operator(LedgerRecord.Type.QUARANTINE, node.id(3));
    for (int times = 0; times < 3; times++) {
      assertThat(driverHangs()).containsExactly("evidence", "reboot");
      assertThat(boots()).containsExactly("test 0", "test 1", "test 2");
      cards.after(Duration.ofDays(2));
      node.run();
    }
  }

  @Test
  void aReleasedPeerIsNotFencedAgainForTheReset() {
    node.resetTogether = List.of(3);
    node.busy.add(node.id(3));
    xid119(2);
    node.run();
    cards.operator(LedgerRecord.Type.RELEASE, node.id(3));
    node.busy.clear();
    assertThat(node.run()).isEmpty();
    assertThat(node.fenced).containsExactly(node.id(2));
    assertThat(node.orders.advice()).endsWith("was released");
    assertThat(node.hasTurn).isFalse();
  }

  @ParameterizedTest
  @CsvSource({"1, false", "60, true"})
  void aPowerCycleCommandThatTimesOutMayStillCutThePower(int seconds, boolean staysDrained) {
    node.policy = new HealPolicy(true, 3, List.of("false"), Rules.DEFAULTS);
    loses(2);
    node.run();
    node.before = step -> cards.after(Duration.ofSeconds(step.equals("RUN") ? seconds : 0));
    assertThat(bootsWithout(2)).endsWith("power cycle");
    assertThat(node.orders.drain()).isEqualTo(staysDrained);
  }

  @Test
  void theTurnOutlastsABootInWhichTheSchedulerIsNotYetUp() {
    loses(2);
    node.run();
    node.theirs = "no condor_master runs";
    assertThat(bootsWithout(2)).isEmpty();
    assertThat(node.hasTurn).isTrue();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void afterARebootOnlyTheGateKeepsOutACardThatCannotBeTested(boolean gate) {
    cards.gate(gate);
    node.outcome = Outcome.NOT_RUN;
    loses(2);
    node.run();
    assertThat(boots()).startsWith("test 2").doesNotContain("reset 2", "reboot", "power cycle");
    assertThat(node.fenced).hasSize(gate ? 1 : 0);
  }

  @Test
  void afterAResetACardThatCannotBeTestedStaysOutAndEarnsNoReboot() {
    node.outcome = Outcome.NOT_RUN;
    xid119(2);
    assertThat(node.run()).containsExactly("reset 2", "test 2");
    assertThat(cards.codes(2)).containsExactly("awaiting-test");
    cards.after(Duration.ofHours(1));
    assertThat(node.run()).containsExactly("test 2");
    assertThat(node.hasTurn).isFalse();
  }

  @Test
  void withNoHealingTheGateTestsOnceForEachReboot() {
    node.policy = HealPolicy.OFF;
    cards.gate(true);
    xid119(2);
    assertThat(node.run()).isEmpty();
    node.outcome = Outcome.FAILED;
    assertThat(boots()).containsExactly("test 2");
    assertThat(node.run()).isEmpty();
    node.outcome = Outcome.PASSED;
    assertThat(boots()).containsExactly("test 2");
    assertThat(node.fenced).isEmpty();
    assertThat(node.file.path()).doesNotExist();
  }

  @Test
  void theBrakeHoldsBackTheResetAndTheDrainButNoFence() {
    node.braked = "the fleet is paused";
    xid119(2);
    assertThat(node.run()).isEmpty();
    assertThat(node.orders.advice()).isEqualTo("a reset waits, as the fleet is paused");
    loses(3);
    assertThat(node.run()).isEmpty();
    assertThat(node.orders.drain()).isFalse();
    assertThat(node.fenced).containsExactlyInAnyOrder(node.id(2), node.id(3));
    node.braked = null;
    assertThat(node.run()).containsExactly("evidence", "reboot");
    assertThat(boots()).containsExactly("test 2", "test 3");
  }

  @Test
  void aNodeThatSomeoneElseHasTakenOutIsLeftAsItIs() {
    node.theirs = "new fans";
    xid119(2);
    assertThat(node.run()).isEmpty();
    loses(3);
    assertThat(node.run()).isEmpty();
    assertThat(node.hasTurn).isFalse();
  }

  @Test
  void aTestByHandIsNotCutShortByAReboot() {
    cards.command(
        LedgerRecord.Type.ACTION,
        node.id(3),
        ServiceRecords.HOLD,
        action -> ServiceRecords.heldUntil(action, action.time().plusSeconds(60)));
    loses(2);
    assertThat(node.run()).isEmpty();
    cards.seconds(60);
    assertThat(node.run()).containsExactly("evidence", "reboot");
  }

  @Test
  void aNodeThatCannotRebootStillResets() {
    node.noReboot = "slurm.conf has no RebootProgram";
    loses(3);
    xid119(2);
    assertThat(node.run()).containsExactly("reset 2", "test 2");
    assertThat(node.orders.advice()).isEqualTo("no healing, as slurm.conf has no RebootProgram");
  }

  @Test
  void everyStepCountsAgainstTheBudgetWhateverTheClockDoes() {
    node.policy = new HealPolicy(true, 2, List.of("true"), Rules.DEFAULTS);
    xid119(2);
    node.run();
    loses(3);
    node.run();
    assertThat(bootsWithout(3)).isEmpty();
    assertThat(node.orders.advice()).contains("budget of 2", "needs a power cycle");
    cards.after(Duration.ofDays(-400));
    assertThat(node.run()).isEmpty();
    cards.after(Duration.ofDays(400).plusHours(23));
    assertThat(node.run()).isEmpty();
    cards.after(Duration.ofHours(2));
    assertThat(node.run()).containsExactly("evidence", "power cycle");
  }

  @Test
  void aRebootOrPowerCycleThatDoesNotComeIsNotAskedForAgain() {
    loses(2);
    node.run();
    node.rebooting = false;
    assertThat(node.run()).isEmpty();
    assertThat(node.orders.advice()).contains("the reboot did not happen");
    assertThat(bootsWithout(2)).containsExactly("evidence", "power cycle");
    assertThat(node.orders.drain()).isTrue();
    cards.after(Duration.ofMinutes(11));
    assertThat(node.run()).isEmpty();
    assertThat(node.orders.drain()).isFalse();
    assertThat(node.orders.advice()).contains("did not work");
  }

  @Test
  void noJobStartsWhileThePowerIsAboutToBeCut() {
    loses(2);
    node.run();
    assertThat(bootsWithout(2)).endsWith("power cycle");
    cards.gpu(2).works();
    cards.seconds(70);
    assertThat(node.run()).isEmpty();
    assertThat(node.orders.drain()).isTrue();
  }

  @Test
  void aReleaseEndsTheLadder() {
    node.outcome = Outcome.NOT_RUN;
    xid119(2);
    node.run();
    cards.operator(LedgerRecord.Type.RELEASE, node.id(2)).seconds(1);
    assertThat(node.run()).isEmpty();
    assertThat(node.fenced).isEmpty();
    assertThat(node.file.read().orElseThrow().attempts()).isEmpty();
  }

  @Test
  void aSchedulerThatCannotBeLookedAtIsFencedAllTheSame() {
    xid119(2);
    node.before =
        step -> {
          if (step.equals("look")) {
            throw new EnforceException("No answer.");
          }
        };
    Assertions.assertThatThrownBy(node::run).hasMessage("No answer.");
    assertThat(node.fenced).containsExactly(node.id(2));
  }

  @Test
  void aDamagedFileIsNoFreshBudget() throws IOException {
    Files.writeString(node.file.path(), "{\"version\":1}");
    xid119(2);
    assertThat(node.run()).isEmpty();
    assertThat(node.orders.advice()).isEqualTo("no healing, as slurm-heal.json is unreadable");
  }

  @Test
  void nothingIsHealedOnABudgetThatARebootWouldWipe() {
    node.policy = node.policy.keptIn(Path.of("/dev/shm/not/made/yet"));
    loses(2);
    assertThat(node.run()).isEmpty();
    assertThat(node.orders.advice()).contains("a reboot would empty the state folder");
  }

  @ParameterizedTest
  @ValueSource(strings = {"ledger-unreadable", "state-folder", "state-folder-gone"})
  void nothingIsHealedWhileTheStateFolderMayHideAFenceOrAReboot(String code) {
    loses(2);
    List<Cause> ofNode = List.of(new Cause(code, Health.UNKNOWN, Remedy.NOTHING, ""));
    NodeVerdicts verdicts = new NodeVerdicts("boot-0", ofNode, node.verdicts().gpus());
    assertThat(
            Ladder.of(
                node.policy,
                HealRecord.EMPTY,
                verdicts,
                Standing.FREE,
                Set.of(),
                cards.stamp().time()))
        .isEqualTo(
            Ladder.none(HealRecord.EMPTY, "no healing while the state folder cannot be used"));
  }

  @ParameterizedTest
  @CsvSource({
    "lost, REBOOT",
    "xid-79, REBOOT",
    "missing, REBOOT",
    "silent, REBOOT",
    "driver-mismatch, REBOOT",
    "xid-48, RESET",
    "test-failed, RESET",
    "xid-48 lost, REBOOT",
    "power-cable, NOTHING",
    "check-failed, NOTHING",
    "fenced-with-peer, NOTHING",
    "lost fenced-with-peer, REBOOT",
    "lost quarantined, NOTHING",
    "lost repeat-offender, NOTHING",
    "lost remap-failed, NOTHING"
  })
  void theLadderStartsAtWhatCanMendTheFault(String codes, Remedy first) {
    List<Cause> causes =
        Stream.of(codes.split(" ", -1))
            .map(
                code ->
                    new Cause(
                        code,
                        Rules.DEFAULTS.get(code).health(),
                        Rules.DEFAULTS.get(code).remedy(),
                        ""))
            .toList();
    assertThat(node.policy.firstStep(causes)).isEqualTo(first);
  }
}
