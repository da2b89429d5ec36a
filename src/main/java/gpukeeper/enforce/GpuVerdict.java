package gpukeeper.enforce;

import gpukeeper.gpu.PciAddress;
import gpukeeper.health.Card;
import gpukeeper.health.Health;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How it stands with one GPU. Ids hold only letters, digits and {@code -:./}.
 *
 * @param id the UUID, or what stands in for one that was never known
 * @param index null if the driver does not list the card
 * @param minor the N of {@code /dev/nvidiaN} when the card last answered
 * @param causes the gravest first
 * @param migUuids empty also when the card does not answer
 */
public record GpuVerdict(
    String id,
    @Nullable String uuid,
    @Nullable Integer index,
    @Nullable PciAddress address,
    @Nullable Integer minor,
    Health health,
    boolean fenced,
    boolean quarantined,
    List<Cause> causes,
    List<String> migUuids) {

  /** Whether it is known to be fit for work. Only then may a fence be lifted. */
  public boolean cleared() {
    return !fenced && health.works();
  }

  public String title() {
    return Card.title(id, index);
  }
}
