package gpukeeper.health.detect;

import gpukeeper.gpu.Reading;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Remedy;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Spells a {@link Rule} as one row. */
final class RuleBuilder {
  private final Rule row;
  private String advice = "";
  private List<Reading> alarms = List.of();
  private List<Reading> watched = List.of();
  private List<Reading> context = List.of();
  private Duration mustLast = Duration.ZERO;

  private RuleBuilder(String code, Rule.Kind kind, Health health, Remedy remedy, String meaning) {
    row = new Rule(code, kind, health, remedy, meaning, "", null);
  }

  static Rule event(String code, Health health, Remedy remedy, String meaning) {
    return new Rule(code, Rule.Kind.EVENT, health, remedy, meaning, "", null);
  }

  static Rule loss(String code, String meaning) {
    String advice = "If it recurs, check the card's seating, riser, power cables and cooling";
    return new Rule(code, Rule.Kind.LOSS, Health.FAILED, Remedy.REBOOT, meaning, advice, null);
  }

  static RuleBuilder condition(String code, Health health, Remedy remedy, String meaning) {
    return new RuleBuilder(code, Rule.Kind.CONDITION, health, remedy, meaning);
  }

  static RuleBuilder defect(String code, Health health, Remedy remedy, String meaning) {
    return new RuleBuilder(code, Rule.Kind.DEFECT, health, remedy, meaning);
  }

  /** One that only degrades, and has no remedy besides its advice. */
  static RuleBuilder mildDefect(String code, String meaning) {
    return defect(code, Health.DEGRADED, Remedy.NOTHING, meaning);
  }

  RuleBuilder advice(String words) {
    advice = words;
    return this;
  }

  RuleBuilder alarms(Reading... readings) {
    alarms = List.of(readings);
    return this;
  }

  RuleBuilder watches(Reading... readings) {
    watched = List.of(readings);
    return this;
  }

  RuleBuilder reads(Reading... readings) {
    context = List.of(readings);
    return this;
  }

  RuleBuilder lasting(Duration time) {
    mustLast = time;
    return this;
  }

  Rule ofCard(Function<CardContext, CheckResult> function) {
    return build(function, node -> List.of(), null);
  }

  /** A flag of the card, which calls for a round as soon as it is set. */
  Rule ofAlarm(Reading flag, String evidence) {
    return alarms(flag).ofCard(gpu -> gpu.isSet(flag, evidence));
  }

  Rule ofNode(Function<NodeContext, CheckResult> function) {
    return ofParts(node -> List.of(LedgerRecord.WHOLE), (node, whole) -> function.apply(node));
  }

  /** {@code function} is also asked about a part that has an open fault and is not listed. */
  Rule ofParts(
      Function<NodeContext, Collection<String>> parts,
      BiFunction<NodeContext, String, CheckResult> function) {
    return build(null, parts, function);
  }

  private Rule build(
      @Nullable Function<CardContext, CheckResult> ofCard,
      Function<NodeContext, Collection<String>> parts,
      @Nullable BiFunction<NodeContext, String, CheckResult> ofPart) {
    var how = new Rule.Condition(alarms, watched, context, mustLast, ofCard, parts, ofPart);
    return new Rule(row.code(), row.kind(), row.health(), row.remedy(), row.meaning(), advice, how);
  }
}
