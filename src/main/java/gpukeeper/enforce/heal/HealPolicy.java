package gpukeeper.enforce.heal;

import gpukeeper.enforce.Cause;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.health.Remedy;
import gpukeeper.health.detect.Rule;
import gpukeeper.health.detect.Rules;
import gpukeeper.host.Mounts;
import java.nio.file.Path;
import java.util.List;

/**
 * What the site allows.
 *
 * @param powerCycle the site's command; empty if it has none
 * @param budgetLasts whether the record of reboots outlasts one, without which they never end
 */
public record HealPolicy(
    boolean enabled, int perDay, List<String> powerCycle, Rules rules, boolean budgetLasts) {
  public HealPolicy(boolean enabled, int perDay, List<String> powerCycle, Rules rules) {
    this(enabled, perDay, powerCycle, rules, true);
  }

  /** For a {@link HealRecord} in this folder. */
  public HealPolicy keptIn(Path folder) {
    return enabled
        ? new HealPolicy(true, perDay, powerCycle, rules, Mounts.memoryUnder(folder).isEmpty())
        : this;
  }

  /** By the rule's own remedy: a finding's grows with each loss, and the loss limit judges that. */
  boolean mayMend(GpuVerdict gpu) {
    List<Rule> failures =
        gpu.causes().stream().filter(Cause::isFailure).map(Cause::code).map(rules::get).toList();
    return gpu.causes().stream().noneMatch(Cause::isLastingFence)
        && failures.stream().noneMatch(rule -> rule.remedy() == Remedy.REPLACE)
        && failures.stream()
            .anyMatch(rule -> rule.kind() == Rule.Kind.LOSS || rule.remedy() == Remedy.REBOOT);
  }
}
