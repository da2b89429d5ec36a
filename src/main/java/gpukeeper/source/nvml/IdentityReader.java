package gpukeeper.source.nvml;

import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.PciAddress;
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
    String uuid = gpu.text(Call.UUID, Constants.DEVICE_UUID_V2_BUFFER_SIZE);
    String name = gpu.text(Call.NAME, Constants.DEVICE_NAME_V2_BUFFER_SIZE);
    String serial = gpu.text(Call.SERIAL, Constants.DEVICE_SERIAL_BUFFER_SIZE);
    PciAddress address = gpu.ownAddress();
    return new GpuIdentity(
        uuid != null && UUID.matcher(uuid).matches() ? uuid : null,
        address,
        name,
        "0".equals(serial) ? null : serial,
        gpu.text(Call.PART_NUMBER, Constants.DEVICE_PART_NUMBER_BUFFER_SIZE),
        gpu.text(Call.VBIOS, Constants.DEVICE_VBIOS_VERSION_BUFFER_SIZE),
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
    long struct = out.versioned(Layout.Platform.SIZE, Layout.Platform.VERSION);
    String chassis = gpu.ask(Call.PLATFORM_INFO, struct).ok() ? chassis(out) : null;
    int slot = out.unsignedByte(Layout.Platform.SLOT_NUMBER);
    int tray = out.unsignedByte(Layout.Platform.TRAY_INDEX);
    return chassis == null ? null : "chassis " + chassis + ", slot " + slot + ", tray " + tray;
  }

  static @Nullable String chassis(Scratch platform) {
    int at = Layout.Platform.CHASSIS;
    return platform.text(at, Layout.Platform.SLOT_NUMBER - at);
  }

  private static @Nullable Integer small(double number) {
    return number < 4096 ? Integer.valueOf((int) number) : null;
  }
}
