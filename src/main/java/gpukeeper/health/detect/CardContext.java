package gpukeeper.health.detect;

import gpukeeper.gpu.Reading;
import gpukeeper.health.Baseline;
import gpukeeper.health.Card;

/**
 * What a rule about one card goes by.
 *
 * @param linksSeenUp the most at once since the driver was taken up
 */
record CardContext(NodeContext node, Card card, CounterWindow<Reading> recent, int linksSeenUp) {
  /** NaN if absent. */
  double get(Reading reading) {
    return card.readings().get(reading);
  }

  /** Present from 1 up. {@code evidence} may hold {} for the value. */
  CheckResult isSet(Reading reading, String evidence) {
    return CheckResult.atLeast(get(reading), 1, evidence);
  }

  LedgerTransaction ledger() {
    return node.ledger();
  }

  Baseline baseline() {
    return ledger().baseline(card);
  }
}
