package gpukeeper.enforce.heal;

import gpukeeper.enforce.Cause;
import gpukeeper.health.Remedy;
import gpukeeper.health.detect.Rule;
import gpukeeper.health.detect.Rules;
import gpukeeper.host.Mounts;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;

/**
 * What the site allows.
 *
 * @param powerCycle the site's command; empty if it has none
 * @param budgetLasts whether the record of reboots outlasts one, without which they never end
 */
public record HealPolicy(
    boolean enabled, int perDay, List<String> powerCycle, Rules rules, boolean budgetLasts) {
  public static final HealPolicy OFF = new HealPolicy(false, 0, List.of(), Rules.DEFAULTS);

  public HealPolicy(boolean enabled, int perDay, List<String> powerCycle, Rules rules) {
    this(enabled, perDay, powerCycle, rules, true);
  }

  /** For a {@link HealRecord} in this folder. */
  public HealPolicy keptIn(Path folder) {
    return enabled
        ? new HealPolicy(true, perDay, powerCycle, rules, Mounts.memoryUnder(folder).isEmpty())
        : this;
  }

  /** Where the ladder starts for a card's or the node's causes: at a reset, a reboot, or not. */
  Remedy firstStep(List<Cause> causes) {
    Remedy step =
        causes.stream()
            .filter(Cause::isFailure)
            .map(this::firstStep)
            .max(Comparator.naturalOrder())
            .orElse(Remedy.NOTHING);
    return step == Remedy.REPLACE || causes.stream().anyMatch(Cause::isLastingFence)
        ? Remedy.NOTHING
        : step;
  }

  private Remedy firstStep(Cause failure) {
    Rule rule = rules.get(failure.code());
    if (rule.kind() == Rule.Kind.LOSS && rule.remedy() != Remedy.REPLACE) {
      // The finding's remedy grows with each loss, and the loss limit judges that.
      return Remedy.REBOOT;
    }
    return switch (rule.remedy()) {
      // The finding asks for more once the fault has come back after a reset.
      case RESET -> failure.remedy() == Remedy.POWER_CYCLE ? Remedy.REBOOT : failure.remedy();
      // Someone must reseat something first.
      case POWER_CYCLE -> Remedy.NOTHING;
      default -> rule.remedy();
    };
  }
}
