package gpukeeper.health.detect;

import static gpukeeper.health.TestResult.Outcome.FAILED;
import static gpukeeper.health.TestResult.Outcome.NOT_RUN;
import static gpukeeper.health.TestResult.Outcome.PASSED;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.Observation.Contact;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Scenario;
import gpukeeper.health.ServiceRecords;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TestRulesTest {
  private static final String NEW_CARD = "GPU-0000beef-93ab-4f26-8c17-e0b4a6d2f958";

  private final Scenario node = new Scenario(4).link(0, 1).gate(true).seconds(2);
  private final String card = node.gpu(1).id;

  private void failsAndIsRebooted() {
    node.logsXid(1, 119, "GSP timeout").seconds(2).reboot().seconds(2);
  }

  @Test
  void aCardThatHasFailedWaitsWithItsPeerAcrossRebootsUntilItPasses() {
    failsAndIsRebooted();
    assertThat(node.health(1)).isEqualTo(Health.HEALTHY);
    assertThat(node.words(card))
        .contains("Awaiting a test", "xid-119", "gpukeeper test GPU-5d1e7c41");
    assertThat(node.tested(card, NOT_RUN).reboot().seconds(2).fenced()).containsExactly(0, 1);
    assertThat(node.codes(1)).containsExactly("awaiting-test");
    assertThat(node.tested(card, PASSED).seconds(2).fenced()).isEmpty();
  }

  @Test
  void aPassDoesNotStandInForTheResetThatAFaultAsksFor() {
    node.logsXid(1, 119, "GSP timeout").seconds(2).tested(card, PASSED).seconds(1);
    assertThat(node.codes(1)).containsExactly("xid-119", "awaiting-test");
    assertThat(node.reboot().seconds(2).codes(1)).containsExactly("awaiting-test");
  }

  @Test
  void aReleaseWinsOverTheGateAndOverAFailedTest() {
    failsAndIsRebooted();
    node.tested(card, FAILED).seconds(1).operator(LedgerRecord.Type.RELEASE, card);
    assertThat(node.seconds(5).fenced()).isEmpty();
    assertThat(node.reboot().seconds(5).fenced()).isEmpty();
  }

  @Test
  void aFailedTestIsAFaultThatOutlastsARebootAlsoWithNoGate() {
    node.gate(false).tested(card, FAILED).seconds(1);
    assertThat(node.reboot().seconds(90).codes(1)).containsExactly("test-failed");
    assertThat(node.tested(card, NOT_RUN).seconds(1).health(1)).isEqualTo(Health.FAILED);
    assertThat(node.tested(card, PASSED).seconds(1).fenced()).isEmpty();
  }

  @Test
  void theGateHoldsOnlyWhileItIsOnAndOnlyForFailuresSinceThen() {
    failsAndIsRebooted();
    assertThat(node.gate(false).seconds(1).fenced()).isEmpty();
    node.logsXid(3, 119, "GSP timeout").seconds(2).reboot().gate(true).seconds(2);
    assertThat(node.fenced()).containsExactly(0, 1);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aNewCardInTheSlotWaitsToo(boolean forgottenFirst) {
    String old = node.gpu(2).id;
    node.gpu(2).fallsOff();
    node.seconds(2);
    if (forgottenFirst) {
      node.operator(LedgerRecord.Type.FORGET, old);
    }
    compact();
    node.gpu(2).id = NEW_CARD;
    node.reboot().seconds(5);
    assertThat(node.codes(2)).containsExactly("awaiting-test");
    assertThat(node.words(NEW_CARD)).contains("GPU-5d1e7c42 failed in this slot");
    assertThat(node.tested(NEW_CARD, PASSED).seconds(5).fenced()).isEmpty();
    assertThat(node.reboot().seconds(5).fenced()).isEmpty();
  }

  @Test
  void forgettingACardDoesNotGetItPastTheGate() {
    node.tested(card, FAILED).seconds(1).reboot().gpu(1).takenOut();
    node.seconds(20).operator(LedgerRecord.Type.FORGET, card).reboot().seconds(5);
    assertThat(node.codes(1)).containsExactly("awaiting-test");
  }

  @Test
  void aSoundCardsSuccessorDoesNotWait() {
    node.gpu(2).id = NEW_CARD;
    assertThat(node.reboot().seconds(5).fenced()).isEmpty();
  }

  @Test
  void aStartThatSucceedsAtTheSecondTryNeedsNoTest() {
    node.reboot().gpu(2).contact = Contact.PENDING;
    node.kernelSays("NVRM: GPU 0000:4a:00.0: RmInitAdapter failed! (0x61:0x56:1700)").seconds(3);
    node.gpu(2).works();
    assertThat(node.seconds(10).fenced()).isEmpty();
  }

  @Test
  void aHoldTakesNoPeerAndLapsesByItselfOrWithTheBoot() {
    Runnable hold =
        () ->
            node.command(
                LedgerRecord.Type.ACTION,
                card,
                ServiceRecords.HOLD,
                action -> ServiceRecords.heldUntil(action, action.time().plusSeconds(60)));
    hold.run();
    assertThat(node.seconds(59).fenced()).containsExactly(1);
    assertThat(node.after(Duration.ofSeconds(1)).fenced()).isEmpty();
    hold.run();
    assertThat(node.reboot().seconds(1).fenced()).isEmpty();
    hold.run();
    assertThat(node.operator(LedgerRecord.Type.RELEASE, card).fenced()).isEmpty();
  }

  /** Keeps only what the ledger's compaction must. */
  private void compact() {
    Set<Long> counting = Scenario.remember(node.ledger).placesThatCount();
    List<LedgerRecord> kept =
        IntStream.range(0, node.ledger.size())
            .filter(place -> counting.contains((long) place))
            .mapToObj(node.ledger::get)
            .toList();
    node.ledger.clear();
    node.ledger.addAll(kept);
  }
}
