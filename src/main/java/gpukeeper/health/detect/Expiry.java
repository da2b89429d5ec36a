package gpukeeper.health.detect;

import gpukeeper.health.Card;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.util.Text;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Ends an event that only degrades, once it has been seen not to recur for long. */
final class Expiry {
  private final Map<List<String>, Long> lastOccurred = new HashMap<>();

  /** What recurred before this daemon started is not known. */
  private @Nullable Long watchingSince;

  void occurred(Card card, Rule rule, long nanos) {
    lastOccurred.merge(List.of(card.id(), rule.code()), nanos, Math::max);
  }

  void judge(LedgerTransaction ledger, Card card, Predicate<Rule> stillHolds) {
    if (watchingSince == null) {
      watchingSince = ledger.nanos;
    }
    Duration limit = ledger.policy.degradedFor();
    for (LedgerRecord fault : ledger.openFaults(card)) {
      Rule rule = ledger.ruleOf(fault);
      long last = lastOccurred.getOrDefault(List.of(card.id(), rule.code()), watchingSince);
      if (isMild(rule) && !stillHolds.test(rule) && ledger.nanos - last > limit.toNanos()) {
        ledger.clear(card, fault, "It has not recurred for " + Text.span(limit));
      }
    }
  }

  static boolean isMild(Rule rule) {
    return rule.isEvent() && rule.health() == Health.DEGRADED;
  }
}
