package gpukeeper.health.detect;

import gpukeeper.gpu.Reading;
import gpukeeper.health.Card;
import gpukeeper.health.LedgerRecord;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The driver's own verdict on each card, which comes as a reading and as the text of Xid 154. */
final class RecoveryActions {
  private static final Rule REBOOT = DriverRules.REBOOT_REQUIRED;
  private static final Rule IMEX = DriverRules.IMEX_RECOVERY;
  private static final List<Rule> OF_A_CARD =
      List.of(
          DriverRules.RESET_REQUIRED,
          REBOOT,
          DriverRules.DRAIN_REQUESTED,
          DriverRules.DRAIN_AND_RESET);

  private static final String WITHDRAWN = "The driver withdrew its request";

  /** {@code rule} is null if the driver asks for nothing. */
  private record Request(@Nullable Rule rule, String evidence, @Nullable Long sequence) {}

  /** The card's request changed at that time, which ends its other requests. */
  private record Change(@Nullable Rule standing, long nanos) {}

  private final Map<String, Request> requests = new HashMap<>();
  private final Map<String, Integer> lastRead = new HashMap<>();
  private final Map<String, Change> changes = new HashMap<>();

  static @Nullable Rule ruleFor(int action) {
    return switch (action) {
      case 0 -> null;
      case 1 -> DriverRules.RESET_REQUIRED;
      case 2 -> REBOOT;
      case 4 -> DriverRules.DRAIN_AND_RESET;
      case 5 -> IMEX;
      default -> DriverRules.DRAIN_REQUESTED;
    };
  }

  void announce(Card card, int action, String evidence, @Nullable Long sequence) {
    requests.put(card.id(), new Request(ruleFor(action), evidence, sequence));
  }

  /** Comes after this round's losses, which decide whose fault a reboot request is. */
  void judge(LedgerTransaction ledger, List<Card> cards) {
    cards.forEach(card -> read(ledger, card));
    List<Card> wantReboot =
        cards.stream()
            .filter(card -> !ledger.isLost(card))
            .filter(card -> asks(card, REBOOT) || ledger.open(card, REBOOT).isPresent())
            .toList();
    // One lost card makes the driver ask for a reboot through every other.
    boolean nodeWide =
        wantReboot.size() > 1
            || cards.stream().anyMatch(ledger::isLost)
            || ledger.open(Card.NODE, DriverRules.NODE_REBOOT_REQUIRED).isPresent();
    for (Card card : cards) {
      Request request = requests.get(card.id());
      if (nodeWide && wantReboot.contains(card)) {
        ledger.raise(
            Card.NODE,
            DriverRules.NODE_REBOOT_REQUIRED,
            "asked through " + card.title() + ", which is not at fault",
            request == null ? null : request.sequence());
        ledger.clear(card, REBOOT, "The request is the whole node's");
      } else if (request != null) {
        apply(ledger, card, request);
      }
      endWithdrawn(ledger, card);
    }
    if (cards.stream().noneMatch(card -> asks(card, IMEX) || stillAsks(card, IMEX))
        && cards.stream().anyMatch(card -> asks(card, null))) {
      ledger.clear(Card.NODE, IMEX, WITHDRAWN);
    }
    requests.clear();
  }

  /** Whether the last reading is still this request, which then is no old event. */
  boolean stillAsks(Card card, Rule rule) {
    Collection<Integer> actions =
        card.equals(Card.NODE) ? lastRead.values() : List.of(lastRead.getOrDefault(card.id(), 0));
    return actions.stream()
        .flatMap(action -> Stream.ofNullable(ruleFor(action)))
        .anyMatch(asked -> asked.code().equals(rule.code()));
  }

  /** A reading of 0 withdraws only what the reading itself had asked for. */
  private void read(LedgerTransaction ledger, Card card) {
    if (card.readings().has(Reading.RECOVERY_ACTION)) {
      int action = (int) card.readings().get(Reading.RECOVERY_ACTION);
      Integer before = lastRead.put(card.id(), action);
      if (action != 0 || (before == null ? wasReadByAnEarlierDaemon(ledger, card) : before != 0)) {
        String evidence = "its recovery action is " + action;
        requests.putIfAbsent(card.id(), new Request(ruleFor(action), evidence, null));
      }
    }
  }

  /** A request for a reset may have come as a return code, which no reading takes back. */
  private static boolean wasReadByAnEarlierDaemon(LedgerTransaction ledger, Card card) {
    return ledger.open(card, DriverRules.RESET_REQUIRED).isEmpty()
        && Stream.concat(
                OF_A_CARD.stream().map(rule -> ledger.open(card, rule)),
                Stream.of(ledger.open(Card.NODE, IMEX)))
            .flatMap(Optional::stream)
            .anyMatch(fault -> fault.sequence() == null);
  }

  private boolean asks(Card card, @Nullable Rule rule) {
    Request request = requests.get(card.id());
    return request != null && Objects.equals(rule, request.rule());
  }

  private void apply(LedgerTransaction ledger, Card card, Request request) {
    Rule rule = request.rule();
    if (rule != null) {
      ledger.raise(
          rule.equals(IMEX) ? Card.NODE : card, rule, request.evidence(), request.sequence());
    }
    Change last = changes.get(card.id());
    if (last == null || rule == null || !rule.equals(last.standing())) {
      changes.put(card.id(), new Change(rule, ledger.nanos));
    }
  }

  private void endWithdrawn(LedgerTransaction ledger, Card card) {
    Change change = changes.get(card.id());
    if (change == null) {
      return;
    }
    boolean recent = ledger.nanos - change.nanos() < Debounce.AFTER_RELAPSE.toNanos();
    boolean waiting = false;
    for (Rule rule : OF_A_CARD) {
      LedgerRecord fault = ledger.open(card, rule).orElse(null);
      if (fault != null && !rule.equals(change.standing())) {
        if (fault.returns() > 0 && recent) {
          waiting = true;
        } else {
          ledger.clear(card, fault, WITHDRAWN);
        }
      }
    }
    if (!waiting) {
      changes.remove(card.id());
    }
  }
}
