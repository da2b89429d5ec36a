package gpukeeper.node;

import gpukeeper.util.Clock;
import java.time.Duration;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Asks one slow source again and again. */
final class HostPoller<T> {
  private record Answer<T>(T value, long nanos) {}

  private final Supplier<T> source;
  private final Function<T, Duration> pauseAfter;
  private final Clock clock;
  private final Runnable onChange;
  private final long madeAt;
  private volatile @Nullable Answer<T> latest;

  HostPoller(Supplier<T> source, Function<T, Duration> pauseAfter, Clock clock, Runnable onChange) {

    this.source = source;
    this.pauseAfter = pauseAfter;
    this.clock = clock;
    this.onChange = onChange;
    madeAt = clock.nanos();
  }

  /** Returns how long to pause. */
  Duration poll() {
    T before = latest();
    T now = source.get();
    latest = new Answer<>(now, clock.nanos());
    if (!now.equals(before)) {
      onChange.run();
    }
    return pauseAfter.apply(now);
  }

  /** Null until the first answer. */
  @Nullable T latest() {
    Answer<T> answer = latest;
    return answer == null ? null : answer.value();
  }

  boolean isSilentFor(Duration time) {
    Answer<T> answer = latest;
    return clock.nanos() - (answer == null ? madeAt : answer.nanos()) > time.toNanos();
  }
}
