package gpukeeper.enforce.heal;

import gpukeeper.enforce.Cause;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.health.Remedy;
import gpukeeper.health.detect.Rule;
import gpukeeper.health.detect.Rules;
import java.util.List;

/**
 * What the site allows.
 *
 * @param powerCycle the site's command; empty if it has none
 */
public record HealPolicy(boolean enabled, int perDay, List<String> powerCycle, Rules rules) {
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
