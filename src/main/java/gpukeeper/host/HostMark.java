package gpukeeper.host;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What tells one host from another. No part does alone: images clone the machine id, hosts are
 * renamed and repaired, and a container sees little. A list is empty where nothing could be read.
 * The names of the components are part of the stored format.
 *
 * @param productUuid the firmware's, which only root reads
 * @param adapters the network addresses that were given at the factory
 */
public record HostMark(
    List<String> machineId, List<String> name, List<String> productUuid, List<String> adapters) {
  public static final HostMark NONE = new HostMark(List.of(), List.of(), List.of(), List.of());

  public HostMark {
    Stream.of(machineId, name, productUuid, adapters)
        .forEach(part -> part.forEach(Objects::requireNonNull));
  }

  static HostMark read(Path root) {
    return new HostMark(
        SmallFiles.line(root.resolve("etc/machine-id")).stream().toList(),
        SmallFiles.line(root.resolve("proc/sys/kernel/hostname")).stream().toList(),
        SmallFiles.line(root.resolve("sys/class/dmi/id/product_uuid")).stream().toList(),
        SmallFiles.children(root.resolve("sys/class/net")).stream()
            .flatMap(adapter -> factoryAddress(adapter).stream())
            .toList());
  }

  /** A BMC's adapter is on USB, and has the same address on every board of a make. */
  private static Optional<String> factoryAddress(Path adapter) {
    try {
      boolean own =
          !adapter.resolve("device").toRealPath().toString().contains("/usb")
              && SmallFiles.line(adapter.resolve("addr_assign_type")).equals(Optional.of("0"));
      return own ? SmallFiles.line(adapter.resolve("address")) : Optional.empty();
    } catch (IOException virtual) {
      return Optional.empty();
    }
  }

  public boolean isOtherHardware(HostMark other) {
    return differ(productUuid, other.productUuid) || differ(adapters, other.adapters);
  }

  public boolean isSameHardware(HostMark other) {
    return !isOtherHardware(other)
        && !(Collections.disjoint(productUuid, other.productUuid)
            && Collections.disjoint(adapters, other.adapters));
  }

  public boolean hasOtherMachineId(HostMark other) {
    return differ(machineId, other.machineId);
  }

  public boolean hasOtherName(HostMark other) {
    return differ(name, other.name);
  }

  private static boolean differ(List<String> one, List<String> other) {
    return !one.isEmpty() && !other.isEmpty() && Collections.disjoint(one, other);
  }
}
