package gpukeeper.util;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Threads that never keep the process alive, since any of them may be stuck in the driver. */
public final class Threads {
  private Threads() {}

  public static Thread start(String name, Runnable work) {
    Thread thread = unstarted(name, work);
    thread.start();
    return thread;
  }

  public static Thread unstarted(String name, Runnable work) {
    Thread thread = new Thread(work, name);
    thread.setDaemon(true);
    return thread;
  }

  /** Sleeps for this long, or until the thread is unparked. */
  public static void pause(Duration time) {
    LockSupport.parkNanos(time.toNanos());
  }

  /** Looks again after each {@code step}. Returns whether it came true within {@code limit}. */
  public static boolean await(BooleanSupplier done, Duration step, Duration limit) {
    long deadline = System.nanoTime() + limit.toNanos();
    while (!done.getAsBoolean()) {
      if (System.nanoTime() - deadline >= 0) {
        return false;
      }
      pause(step);
    }
    return true;
  }
}
