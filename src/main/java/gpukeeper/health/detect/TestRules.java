package gpukeeper.health.detect;

import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.PciAddress;
import gpukeeper.health.Card;
import gpukeeper.health.GpuHistory.Filed;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Remedy;
import gpukeeper.health.ServiceHistory;
import gpukeeper.health.ServiceRecords;
import java.util.List;
import java.util.Optional;

/** The fault of a card that fails its test, and the gate that makes a card wait for one. */
public final class TestRules {
  public static final Rule FAILED =
      new Rule(
          "test-failed",
          Rule.Kind.DEFECT,
          Health.FAILED,
          Remedy.RESET,
          "It failed its test",
          "Then `gpukeeper test {}`: only a pass or a release ends this",
          null);

  static final List<Rule> ALL = List.of(FAILED);

  private TestRules() {}

  static void judge(LedgerTransaction ledger, List<Card> cards) {
    for (Card card : cards) {
      ServiceHistory service = ledger.history(card).service;
      service
          .failedTest()
          .ifPresentOrElse(
              test -> ledger.raise(card, FAILED, test.entry().text(), null),
              () -> ledger.clear(card, FAILED, "It passed a test"));
      if (ledger.policy.gate() && service.awaitedBy(ServiceRecords.BY_GATE).isEmpty()) {
        failure(ledger, card, cards)
            .or(() -> inheritance(ledger, card))
            .ifPresent(why -> await(ledger, card, why));
      }
    }
  }

  /** A card that was swapped while it worked casts no doubt on the one in its place. */
  private static Optional<String> failure(LedgerTransaction ledger, Card card, List<Card> cards) {
    boolean replaced =
        card.observation() == null
            && cards.stream()
                .filter(other -> other.observation() != null && other.address() != null)
                .anyMatch(
                    other -> card.address() != null && card.address().equals(other.address()));
    return ledger.openFaults(card).stream()
        .filter(fault -> !replaced && ledger.ruleOf(fault).health() == Health.FAILED)
        // Such a start often succeeds at the next try, and is then no fault at all.
        .filter(fault -> !FailedStarts.BEFORE_ANSWERING.equals(fault.part()))
        .findFirst()
        .map(fault -> "it failed with " + fault.code());
  }

  private static Optional<String> inheritance(LedgerTransaction ledger, Card card) {
    PciAddress address = card.address();
    return address == null || !card.toldItsUuid()
        ? Optional.empty()
        : ledger
            .state
            .awaitingTestAt(address)
            .map(Filed::entry)
            .map(wait -> GpuRef.shortId(wait.card()) + " failed in this slot");
  }

  private static void await(LedgerTransaction ledger, Card card, String why) {
    LedgerRecord action =
        LedgerRecord.about(
            ledger.stamp,
            LedgerRecord.Type.ACTION,
            card.id(),
            card.facts(),
            ServiceRecords.TEST_AWAITED,
            why,
            null);
    ledger.file(ServiceRecords.awaited(action, ServiceRecords.BY_GATE));
  }
}
