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

/** The records of one round of judging. Each takes effect in the memory as it is made. */
public final class LedgerTransaction {
  public final Policy policy;
  public final LedgerState memory;
  public final Stamp stamp;
  final long nanos;
  private final Set<String> answeredSinceLoss;
  private final List<LedgerRecord> made = new ArrayList<>();

  public LedgerTransaction(
      Policy policy, LedgerState memory, Stamp stamp, long nanos, Set<String> answeredSinceLoss) {
    this.policy = policy;
    this.memory = memory;
    this.stamp = stamp;
    this.nanos = nanos;
    this.answeredSinceLoss = answeredSinceLoss;
  }

  List<LedgerRecord> made() {
    return made;
  }

  void file(LedgerRecord entry) {
    memory.apply(entry);
    made.add(entry);
  }

  void file(LedgerRecord.Type type, Card card, @Nullable String code, String text) {
    file(LedgerRecord.about(stamp, type, card.id(), card.facts(), code, text, null));
  }

  Optional<Filed> open(Card card, Rule rule, String part) {
    return memory
        .of(card.id())
        .openFault(rule.code(), part, policy.rules().countingIn(stamp.boot()));
  }

  Optional<LedgerRecord> open(Card card, Rule rule) {
    return open(card, rule, LedgerRecord.WHOLE).map(Filed::entry);
  }

  /** In any part. */
  public boolean has(Card card, Rule rule) {
    return openFaults(card).stream().anyMatch(fault -> rule.code().equals(fault.code()));
  }

  Baseline baseline(Card card) {
    return memory.of(card.id()).baseline(card.address());
  }

  public List<LedgerRecord> openFaults(Card card) {
    return memory.of(card.id()).openFaults(policy.rules().countingIn(stamp.boot())).stream()
        .map(Filed::entry)
        .toList();
  }

  public Rule ruleOf(LedgerRecord fault) {
    return policy.rules().get(String.valueOf(fault.code()));
  }

  boolean isLost(Card card) {
    return openFaults(card).stream().anyMatch(fault -> ruleOf(fault).kind() == Rule.Kind.LOSS);
  }

  /** Whether our own drain hides it. While its quarantine lasts, each boot renews that. */
  public boolean isDrained(Card card) {
    GpuHistory history = memory.of(card.id());
    return card.observation() == null
        && history
            .drain()
            .filter(drain -> drain.boot().equals(stamp.boot()) || history.quarantine().isPresent())
            .isPresent();
  }

  public boolean hasFailed(Card card) {
    return openFaults(card).stream().anyMatch(fault -> ruleOf(fault).health() == Health.FAILED);
  }

  /** Whether the kernel has said in this boot that the driver leaves this card alone. */
  public boolean isUnsupported(Card card) {
    return card.observation() == null
        && Stream.of(DriverRules.UNSUPPORTED, DriverRules.SUPPORT_DROPPED)
            .flatMap(
                rule -> memory.of(card.id()).lastFault(rule.code(), LedgerRecord.WHOLE).stream())
            .anyMatch(fault -> fault.boot().equals(stamp.boot()));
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
    GpuHistory history = memory.of(card.id());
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
    boolean inThisBoot =
        history.lastLoss().filter(loss -> loss.boot().equals(stamp.boot())).isPresent();
    return !inThisBoot || (!isLost(card) && answeredSinceLoss.contains(card.id()));
  }

  void clear(Card card, Rule rule, String why) {
    open(card, rule).ifPresent(fault -> clear(card, fault, why));
  }

  void clear(Card card, LedgerRecord fault, String why) {
    file(
        LedgerRecord.fault(
            stamp, card, String.valueOf(fault.code()), fault.partOrWhole(), why, null, null));
  }

  public Instant windowStart() {
    return stamp.time().minus(policy.lossWindow());
  }
}
