package gpukeeper.source.nvml;

import gpukeeper.gpu.GpuIdentity;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What a card says about itself. */
final class IdentityReader {
  /** A UUID becomes a key in files, labels and ClassAds, so anything odd is no UUID. */
  private static final Pattern UUID = Pattern.compile("GPU-[0-9A-Za-z-]{1,64}");

  private static final Pattern SOCKETED =
      Pattern.compile("SXM|HBM|\\bH200$|\\bH20$|\\bG?B[123]00\\b");

  private IdentityReader() {}

  static GpuIdentity read(Query gpu) {
    String uuid = gpu.text(Call.UUID, Constants.UUID_SIZE);
    String name = gpu.text(Call.NAME, Constants.NAME_SIZE);
    String serial = gpu.text(Call.SERIAL, Constants.SERIAL_SIZE);
    boolean hasAddress = gpu.ask(Call.PCI_INFO, gpu.scratch.blank(Layout.PCI_SIZE)).ok();
    return new GpuIdentity(
        uuid != null && UUID.matcher(uuid).matches() ? uuid : null,
        hasAddress ? gpu.address() : null,
        name,
        "0".equals(serial) ? null : serial,
        gpu.text(Call.PART_NUMBER, Constants.PART_NUMBER_SIZE),
        gpu.text(Call.VBIOS, Constants.VBIOS_SIZE),
        small(gpu.u32(Call.MINOR)),
        moduleId(gpu, name),
        rackPosition(gpu));
  }

  /** Plug-in cards give 0 or 1, which names no socket. */
  private static @Nullable Integer moduleId(Query gpu, @Nullable String name) {
    double id = gpu.u32(Call.MODULE_ID);
    return id > 1 || (name != null && SOCKETED.matcher(name).find()) ? small(id) : null;
  }

  private static @Nullable String rackPosition(Query gpu) {
    Scratch out = gpu.scratch;
    if (!gpu.ask(Call.PLATFORM_INFO, out.versioned(Layout.PLATFORM_SIZE, Layout.PLATFORM_VERSION))
        .ok()) {
      return null;
    }
    String chassis =
        out.text(Layout.PLATFORM_CHASSIS, Layout.PLATFORM_SLOT - Layout.PLATFORM_CHASSIS);
    return chassis == null
        ? null
        : "chassis "
            + chassis
            + ", slot "
            + out.unsignedByte(Layout.PLATFORM_SLOT)
            + ", tray "
            + out.unsignedByte(Layout.PLATFORM_TRAY);
  }

  private static @Nullable Integer small(double number) {
    return number < 4096 ? Integer.valueOf((int) number) : null;
  }
}
