package gpukeeper.host;

import java.util.Objects;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Decides what the kernel log's listener hears, and calls it from one thread at a time. */
final class KernelLogDelivery {
  private static final Logger LOG = LoggerFactory.getLogger(KernelLogDelivery.class);

  private final long afterSequence;
  private final KernelLog.Listener listener;
  private final CountDownLatch backlog = new CountDownLatch(1);
  private volatile boolean stopped;
  private boolean inBacklog = true;
  private boolean fromDevice;
  private long lastOnDevice = -1;
  private @Nullable String problem;
  private boolean listenerFailed;

  KernelLogDelivery(long afterSequence, KernelLog.Listener listener) {
    this.afterSequence = afterSequence;
    this.listener = listener;
  }

  /** Only the device numbers its records without gaps, and replays them at each open. */
  synchronized void fromDevice(boolean fromDevice) {
    this.fromDevice = fromDevice;
  }

  synchronized void record(KmsgRecord record) {
    long sequence = record.sequence();
    if (fromDevice) {
      if (sequence <= lastOnDevice) {
        return;
      }
      long lost = sequence - Math.max(lastOnDevice, afterSequence) - 1;
      if (lastOnDevice >= 0 && lost > 0) {
        tell(() -> listener.overwritten(lost));
      }
      lastOnDevice = sequence;
    }
    if (sequence <= afterSequence && (fromDevice || inBacklog)) {
      return;
    }
    if (record.isFromKernel()) {
      KernelMessages.parse(sequence, record.microseconds(), record.message())
          .ifPresent(event -> tell(() -> listener.event(event)));
    }
  }

  /** What a file or a FIFO gains from here on is new, whatever number its writer gives it. */
  synchronized void backlogRead() {
    inBacklog = false;
  }

  synchronized void caughtUp() {
    if (!isCaughtUp()) {
      tell(listener::caughtUp);
      backlog.countDown();
    }
  }

  boolean isCaughtUp() {
    return backlog.getCount() == 0;
  }

  void awaitCaughtUp() throws InterruptedException {
    backlog.await();
  }

  synchronized void problem(@Nullable String why) {
    if (!Objects.equals(problem, why)) {
      problem = why;
      tell(() -> listener.problem(why));
    }
  }

  /** Takes no lock, because the listener may be blocked. */
  void stop() {
    stopped = true;
  }

  boolean isStopped() {
    return stopped;
  }

  private void tell(Runnable call) {
    if (stopped) {
      return;
    }
    try {
      call.run();
    } catch (RuntimeException e) {
      // One bad record must not blind the daemon, and a flood of them must not fill its log.
      if (!listenerFailed && !stopped) {
        LOG.error("A kernel record could not be handled. Further such errors are not logged.", e);
      }
      listenerFailed = true;
    }
  }
}
