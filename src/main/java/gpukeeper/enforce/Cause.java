package gpukeeper.enforce;

import gpukeeper.health.Health;
import gpukeeper.health.Remedy;
import gpukeeper.health.verdict.Fence;
import java.util.Set;

/**
 * One finding behind a verdict.
 *
 * @param code holds only letters, digits and {@code -_.}
 * @param meaning one short line of free text
 */
public record Cause(String code, Health health, Remedy remedy, String meaning) {
  public boolean isFailure() {
    return health == Health.FAILED;
  }

  /** Whether it keeps a GPU from work without being a fault. */
  public boolean isFence() {
    return isLastingFence()
        || Set.of(Fence.WITH_PEER, Fence.AWAITING_TEST, Fence.HELD).contains(code);
  }

  /** A fence that only an operator's release ends, so that no reboot would help. */
  public boolean isLastingFence() {
    return code.equals("quarantined") || code.equals("repeat-offender");
  }
}
