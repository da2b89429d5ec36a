package gpukeeper.health.detect;

import gpukeeper.health.Baseline;
import gpukeeper.health.Card;
import gpukeeper.health.GpuHistory;
import gpukeeper.health.GpuHistory.Filed;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.LedgerRecord.Severity;
import gpukeeper.health.LedgerRecord.Stamp;
import gpukeeper.health.LedgerState;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The records of one round of judging. Each takes effect in the state as it is made. */
public final class LedgerTransaction {
  public final Policy policy;
  public final LedgerState state;
  public final Stamp stamp;
  final long nanos;
  private final Set<String> answeredSinceLoss;
  private final List<LedgerRecord> made = new ArrayList<>();

  public LedgerTransaction(
      Policy policy, LedgerState state, Stamp stamp, long nanos, Set<String> answeredSinceLoss) {
    this.policy = policy;
    this.state = state;
    this.stamp = stamp;
    this.nanos = nanos;
    this.answeredSinceLoss = answeredSinceLoss;
  }

  List<LedgerRecord> made() {
    return made;
  }

  void file(LedgerRecord entry) {
    state.apply(entry);
    made.add(entry);
  }

  void file(LedgerRecord.Type type, Card card, String text, @Nullable String by) {
    file(LedgerRecord.about(stamp, type, card.id(), card.facts(), null, text, by));
  }

  public GpuHistory history(Card card) {
    return state.of(card.id());
  }

  Optional<Filed> open(Card card, Rule rule, String part) {
    return history(card).openFault(rule.code(), part, policy.rules().countingIn(stamp.boot()));
  }

  Optional<LedgerRecord> open(Card card, Rule rule) {
    return open(card, rule, LedgerRecord.WHOLE).map(Filed::entry);
  }

  /** In any part. */
  public boolean has(Card card, Rule rule) {
    return openFaults(card).stream().anyMatch(fault -> rule.code().equals(fault.code()));
  }

  Baseline baseline(Card card) {
    return history(card).baseline(card.address());
  }

  public List<Filed> openFiled(Card card) {
    return history(card).openFaults(policy.rules().countingIn(stamp.boot()));
  }

  public List<LedgerRecord> openFaults(Card card) {
    return openFiled(card).stream().map(Filed::entry).toList();
  }

  public Rule ruleOf(LedgerRecord fault) {
    return policy.rules().get(String.valueOf(fault.code()));
  }

  boolean isLost(Card card) {
    return openFaults(card).stream().anyMatch(fault -> ruleOf(fault).kind() == Rule.Kind.LOSS);
  }

  /** Whether our own drain hides it. While its quarantine lasts, each boot renews that. */
  public boolean isDrained(Card card) {
    boolean renewed = history(card).quarantine().isPresent();
    return card.observation() == null
        && history(card).drain().filter(drain -> renewed || isOfThisBoot(drain)).isPresent();
  }

  public boolean hasFailed(Card card) {
    return openFaults(card).stream().anyMatch(fault -> ruleOf(fault).health() == Health.FAILED);
  }

  /** Whether the kernel has said in this boot that the driver leaves this card alone. */
  public boolean isUnsupported(Card card) {
    return card.observation() == null
        && Stream.of(DriverRules.UNSUPPORTED, DriverRules.SUPPORT_DROPPED)
            .flatMap(rule -> history(card).lastFault(rule.code(), LedgerRecord.WHOLE).stream())
            .anyMatch(this::isOfThisBoot);
  }

  void raise(Card card, Rule row, String evidence, @Nullable Long sequence) {
    raise(card, row, LedgerRecord.WHOLE, evidence, sequence);
  }

  /** Does nothing if the fault is open already or its rule calls it harmless. */
  void raise(Card card, Rule row, String part, String evidence, @Nullable Long sequence) {
    Rule rule = policy.rules().of(row);
    if (rule.health() == Health.HEALTHY || open(card, rule, part).isPresent()) {
      return;
    }
    GpuHistory history = history(card);
    // A start that succeeded in the end is no remedy that failed.
    boolean madeGood =
        part.equals(FailedStarts.BEFORE_ANSWERING) && history.wasCleared(rule.code(), part);
    int returns =
        history
            .lastFault(rule.code(), part)
            .filter(last -> last.time().isAfter(windowStart()) && !madeGood)
            .map(last -> last.returns() + 1)
            .orElse(0);
    int loss = 0;
    if (rule.kind() == Rule.Kind.LOSS && isNewLoss(card, history)) {
      loss = history.lifetimeLosses() + 1;
      answeredSinceLoss.remove(card.id());
    }
    Boolean defect = rule.kind() == Rule.Kind.DEFECT ? Boolean.TRUE : null;
    Severity severity = new Severity(rule.health(), returns, loss, defect);
    file(LedgerRecord.fault(stamp, card, rule.code(), part, evidence, sequence, severity));
  }

  /** One loss shows in several ways, and shows again if a card is released while still gone. */
  private boolean isNewLoss(Card card, GpuHistory history) {
    boolean inThisBoot = history.lastLoss().filter(this::isOfThisBoot).isPresent();
    return !inThisBoot || (!isLost(card) && answeredSinceLoss.contains(card.id()));
  }

  void clear(Card card, Rule rule, String why) {
    open(card, rule).ifPresent(fault -> clear(card, fault, why));
  }

  void clear(Card card, LedgerRecord fault, String why) {
    String code = String.valueOf(fault.code());
    file(LedgerRecord.fault(stamp, card, code, fault.partOrWhole(), why, null, null));
  }

  private boolean isOfThisBoot(LedgerRecord entry) {
    return entry.boot().equals(stamp.boot());
  }

  public Instant windowStart() {
    return stamp.time().minus(policy.lossWindow());
  }
}
