package gpukeeper.host;

import gpukeeper.gpu.PciAddress;
import gpukeeper.util.Text;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Picks a card's slot from those that SMBIOS and sysfs declare. */
final class Slots {
  /** The answer, with the meanings of {@link gpukeeper.gpu.Placement}. */
  record Found(@Nullable String name, @Nullable String source, @Nullable String attentionSlot) {
    static final Found NOTHING = new Found(null, null, null);
  }

  /** A sysfs slot holds a whole device, so its address has no function. */
  private record SysfsSlot(String name, PciAddress device, boolean hasLight) {
    boolean holds(PciAddress address) {
      return device.equals(new PciAddress(address.domain(), address.bus(), address.device(), 0));
    }
  }

  private record Label(String name, String origin, PciAddress at, int gpus) {}

  private static final int NAME_LIMIT = 64;

  private final List<SmbiosSlot> printed = new ArrayList<>();
  private final List<SysfsSlot> numbered = new ArrayList<>();
  private final List<List<PciAddress>> otherGpus;

  /** Reads the slots under {@code sys}. {@code otherGpus} has the path of every other GPU. */
  Slots(Path sys, List<List<PciAddress>> otherGpus) {
    this.otherGpus = otherGpus;
    for (Path entry : SmallFiles.children(sys.resolve("firmware/dmi/entries"))) {
      if (SmallFiles.name(entry).startsWith("9-")) {
        SmbiosSlot.parse(SmallFiles.bytes(entry.resolve("raw"))).ifPresent(printed::add);
      }
    }
    for (Path slot : SmallFiles.children(sys.resolve("bus/pci/slots"))) {
      boolean hasLight = Files.isRegularFile(slot.resolve("attention"));
      SmallFiles.line(slot.resolve("address"))
          .flatMap(PciAddress::parse)
          .ifPresent(at -> numbered.add(new SysfsSlot(SmallFiles.name(slot), at, hasLight)));
    }
  }

  /** The slot nearest to the card that ends {@code path}. */
  Found find(List<PciAddress> path) {
    PciAddress card = path.get(path.size() - 1);
    for (int level = path.size() - 1; level >= 0; level--) {
      PciAddress at = path.get(level);
      Optional<SysfsSlot> sysfs = numbered.stream().filter(slot -> slot.holds(at)).findFirst();
      Optional<Label> label = printedAt(at, false);
      if (label.isEmpty() && sysfs.isPresent()) {
        SysfsSlot slot = sysfs.get();
        String name = Text.oneLine(slot.name(), NAME_LIMIT);
        Label number = new Label(name, "sysfs slot", at, gpusBelow(slot::holds));
        // Sysfs names a slot by the device in it, and SMBIOS often by the port that feeds it.
        Optional<Label> port =
            level == 0 ? Optional.empty() : printedAt(path.get(level - 1), false);
        label = Optional.of(port.filter(same -> same.gpus() <= number.gpus()).orElse(number));
      }
      if (label.isPresent()) {
        String light = sysfs.filter(SysfsSlot::hasLight).map(SysfsSlot::name).orElse(null);
        return new Found(label.get().name(), source(label.get(), card), light);
      }
    }
    // Some firmware calls every slot empty. Other firmware leaves stale addresses in empty ones.
    for (int level = path.size() - 1; level >= 0; level--) {
      Optional<Label> label = printedAt(path.get(level), true);
      if (label.isPresent()) {
        String doubt = "; the firmware lists this slot as empty, so it may be wrong";
        return new Found(label.get().name(), source(label.get(), card) + doubt, null);
      }
    }
    return Found.NOTHING;
  }

  /** Nothing when two slots claim the address, since one of them is another card's. */
  private Optional<Label> printedAt(PciAddress at, boolean empty) {
    List<SmbiosSlot> claims =
        printed.stream().filter(slot -> slot.addresses().contains(at)).toList();
    List<String> names =
        claims.stream()
            .filter(slot -> empty || !slot.empty())
            .map(SmbiosSlot::name)
            .distinct()
            .toList();
    if (names.size() != 1) {
      return Optional.empty();
    }
    String name = names.get(0);
    List<PciAddress> addresses =
        printed.stream()
            .filter(slot -> slot.name().equals(name))
            .flatMap(slot -> slot.addresses().stream())
            .toList();
    return Optional.of(new Label(name, "SMBIOS", at, gpusBelow(addresses::contains)));
  }

  private int gpusBelow(Predicate<PciAddress> inSlot) {
    return 1 + (int) otherGpus.stream().filter(path -> path.stream().anyMatch(inSlot)).count();
  }

  private static String source(Label label, PciAddress card) {
    return label.origin()
        + (label.at().equals(card) ? "" : ", by the bridge " + label.at())
        + (label.gpus() == 1 ? "" : ", shared by " + label.gpus() + " GPUs");
  }
}
