package gpukeeper.enforce;

import gpukeeper.gpu.GpuRef;
import gpukeeper.health.Health;
import java.util.List;

/**
 * How it stands with one GPU. Ids hold only letters, digits and {@code -:./}.
 *
 * @param causes the gravest first
 */
public record GpuVerdict(
    GpuRef ref, Health health, boolean fenced, boolean quarantined, List<Cause> causes) {
  public String id() {
    return ref.id();
  }

  /** Whether it is known to be fit for work. Only then may a fence be lifted. */
  public boolean cleared() {
    return !fenced && health.works();
  }

  /** Unlike a sound card that is fenced with its peer or by an operator, it ruins its jobs. */
  public boolean failed() {
    return health == Health.FAILED;
  }

  /** As a pass treats it while the brake withholds its fence. */
  GpuVerdict leftAtWork() {
    List<Cause> harmless = causes.stream().filter(it -> !it.isFailure() && !it.isFence()).toList();
    return new GpuVerdict(ref, failed() ? Health.DEGRADED : health, false, false, harmless);
  }

  public boolean has(String code) {
    return causes.stream().anyMatch(cause -> cause.code().equals(code));
  }

  public String title() {
    return ref.title();
  }

  /** Names a fenced GPU, and its gravest reason for being so. */
  public String whyFenced() {
    return causes.stream()
        .filter(cause -> cause.isFailure() || cause.isFence())
        .findFirst()
        .map(cause -> title() + ": " + cause.meaning())
        .orElse(title() + " is fenced");
  }
}
