package gpukeeper.health;

import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.NvLink;
import gpukeeper.gpu.Observation;
import gpukeeper.gpu.Observation.Contact;
import gpukeeper.gpu.Parts;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Readings;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A GPU that the node has or should have.
 *
 * @param id its UUID; if that was never known, {@code PCI-} and its address, or else {@code index-}
 *     and its index
 * @param observation null if the driver does not list it
 */
public record Card(String id, CardFacts facts, @Nullable Observation observation) {
  /** Bears the faults that are no card's. */
  public static final Card NODE =
      new Card(LedgerRecord.NODE, CardFacts.of(GpuIdentity.bare(null, null)), null);

  public static Card unlisted(@Nullable String uuid, PciAddress address) {
    return new Card(
        uuid != null ? uuid : idAt(address), CardFacts.of(GpuIdentity.bare(uuid, address)), null);
  }

  public static String idAt(PciAddress address) {
    return "PCI-" + address;
  }

  public @Nullable Integer index() {
    return observation == null ? null : Integer.valueOf(observation.index());
  }

  public @Nullable PciAddress address() {
    return facts.identity().address();
  }

  public Readings readings() {
    return observation == null ? Readings.NONE : observation.readings();
  }

  public Parts parts() {
    return observation == null ? Parts.NONE : observation.parts();
  }

  public List<NvLink> links() {
    return parts().links();
  }

  public int linksUp() {
    return (int) links().stream().filter(NvLink::up).count();
  }

  /** Whether it has readings now, so that what they lack, it lacks. */
  public boolean isRead() {
    return isIn(Contact.ANSWERING) && readings() != Readings.NONE;
  }

  public boolean hasUuid() {
    return facts.identity().uuid() != null;
  }

  /** Otherwise its id was worked out from its address or index. */
  public boolean toldItsUuid() {
    GpuIdentity told = observation == null ? null : observation.identity();
    return told != null && told.uuid() != null;
  }

  public boolean isKnownByIndexAlone() {
    return observation != null && observation.identity() == null;
  }

  public boolean isIn(Contact contact) {
    return observation != null && observation.contact() == contact;
  }

  /** How a message names it. */
  public String title() {
    return GpuRef.title(id, index());
  }
}
