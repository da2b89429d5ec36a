package gpukeeper.gpu;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Every name that a card goes by.
 *
 * @param id its UUID, or what stands in for one that was never known
 * @param index null if the driver does not list the card
 * @param minor the N of {@code /dev/nvidiaN} when the card last answered
 * @param migUuids empty also when the card does not answer
 */
public record GpuRef(
    String id,
    @Nullable Integer index,
    @Nullable PciAddress address,
    @Nullable Integer minor,
    List<String> migUuids) {

  /** Null if the card never told it. */
  public @Nullable String uuid() {
    return id.startsWith("GPU-") ? id : null;
  }

  /** Whether the driver lists it, even if as lost. */
  public boolean isListed() {
    return index != null;
  }

  /** How a message names it. */
  public String title() {
    return title(id, index);
  }

  public static String title(String id, @Nullable Integer index) {
    return index == null ? shortId(id) : "GPU " + index + " (" + shortId(id) + ")";
  }

  /** {@code GPU-} and eight digits, as HTCondor spells a UUID. Other ids stay whole. */
  public static String shortId(String id) {
    return id.startsWith("GPU-") && id.length() > 12 ? id.substring(0, 12) : id;
  }
}
