package gpukeeper.health.inventory;

import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.KernelEvent;
import gpukeeper.gpu.PciAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The UUID and serial that the kernel logs before a card's first Xid. For a card that was lost
 * before the daemon ever read it, they are all that tells which card it is.
 */
public final class KernelIdentities {
  private static final int MOST_ADDRESSES = 1024;

  private final Map<PciAddress, GpuIdentity> told = new HashMap<>();

  /** The line with the serial may name no address, and then follows the one with the UUID. */
  private @Nullable PciAddress lastNamed;

  /** The address about which the record tells something new, if it does. */
  public Optional<PciAddress> hear(KernelEvent event) {
    boolean uuid = event.kind() == KernelEvent.Kind.IDENTITY;
    if (!uuid && event.kind() != KernelEvent.Kind.SERIAL) {
      return Optional.empty();
    }
    PciAddress address = uuid || event.address() != null ? event.address() : lastNamed;
    lastNamed = uuid ? address : null;
    if (address == null || told.size() >= MOST_ADDRESSES) {
      return Optional.empty();
    }
    GpuIdentity news =
        uuid
            ? GpuIdentity.bare(event.detail(), address)
            : new GpuIdentity(null, address, null, event.detail(), null, null, null, null, null);
    GpuIdentity all = news.orElse(at(address));
    return all.equals(told.put(address, all)) ? Optional.empty() : Optional.of(address);
  }

  public GpuIdentity at(PciAddress address) {
    return told.getOrDefault(address, GpuIdentity.bare(null, address));
  }
}
