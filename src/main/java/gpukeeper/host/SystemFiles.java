package gpukeeper.host;

import gpukeeper.gpu.BusDevice;
import gpukeeper.gpu.InfinibandPort;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Placement;
import gpukeeper.util.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The host's {@code /proc} and {@code /sys}. It reads only what the kernel has cached, never a file
 * that enters the NVIDIA driver or touches a device, so a lost card cannot hang it.
 */
public final class SystemFiles {
  private static final String NVIDIA = "0x10de";

  private final Path root;
  private final Path proc;
  private final Path sys;
  private final Path devices;

  public SystemFiles(Path sysRoot) {
    root = sysRoot;
    proc = sysRoot.resolve("proc");
    sys = sysRoot.resolve("sys");
    devices = sys.resolve("bus/pci/devices");
  }

  public Optional<String> bootId() {
    return SmallFiles.line(proc.resolve("sys/kernel/random/boot_id"));
  }

  public HostMark hostMark() {
    return HostMark.read(root);
  }

  public Optional<Duration> uptime() {
    return SmallFiles.value(proc.resolve("uptime"), "(\\d{1,9})(?:[. ].*)?")
        .map(seconds -> Duration.ofSeconds(Long.parseLong(seconds)));
  }

  /** Unlike the rest, this asks the adapters and can block. */
  public List<InfinibandPort> infinibandPorts() {
    return Infiniband.ports(sys);
  }

  /** The task name, which the process chose, as one printable line. */
  public Optional<String> processName(long pid) {
    return SmallFiles.line(proc.resolve(pid + "/comm"));
  }

  /** NVIDIA's display and 3D controllers in address order, without SR-IOV virtual functions. */
  public List<BusDevice> gpusOnBus() {
    List<BusDevice> gpus = new ArrayList<>();
    for (Path device : SmallFiles.children(devices)) {
      Optional<PciAddress> address = PciAddress.parse(SmallFiles.name(device));
      if (address.isPresent() && isGpu(device)) {
        String driver = SmallFiles.linkName(device.resolve("driver"));
        gpus.add(new BusDevice(address.get(), driver, slotLanes(device)));
      }
    }
    return gpus.stream().sorted(Comparator.comparing(BusDevice::address)).toList();
  }

  private static boolean isGpu(Path device) {
    return SmallFiles.line(device.resolve("vendor")).filter(NVIDIA::equalsIgnoreCase).isPresent()
        && SmallFiles.value(device.resolve("class"), "(0x030[02]).*").isPresent()
        && !Files.exists(device.resolve("physfn"), LinkOption.NOFOLLOW_LINKS);
  }

  /** This reads the port above the card, and not the card. */
  private static @Nullable Integer slotLanes(Path device) {
    return SmallFiles.value(device.resolve("../max_link_width"), "([1-9]\\d?)")
        .map(Integer::valueOf)
        .orElse(null);
  }

  /** Where a card sits. {@code rememberedPath} serves when the card is gone from sysfs. */
  public Placement placement(PciAddress card, List<PciAddress> rememberedPath) {
    List<List<PciAddress>> others =
        gpusOnBus().stream()
            .map(BusDevice::address)
            .filter(address -> !address.equals(card))
            .map(this::path)
            .toList();
    List<PciAddress> path = path(card);
    boolean renumbered = false;
    if (path.isEmpty() && rememberedPath.contains(card)) {
      path = rememberedPath.subList(0, rememberedPath.indexOf(card) + 1);
      renumbered = leadsToAnother(path, others);
    }
    List<PciAddress> known = path.isEmpty() ? List.of(card) : path;
    Slots.Found slot = renumbered ? Slots.Found.NOTHING : new Slots(sys, others).find(known);
    return new Placement(
        slot.name(),
        slot.source(),
        path,
        renumbered ? null : numaNode(known),
        slot.attentionSlot());
  }

  /** A boot without the card can hand its bus numbers, and so its labels, to a neighbour. */
  private static boolean leadsToAnother(List<PciAddress> path, List<List<PciAddress>> others) {
    if (path.size() < 2) {
      return false;
    }
    PciAddress card = path.get(path.size() - 1);
    PciAddress port = path.get(path.size() - 2);
    for (List<PciAddress> other : others) {
      if (!other.isEmpty()) {
        PciAddress gpu = other.get(other.size() - 1);
        if (path.contains(gpu) || (other.contains(port) && gpu.bus() != card.bus())) {
          return true;
        }
      }
    }
    return false;
  }

  private List<PciAddress> path(PciAddress card) {
    List<PciAddress> path = new ArrayList<>();
    try {
      Path device = devices.resolve(card.toString()).toRealPath();
      for (Path part : sys.toRealPath().relativize(device)) {
        PciAddress.parse(part.toString())
            .filter(address -> address.toString().equals(part.toString()))
            .ifPresent(path::add);
      }
    } catch (IOException gone) {
      return List.of();
    }
    return path;
  }

  /** A bridge is on its card's node, and is still there when the card has gone. */
  private @Nullable Integer numaNode(List<PciAddress> path) {
    for (int level = path.size() - 1; level >= 0; level--) {
      Optional<String> node = SmallFiles.line(devices.resolve(path.get(level) + "/numa_node"));
      if (node.isPresent()) {
        return node.filter(text -> text.matches("\\d{1,9}")).map(Integer::valueOf).orElse(null);
      }
    }
    return null;
  }

  /** Switches the light of a slot that {@link Placement#attentionSlot} named. */
  public void setAttention(String attentionSlot, boolean on) throws IOException {
    Path slots = sys.resolve("bus/pci/slots");
    // The name may come from a stored file, so it is looked up and never made into a path.
    for (Path slot : SmallFiles.children(slots)) {
      Path light = slot.resolve("attention");
      if (SmallFiles.name(slot).equals(attentionSlot) && Files.isRegularFile(light)) {
        write(light, on ? "1" : "0");
        return;
      }
    }
    throw new IOException(
        "No slot named '%s' under %s has an attention light. Only hot-plug slots have one."
            .formatted(Text.oneLine(attentionSlot, 64), slots));
  }

  private static void write(Path light, String state) throws IOException {
    try {
      Files.writeString(light, state, StandardOpenOption.TRUNCATE_EXISTING);
    } catch (IOException e) {
      throw new IOException(
          "Cannot switch the attention light (" + e + "). It needs root and a writable /sys.", e);
    }
  }
}
