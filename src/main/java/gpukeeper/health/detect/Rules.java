package gpukeeper.health.detect;

import static gpukeeper.health.Health.DEGRADED;
import static gpukeeper.health.Remedy.NOTHING;
import static gpukeeper.health.detect.RuleBuilder.event;

import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Remedy;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The one table that says what each fault means. A site can override any row. */
public final class Rules {
  /** Conditions are weighed in this order, so a row may go by the faults of those before it. */
  public static final Rules DEFAULTS =
      new Rules(
          Stream.of(
                  DriverRules.ALL,
                  DriverDownRules.ALL,
                  MemoryRules.ALL,
                  ClockRules.ALL,
                  PcieRules.ALL,
                  NvLinkRules.ALL,
                  FabricRules.ALL,
                  TestRules.ALL,
                  NodeRules.ALL,
                  InfinibandRules.ALL,
                  XidRules.ALL)
              .flatMap(List::stream)
              .toList());

  private static final Pattern ANY_XID = Pattern.compile("xid-[1-9][0-9]{0,2}");

  private final Map<String, Rule> byCode = new LinkedHashMap<>();

  private Rules(Collection<Rule> rows) {
    for (Rule row : rows) {
      if (byCode.put(row.code(), row) != null) {
        throw new IllegalArgumentException("Two rules have the code " + row.code());
      }
    }
  }

  public Collection<Rule> all() {
    return Collections.unmodifiableCollection(byCode.values());
  }

  /** The row that an override of this code starts from. Any Xid can be given a row. */
  public Optional<Rule> overridable(String code) {
    if (byCode.containsKey(code) || !ANY_XID.matcher(code).matches()) {
      return Optional.ofNullable(byCode.get(code));
    }
    Rule other = of(XidRules.OTHER);
    return Optional.of(event(code, other.health(), other.remedy(), "Xid " + code.substring(4)));
  }

  public Rules with(Rule row, Health health, Remedy remedy) {
    Rules changed = new Rules(all());
    changed.byCode.put(
        row.code(),
        new Rule(
            row.code(), row.kind(), health, remedy, row.meaning(), row.advice(), row.condition()));
    return changed;
  }

  /** The row as the site has it. */
  public Rule of(Rule row) {
    return get(row.code());
  }

  /** For a code from a record. It has no row if that was an override's, or a later release's. */
  public Rule get(String code) {
    Rule row = byCode.get(code);
    if (row != null) {
      return row;
    }
    return ANY_XID.matcher(code).matches()
        ? of(XidRules.OTHER)
        : event(code, DEGRADED, NOTHING, "A fault that this release has no rule for");
  }

  /** {@code text} is the Xid's own, and empty if it came from NVML. */
  Rule forXid(int xid, String text) {
    return XidRules.byText(xid, text)
        .map(this::of)
        .orElseGet(() -> byCode.getOrDefault("xid-" + xid, of(XidRules.OTHER)));
  }

  /** The faults that are not switched off, and that no reboot before this boot has ended. */
  public Predicate<LedgerRecord> countingIn(String boot) {
    return fault -> {
      Rule rule = get(String.valueOf(fault.code()));
      return rule.health() != Health.HEALTHY
          && (fault.boot().equals(boot) || fault.isDefect() || rule.outlastsReboot());
    };
  }
}
