package gpukeeper.bench;

import java.util.List;
import java.util.Map;

/** What a {@link Pair} did between two moments. */
record Stretch(int gpus, Pair.Moment from, Pair.Moment to) {
  double daemonPercent() {
    return to.daemon().percentSince(from.daemon());
  }

  double floorPercent() {
    return to.floor().percentSince(from.floor());
  }

  Map<String, Double> percentByThread() {
    return to.daemon().percentByThreadSince(from.daemon());
  }

  double callsPerGpuSecond() {
    return (total(to.calls()) - total(from.calls())) / seconds() / gpus;
  }

  /**
   * The functions that the two called at different rates. A count may be off by 2 %, or by one slow
   * visit's worth, since the two started at different times.
   */
  List<String> unlikeCalls() {
    return to.calls().keySet().stream()
        .filter(
            function -> {
              long ours = to.calls().get(function) - from.calls().get(function);
              long floors = to.floorCalls().get(function) - from.floorCalls().get(function);
              double oneVisit = ours * 5 / seconds() + gpus * (function.contains("Link") ? 18 : 1);
              return Math.abs(ours - floors) > Math.max(0.02 * ours, oneVisit)
                  || (seconds() > 65 && (ours == 0) != (floors == 0));
            })
        .toList();
  }

  private double seconds() {
    return to.daemon().secondsSince(from.daemon());
  }

  private static long total(Map<String, Long> calls) {
    return calls.values().stream().reduce(0L, Long::sum);
  }
}
