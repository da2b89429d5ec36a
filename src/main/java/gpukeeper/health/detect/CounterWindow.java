package gpukeeper.health.detect;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.ToDoubleFunction;

/** What the counters of a card or port were a short while ago, for the rules about a rise. */
final class CounterWindow<C> {
  private static final long STEP = Duration.ofSeconds(5).toNanos();

  private record Past<C>(long nanos, ToDoubleFunction<C> counters) {}

  private final long span;
  private final Deque<Past<C>> past = new ArrayDeque<>();
  private Past<C> latest = new Past<>(0, counter -> Double.NaN);

  /** How long it has been watched, without the gaps. */
  private long watched;

  CounterWindow(Duration span) {
    this.span = span.toNanos();
  }

  /** An absent counter is NaN. */
  void add(long nanos, ToDoubleFunction<C> counters) {
    past.removeIf(old -> nanos - old.nanos() > span);
    watched = past.isEmpty() ? 0 : watched + nanos - latest.nanos();
    latest = new Past<>(nanos, counters);
    if (past.isEmpty() || nanos - past.getLast().nanos() >= STEP) {
      past.addLast(latest);
    }
  }

  /** A short look can show a rise, but not that there is none. */
  CheckResult rose(C counter, double limit, String evidence) {
    double before =
        past.stream()
            .mapToDouble(old -> old.counters().applyAsDouble(counter))
            .filter(value -> !Double.isNaN(value))
            .min()
            .orElse(Double.NaN);
    CheckResult result =
        CheckResult.atLeast(latest.counters().applyAsDouble(counter) - before, limit, evidence);
    return result.isPresent() || watched >= span ? result : CheckResult.CANNOT_TELL;
  }
}
