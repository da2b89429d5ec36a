package gpukeeper.enforce.watch;

import java.time.Duration;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.TimeUnit;

/** A call for work. Any number of them while the worker is busy count as one. */
final class Wakeup {
  private final BlockingQueue<Boolean> calls = new ArrayBlockingQueue<>(1);

  void call() {
    boolean unused = calls.offer(true);
  }

  void forget() {
    calls.clear();
  }

  void await() throws InterruptedException {
    calls.take();
  }

  /** Returns whether it was called within {@code limit}. */
  boolean await(Duration limit) throws InterruptedException {
    return calls.poll(limit.toNanos(), TimeUnit.NANOSECONDS) != null;
  }
}
