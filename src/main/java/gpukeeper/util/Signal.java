package gpukeeper.util;

import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** Wakes one waiting thread. Raising it many times is the same as once. */
public final class Signal {
  private final Semaphore raised = new Semaphore(0);

  public void raise() {
    if (raised.availablePermits() == 0) {
      raised.release();
    }
  }

  /** Returns whether the signal was raised within {@code limit}. */
  public boolean await(Duration limit) {
    try {
      if (raised.tryAcquire(limit.toNanos(), TimeUnit.NANOSECONDS)) {
        raised.drainPermits();
        return true;
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    return false;
  }
}
