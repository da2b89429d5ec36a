package gpukeeper.health;

import gpukeeper.gpu.Reading;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The driver's own verdict on each card, which comes as a reading and as the text of Xid 154. */
final class RecoveryActions {
  private static final String RESET = "reset-required";
  private static final String REBOOT = "reboot-required";
  private static final String DRAIN = "drain-requested";
  private static final String NODE_REBOOT = "node-reboot-required";

  private record Request(int action, String evidence, @Nullable Long sequence) {
    @Nullable String code() {
      return switch (action) {
        case 0 -> null;
        case 1 -> RESET;
        case 2 -> REBOOT;
        default -> DRAIN;
      };
    }
  }

  /** The card's request changed at that time, which ends its other requests. */
  private record Change(@Nullable String standing, long nanos) {}

  private final Map<String, Request> requests = new HashMap<>();
  private final Map<String, Integer> lastRead = new HashMap<>();
  private final Map<String, Change> changes = new HashMap<>();

  void announce(Card card, int action, String evidence, @Nullable Long sequence) {
    requests.put(card.id(), new Request(action, evidence, sequence));
  }

  /** Comes after this round's losses, which decide whose fault a reboot request is. */
  void judge(Docket docket, List<Card> cards) {
    cards.forEach(this::read);
    List<Card> wantReboot =
        cards.stream()
            .filter(
                card ->
                    !docket.isLost(card)
                        && (REBOOT.equals(requested(card))
                            || docket.open(card, REBOOT).isPresent()))
            .toList();
    // One lost card makes the driver ask for a reboot through every other.
    boolean nodeWide =
        wantReboot.size() > 1
            || cards.stream().anyMatch(docket::isLost)
            || docket.open(Card.NODE, NODE_REBOOT).isPresent();
    for (Card card : cards) {
      Request request = requests.get(card.id());
      if (nodeWide && wantReboot.contains(card)) {
        docket.raise(
            Card.NODE,
            NODE_REBOOT,
            "asked through " + card.title() + ", which is not at fault",
            request == null ? null : request.sequence());
        docket.clear(card, REBOOT, "The request is the whole node's");
      } else if (request != null) {
        apply(docket, card, request);
      }
      endWithdrawn(docket, card);
    }
    requests.clear();
  }

  /** Whether the card's last reading is still this request, which then is no old event. */
  boolean stillAsks(Card card, String code) {
    return code.equals(new Request(lastRead.getOrDefault(card.id(), 0), "", null).code());
  }

  /** A reading of 0 withdraws only what the reading itself had asked for. */
  private void read(Card card) {
    if (card.readings().has(Reading.RECOVERY_ACTION)) {
      int action = (int) card.readings().get(Reading.RECOVERY_ACTION);
      Integer before = lastRead.put(card.id(), action);
      if (action != 0 || (before != null && before != 0)) {
        requests.putIfAbsent(
            card.id(), new Request(action, "its recovery action is " + action, null));
      }
    }
  }

  private @Nullable String requested(Card card) {
    Request request = requests.get(card.id());
    return request == null ? null : request.code();
  }

  private void apply(Docket docket, Card card, Request request) {
    String code = request.code();
    if (code != null) {
      docket.raise(card, code, request.evidence(), request.sequence());
    }
    Change last = changes.get(card.id());
    if (last == null || code == null || !code.equals(last.standing())) {
      changes.put(card.id(), new Change(code, docket.nanos));
    }
  }

  private void endWithdrawn(Docket docket, Card card) {
    Change change = changes.get(card.id());
    if (change == null) {
      return;
    }
    boolean waiting = false;
    for (String code : List.of(RESET, REBOOT, DRAIN)) {
      Entry fault = code.equals(change.standing()) ? null : docket.open(card, code).orElse(null);
      if (fault != null
          && fault.returns() > 0
          && docket.nanos - change.nanos() < Debounce.AFTER_RELAPSE.toNanos()) {
        waiting = true;
      } else if (fault != null) {
        docket.clear(card, code, "The driver withdrew its request");
      }
    }
    if (!waiting) {
      changes.remove(card.id());
    }
  }
}
