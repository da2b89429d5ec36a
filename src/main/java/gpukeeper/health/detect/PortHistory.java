package gpukeeper.health.detect;

import gpukeeper.gpu.InfinibandPort;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/** What this daemon has seen of one InfiniBand or RoCE port. */
final class PortHistory {
  /** A RoCE port may have no counter of its own for this. */
  static final String DROPS_SEEN = "drops seen";

  final CounterWindow<String> recent = new CounterWindow<>(Duration.ofMinutes(10));
  private boolean wasEverUp;
  private boolean up;
  private long drops;

  void add(long nanos, InfinibandPort port) {
    if (!port.state().isEmpty()) {
      drops += up && !port.isUp() ? 1 : 0;
      up = port.isUp();
      wasEverUp |= up;
    }
    Map<String, Double> counters = new HashMap<>(Map.of(DROPS_SEEN, (double) drops));
    port.counters().forEach((name, count) -> counters.put(name, count.doubleValue()));
    recent.add(nanos, name -> counters.getOrDefault(name, Double.NaN));
  }

  boolean wasEverUp() {
    return wasEverUp;
  }
}
