package gpukeeper.health;

import gpukeeper.gpu.NvLink;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Readings;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** What one card's readings were a short while ago, for the rules that look at a change. */
final class Recent {
  private static final long MINUTE = Duration.ofMinutes(1).toNanos();
  private static final long STEP = Duration.ofSeconds(5).toNanos();

  private record Past(long nanos, Readings readings) {}

  private final Deque<Past> past = new ArrayDeque<>();
  private final Set<Integer> linksSeenUp = new TreeSet<>();

  void add(long nanos, Readings readings, List<NvLink> links) {
    past.removeIf(old -> nanos - old.nanos() > MINUTE);
    if (past.isEmpty() || nanos - past.getLast().nanos() >= STEP) {
      past.addLast(new Past(nanos, readings));
    }
    links.stream().filter(NvLink::up).forEach(link -> linksSeenUp.add(link.number()));
  }

  /** How far a counter has risen in the last minute at most, or NaN. */
  double rise(Reading counter, Readings now) {
    for (Past old : past) {
      if (old.readings().has(counter)) {
        return now.get(counter) - old.readings().get(counter);
      }
    }
    return Double.NaN;
  }

  /** A link that never came up may have no bridge, or still be training after the boot. */
  List<Integer> wentDown(List<NvLink> links) {
    return links.stream()
        .filter(link -> !link.up() && linksSeenUp.contains(link.number()))
        .map(NvLink::number)
        .toList();
  }
}
