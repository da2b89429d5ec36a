package gpukeeper.health;

import gpukeeper.health.Dossier.Filed;
import gpukeeper.health.Entry.Severity;
import gpukeeper.health.Entry.Stamp;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The records of one round of judging. Each takes effect in the memory as it is made. */
final class Docket {
  final Policy policy;
  final Memory memory;
  final Stamp stamp;
  final long nanos;
  private final Set<String> answeredSinceLoss;
  private final List<Entry> made = new ArrayList<>();

  Docket(Policy policy, Memory memory, Stamp stamp, long nanos, Set<String> answeredSinceLoss) {
    this.policy = policy;
    this.memory = memory;
    this.stamp = stamp;
    this.nanos = nanos;
    this.answeredSinceLoss = answeredSinceLoss;
  }

  List<Entry> made() {
    return made;
  }

  void file(Entry entry) {
    memory.apply(entry);
    made.add(entry);
  }

  void file(Entry.Type type, Card card, @Nullable String code, String text) {
    file(Entry.about(stamp, type, card.id(), card.facts(), code, text, null));
  }

  Optional<Entry> open(Card card, String code) {
    return memory.of(card.id()).openFault(code, stamp.boot(), policy.rules()).map(Filed::entry);
  }

  List<Entry> openFaults(Card card) {
    return memory.of(card.id()).openFaults(stamp.boot(), policy.rules()).stream()
        .map(Filed::entry)
        .toList();
  }

  Rule ruleOf(Entry fault) {
    return policy.rules().get(String.valueOf(fault.code()));
  }

  boolean isLost(Card card) {
    return openFaults(card).stream().anyMatch(fault -> ruleOf(fault).kind() == Rule.Kind.LOSS);
  }

  /** Whether our own drain hides it. While its quarantine lasts, each boot renews that. */
  boolean isDrained(Card card) {
    Dossier dossier = memory.of(card.id());
    return card.observation() == null
        && dossier
            .drain()
            .filter(drain -> drain.boot().equals(stamp.boot()) || dossier.quarantine().isPresent())
            .isPresent();
  }

  boolean hasFailed(Card card) {
    return openFaults(card).stream().anyMatch(fault -> ruleOf(fault).health() == Health.FAILED);
  }

  /** Does nothing if the fault is open already or its rule calls it harmless. */
  void raise(Card card, String code, String evidence, @Nullable Long sequence) {
    Rule rule = policy.rules().get(code);
    if (rule.health() == Health.HEALTHY || open(card, code).isPresent()) {
      return;
    }
    Dossier dossier = memory.of(card.id());
    int returns =
        dossier
            .lastFault(code)
            .filter(last -> last.time().isAfter(windowStart()))
            .map(last -> last.returns() + 1)
            .orElse(0);
    int loss = 0;
    if (rule.kind() == Rule.Kind.LOSS && isNewLoss(card, dossier)) {
      loss = dossier.lifetimeLosses() + 1;
      answeredSinceLoss.remove(card.id());
    }
    file(
        Entry.fault(
            stamp, card, code, evidence, sequence, new Severity(rule.health(), returns, loss)));
  }

  /** One loss shows in several ways, and shows again if a card is released while still gone. */
  private boolean isNewLoss(Card card, Dossier dossier) {
    boolean inThisBoot =
        dossier.lastLoss().filter(loss -> loss.boot().equals(stamp.boot())).isPresent();
    return !inThisBoot || (!isLost(card) && answeredSinceLoss.contains(card.id()));
  }

  void clear(Card card, String code, String why) {
    if (open(card, code).isPresent()) {
      file(Entry.Type.CLEARED, card, code, why);
    }
  }

  Instant windowStart() {
    return stamp.time().minus(policy.lossWindow());
  }
}
