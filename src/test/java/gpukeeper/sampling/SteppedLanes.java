package gpukeeper.sampling;

import static gpukeeper.testing.Unchecked.io;

import gpukeeper.util.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntPredicate;

/**
 * Takes the turns of a sampler's threads on the caller's, so that a history is the same each time.
 * Only a visit to a card that hangs gets a thread, which waits in the call until it is interrupted.
 */
public final class SteppedLanes implements AutoCloseable {
  private record Stuck(int gpu, boolean fast, Thread thread) {}

  private final Sampler sampler;
  private final IntPredicate hangs;
  private final List<Stuck> stuck = new ArrayList<>();
  private SamplingSession sampling;
  private long round;

  public SteppedLanes(Sampler sampler, IntPredicate hangs) {
    this.sampler = sampler;
    this.hangs = hangs;
  }

  /** One turn of the driver's thread and of each lane. */
  public void step() {
    stuck.removeIf(visit -> !hangs.test(visit.gpu()) && finish(visit));
    Duration rest = Duration.ZERO;
    while (rest.toMillis() < 100) {
      rest = sampler.tend(started -> sampling = started);
    }
    round++;
    int gpus = sampling == null ? 0 : sampling.pollers().size();
    for (int index = 0; index < gpus; index++) {
      int gpu = index;
      visit(gpu, false, () -> sampling.visitInBackground(gpu, round));
      visit(gpu, true, () -> sampling.visitFast(gpu));
    }
    if (sampling != null) {
      sampling.keepAwake();
    }
  }

  private void visit(int gpu, boolean fast, Runnable visit) {
    if (!hangs.test(gpu)) {
      visit.run();
    } else if (stuck.stream().noneMatch(other -> other.gpu() == gpu && other.fast() == fast)) {
      Thread thread = Threads.start("hung-call", visit);
      while (thread.isAlive() && thread.getState() != Thread.State.WAITING) {
        LockSupport.parkNanos(10_000);
      }
      if (thread.isAlive()) {
        stuck.add(new Stuck(gpu, fast, thread));
      }
    }
  }

  private static boolean finish(Stuck visit) {
    visit.thread().interrupt();
    return io(
        () -> {
          visit.thread().join();
          return true;
        });
  }

  @Override
  public void close() {
    stuck.removeIf(SteppedLanes::finish);
  }
}
