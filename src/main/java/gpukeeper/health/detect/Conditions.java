package gpukeeper.health.detect;

import gpukeeper.gpu.InfinibandPort;
import gpukeeper.gpu.Reading;
import gpukeeper.health.Card;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** Asks every rule that has a function about every card and the node. */
final class Conditions {
  private final Debounce debounce;
  private final Map<String, CounterWindow<Reading>> recent = new HashMap<>();
  private final Map<String, Integer> linksSeenUp = new HashMap<>();

  Conditions(boolean oneLook) {
    debounce = new Debounce(oneLook);
  }

  boolean isTiming() {
    return debounce.isTiming();
  }

  void judge(NodeContext node) {
    LedgerTransaction ledger = node.ledger();
    for (InfinibandPort port : node.ports()) {
      node.portHistories()
          .computeIfAbsent(port.key(), key -> new PortHistory())
          .add(ledger.nanos, port);
    }
    List<CardContext> gpus = follow(node);
    debounce.nextRound();
    for (Rule rule : ledger.policy.rules().all()) {
      Rule.Condition condition = rule.condition();
      if (condition != null && rule.health() != Health.HEALTHY) {
        weigh(node, gpus, rule, condition);
      }
    }
  }

  private void weigh(NodeContext node, List<CardContext> gpus, Rule rule, Rule.Condition how) {
    LedgerTransaction ledger = node.ledger();
    if (how.ofCard() != null) {
      for (CardContext gpu : gpus) {
        CheckResult result = how.ofCard().apply(gpu);
        debounce.weigh(ledger, gpu.card(), rule, LedgerRecord.WHOLE, how.mustLast(), result);
      }
    }
    if (how.ofPart() != null) {
      Set<String> parts = new TreeSet<>(how.parts().apply(node));
      ledger.openFaults(Card.NODE).stream()
          .filter(fault -> rule.code().equals(fault.code()))
          .forEach(fault -> parts.add(fault.partOrWhole()));
      for (String part : parts) {
        debounce.weigh(
            ledger, Card.NODE, rule, part, how.mustLast(), how.ofPart().apply(node, part));
      }
    }
  }

  private List<CardContext> follow(NodeContext node) {
    if (!node.driverIsUp()) {
      // Links train and counters start again after a reset.
      recent.clear();
      linksSeenUp.clear();
      return List.of();
    }
    List<CardContext> gpus = new ArrayList<>();
    for (Card card : node.cards()) {
      CounterWindow<Reading> past =
          recent.computeIfAbsent(card.id(), id -> new CounterWindow<>(Duration.ofMinutes(1)));
      past.add(node.ledger().nanos, card.readings()::get);
      gpus.add(
          new CardContext(
              node, card, past, linksSeenUp.merge(card.id(), card.linksUp(), Math::max)));
    }
    return gpus;
  }
}
