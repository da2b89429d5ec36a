package gpukeeper.gpu;

import org.jspecify.annotations.Nullable;

/**
 * What a card says about itself while it answers. Any part may be unknown.
 *
 * @param minor the N of {@code /dev/nvidiaN}, which often differs from the index
 * @param moduleId the socket on an SXM board
 * @param rackPosition chassis, slot and tray of a rack-scale system
 */
public record GpuIdentity(
    @Nullable String uuid,
    @Nullable PciAddress address,
    @Nullable String name,
    @Nullable String serial,
    @Nullable String partNumber,
    @Nullable String vbios,
    @Nullable Integer minor,
    @Nullable Integer moduleId,
    @Nullable String rackPosition) {

  /** A card of which no more than this is known. */
  public static GpuIdentity bare(@Nullable String uuid, @Nullable PciAddress address) {
    return new GpuIdentity(uuid, address, null, null, null, null, null, null, null);
  }

  public GpuIdentity withoutUuid() {
    return new GpuIdentity(
        null, address, name, serial, partNumber, vbios, minor, moduleId, rackPosition);
  }

  public GpuIdentity withoutMinor() {
    return new GpuIdentity(
        uuid, address, name, serial, partNumber, vbios, null, moduleId, rackPosition);
  }

  /** This identity, with its gaps filled from an earlier one of the same card. */
  public GpuIdentity orElse(GpuIdentity earlier) {
    return new GpuIdentity(
        either(uuid, earlier.uuid),
        either(address, earlier.address),
        either(name, earlier.name),
        either(serial, earlier.serial),
        either(partNumber, earlier.partNumber),
        either(vbios, earlier.vbios),
        either(minor, earlier.minor),
        either(moduleId, earlier.moduleId),
        either(rackPosition, earlier.rackPosition));
  }

  private static <T> @Nullable T either(@Nullable T first, @Nullable T second) {
    return first != null ? first : second;
  }
}
