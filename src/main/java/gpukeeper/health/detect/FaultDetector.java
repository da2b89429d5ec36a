package gpukeeper.health.detect;

import gpukeeper.gpu.DriverStatus;
import gpukeeper.gpu.KernelEvent;
import gpukeeper.gpu.Observation;
import gpukeeper.gpu.Observation.Contact;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.SamplerSnapshot;
import gpukeeper.health.Card;
import gpukeeper.health.GpuHistory;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.LedgerState;
import gpukeeper.health.Wear;
import gpukeeper.health.inventory.GpuInventory;
import gpukeeper.util.Text;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Turns evidence into ledger records. It touches no clock, driver or file: the same rounds of
 * evidence give the same records. Verdicts then follow from the records alone.
 */
public final class FaultDetector {
  private final Policy policy;
  private final boolean oneLook;
  private final Events events;
  private final DriverOutage trouble = new DriverOutage();
  private final WearRecorder wear = new WearRecorder();
  private final Conditions conditions;
  private final Map<String, PortHistory> ports = new HashMap<>();
  private final Set<String> answeredSinceLoss = new HashSet<>();

  /** With {@code oneLook} there will be no later round to wait for. */
  public FaultDetector(Policy policy, XidCounter xids, boolean oneLook) {
    this.oneLook = oneLook;
    this.conditions = new Conditions(oneLook);
    this.policy = policy;
    this.events = new Events(xids);
  }

  /** Whether every card has had its chance to answer. Until then events should wait. */
  public static boolean settled(SamplerSnapshot snapshot, Policy policy) {
    return snapshot.driver().state() != DriverStatus.State.STARTING
        && snapshot.gpus().stream()
            .noneMatch(
                gpu ->
                    gpu.contact() == Contact.PENDING
                        && gpu.silence().compareTo(policy.unknownAfter()) < 0);
  }

  public static List<Card> inventory(Evidence evidence, Policy policy, LedgerState state) {
    SamplerSnapshot snapshot = evidence.snapshot();
    boolean complete =
        snapshot.driver().state() == DriverStatus.State.UP && settled(snapshot, policy);
    return GpuInventory.of(
        snapshot.gpus(), complete, evidence.bus(), state, evidence.stamp().boot());
  }

  /** The readings that call for a round as soon as one is set. */
  public List<Reading> alarms() {
    return Stream.concat(Stream.of(Reading.RECOVERY_ACTION), inputs(Rule.Condition::alarms))
        .toList();
  }

  /** While none of these moves, and no NVLink does, rounds may be rare. */
  public List<Reading> watched() {
    return Stream.concat(inputs(Rule.Condition::watched), Wear.READINGS.stream())
        .distinct()
        .toList();
  }

  private Stream<Reading> inputs(Function<Rule.Condition, List<Reading>> which) {
    return policy.rules().all().stream()
        .flatMap(rule -> Stream.ofNullable(rule.condition()))
        .flatMap(condition -> which.apply(condition).stream())
        .distinct();
  }

  /** Whether a condition is being timed, which takes a round every second. */
  public boolean isTiming() {
    return conditions.isTiming() || events.isWaiting();
  }

  /** Applies the new records to {@code state} and returns them. The snapshot must be settled. */
  public List<LedgerRecord> judge(Evidence evidence, LedgerState state) {
    LedgerTransaction ledger =
        new LedgerTransaction(policy, state, evidence.stamp(), evidence.nanos(), answeredSinceLoss);
    List<Card> found = inventory(evidence, policy, state);
    InventoryRecorder inventory = new InventoryRecorder(ledger, found, evidence.locator());
    List<Card> cards = new ArrayList<>();
    boolean kernelIsQuiet =
        evidence.kernel().stream().allMatch(event -> event.kind() == KernelEvent.Kind.OTHER);
    found.forEach(card -> cards.add(inventory.note(wear.read(card, evidence), kernelIsQuiet)));

    NodeContext node = new NodeContext(ledger, evidence, cards, trouble, ports, oneLook);
    trouble.note(ledger, cards);
    events.judge(node);
    Baselines.note(ledger, evidence, cards);
    conditions.judge(node);
    TestRules.judge(ledger, cards);
    for (Card card : cards) {
      Observation seen = card.observation();
      if (seen != null
          && seen.contact() == Contact.ANSWERING
          && !seen.failing()
          && !ledger.isLost(card)) {
        answeredSinceLoss.add(card.id());
      }
      fenceRepeatOffender(ledger, card);
      wear.noteAtFault(ledger, card);
    }
    return ledger.made();
  }

  /** A release ends the fence and not the count, so the next loss in the window fences again. */
  private void fenceRepeatOffender(LedgerTransaction ledger, Card card) {
    GpuHistory history = ledger.history(card);
    int losses = history.lossesSince(ledger.windowStart());
    if (losses >= policy.lossLimit()
        && history.lostSinceRelease()
        && history.repeatOffence().isEmpty()) {
      String why = "lost " + losses + " times in " + Text.span(policy.lossWindow());
      ledger.file(LedgerRecord.Type.REPEAT_OFFENDER, card, why, null);
    }
  }
}
