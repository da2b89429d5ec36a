package gpukeeper.health.inventory;

import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Placement;
import gpukeeper.health.CardFacts;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * All that helps an operator find a card. The names of the components are part of the API.
 *
 * @param label the site's own name for the place
 * @param slot the firmware's name for it
 * @param attentionLight the hot-plug slot whose light can be switched on
 */
public record Location(
    @Nullable String label,
    @Nullable String slot,
    @Nullable String slotSource,
    @Nullable Integer moduleId,
    @Nullable String rackPosition,
    @Nullable String serial,
    @Nullable String partNumber,
    List<PciAddress> pciPath,
    @Nullable Integer numaNode,
    @Nullable String deviceFile,
    List<String> nvlinkPeers,
    boolean nvswitch,
    @Nullable String attentionLight) {

  /** A site's label may be for the card's address or for that of a port above it. */
  public static Location of(CardFacts facts, Map<PciAddress, String> labels) {
    GpuIdentity identity = facts.identity();
    Placement placement = facts.placement();
    String label = null;
    for (PciAddress port : placement.path()) {
      label = labels.getOrDefault(port, label);
    }
    return new Location(
        identity.address() == null ? label : labels.getOrDefault(identity.address(), label),
        placement.slot(),
        placement.slotSource(),
        socket(facts),
        identity.rackPosition(),
        identity.serial(),
        identity.partNumber(),
        placement.path(),
        placement.numaNode(),
        identity.minor() == null ? null : "/dev/nvidia" + identity.minor(),
        facts.peers(),
        facts.switched(),
        placement.attentionSlot());
  }

  /** Cards in ordinary slots give a module id too, of 0 or 1, which would mislead. */
  private static @Nullable Integer socket(CardFacts facts) {
    Integer id = facts.identity().moduleId();
    String name = String.valueOf(facts.identity().name());
    boolean onBoard =
        facts.switched()
            || facts.peers().size() > 1
            || name.contains("SXM")
            || name.contains("HBM");
    return onBoard || (id != null && id > 1) ? id : null;
  }

  /** The best short name for the place, if there is any. */
  public @Nullable String place() {
    if (label != null) {
      return label;
    }
    return slot == null && moduleId != null ? "module " + moduleId : slot;
  }
}
