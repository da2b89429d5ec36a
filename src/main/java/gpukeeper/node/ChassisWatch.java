package gpukeeper.node;

import gpukeeper.gpu.ChassisHealth;
import gpukeeper.host.Ipmi;
import gpukeeper.sampling.Threads;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Asks the BMC about supplies and fans, on a thread of its own. */
final class ChassisWatch {
  private static final int LONGEST_BACK_OFF = 16;

  private final Runnable onChange;
  private volatile @Nullable ChassisHealth latest;

  ChassisWatch(Runnable onChange) {
    this.onChange = onChange;
  }

  void start(Ipmi ipmi, Duration interval) {
    Threads.start("ipmi", () -> watch(ipmi, interval));
  }

  private void watch(Ipmi ipmi, Duration interval) {
    boolean everRead = false;
    // A node with no BMC should not start a program in vain twice a minute.
    for (int backOff = 1; ; backOff = Math.min(2 * backOff, LONGEST_BACK_OFF)) {
      ChassisHealth read = ipmi.read();
      latest = read;
      onChange.run();
      everRead |= read.problem() == null;
      Threads.pause(everRead ? interval : interval.multipliedBy(backOff));
    }
  }

  /** Null until the first answer. */
  @Nullable ChassisHealth latest() {
    return latest;
  }
}
