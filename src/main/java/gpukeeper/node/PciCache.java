package gpukeeper.node;

import gpukeeper.gpu.BusDevice;
import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Placement;
import gpukeeper.health.detect.Evidence;
import gpukeeper.host.SystemFiles;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** What sysfs says of the cards. Walking it is costly and it rarely changes, so it is kept. */
final class PciCache implements Evidence.Locator {
  private static final long BUS_REFRESH = Duration.ofMinutes(1).toNanos();

  private final SystemFiles system;
  private final Map<PciAddress, Placement> placements = new HashMap<>();
  private List<BusDevice> bus = List.of();
  private long readAt;
  private boolean current;

  PciCache(SystemFiles system) {
    this.system = system;
  }

  /** Cards may have been moved or handed to a guest while the driver was away. */
  void forget() {
    current = false;
    placements.clear();
  }

  List<BusDevice> bus(long nanos) {
    if (!current || nanos - readAt > BUS_REFRESH) {
      bus = system.gpusOnBus();
      readAt = nanos;
      current = true;
    }
    return bus;
  }

  @Override
  public Placement placement(PciAddress address) {
    return placements.computeIfAbsent(address, card -> system.placement(card, List.of()));
  }
}
