package gpukeeper.host;

import gpukeeper.gpu.InfinibandPort;
import gpukeeper.gpu.PciAddress;
import gpukeeper.util.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The InfiniBand and RoCE ports in sysfs. A read asks the adapter's firmware, and can block. */
final class Infiniband {
  private static final int MOST_PORTS = 64;

  /** As in {@code 4: ACTIVE}. */
  private static final String STATE = "\\d+: *(\\w[\\w <>]{0,40})";

  /** As in {@code 2.5 Gb/sec (1X SDR)}. */
  private static final String RATE = "(\\d{1,6}(?:\\.\\d)?) Gb/sec.*";

  private static final String COUNT = "(\\d{1,18})";
  private static final String WORD = "(\\w{1,40})";

  private Infiniband() {}

  /** Without virtual functions and subfunctions, which come and go with guests and pods. */
  static List<InfinibandPort> ports(Path sys) {
    Map<String, InfinibandPort> ports = new LinkedHashMap<>();
    for (Path device : SmallFiles.children(sys.resolve("class/infiniband"))) {
      boolean virtual =
          Stream.of("device/physfn", "device/sfnum")
              .anyMatch(file -> Files.exists(device.resolve(file), LinkOption.NOFOLLOW_LINKS));
      for (Path folder : virtual ? List.<Path>of() : SmallFiles.children(device.resolve("ports"))) {
        if (SmallFiles.name(folder).matches("\\d{1,4}") && ports.size() < MOST_PORTS) {
          InfinibandPort port = read(device, folder);
          ports.putIfAbsent(port.key(), port);
        }
      }
    }
    return List.copyOf(ports.values());
  }

  private static InfinibandPort read(Path device, Path port) {
    Map<String, Long> counters = new TreeMap<>();
    for (String name : InfinibandPort.COUNTERS) {
      SmallFiles.value(port.resolve("counters/" + name), COUNT)
          .ifPresent(count -> counters.put(name, Long.valueOf(count)));
    }
    return new InfinibandPort(
        Text.oneLine(SmallFiles.name(device), 64),
        Integer.parseInt(SmallFiles.name(port)),
        address(device),
        SmallFiles.value(port.resolve("state"), STATE).orElse(""),
        SmallFiles.value(port.resolve("phys_state"), STATE).orElse(""),
        SmallFiles.value(port.resolve("link_layer"), WORD).orElse(""),
        SmallFiles.value(port.resolve("rate"), RATE).map(Double::valueOf).orElse(null),
        counters);
  }

  private static @Nullable PciAddress address(Path device) {
    try {
      return PciAddress.parse(SmallFiles.name(device.resolve("device").toRealPath())).orElse(null);
    } catch (IOException software) {
      return null;
    }
  }
}
