package gpukeeper.gpu;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where a card sits in the chassis.
 *
 * @param slot the slot's label, if the firmware gives one
 * @param slotSource where the label came from, and any reason to doubt it
 * @param path from the root port down to the card; empty if unknown
 * @param attentionSlot the name under {@code /sys/bus/pci/slots} that has an attention light
 */
public record Placement(
    @Nullable String slot,
    @Nullable String slotSource,
    List<PciAddress> path,
    @Nullable Integer numaNode,
    @Nullable String attentionSlot) {
  public Placement {
    path = List.copyOf(path);
  }

  /** This placement, with its gaps filled from an earlier one of the same address. */
  public Placement orElse(Placement earlier) {
    Placement named = slot != null ? this : earlier;
    return new Placement(
        named.slot,
        named.slotSource,
        path.isEmpty() ? earlier.path : path,
        numaNode != null ? numaNode : earlier.numaNode,
        attentionSlot != null ? attentionSlot : earlier.attentionSlot);
  }
}
