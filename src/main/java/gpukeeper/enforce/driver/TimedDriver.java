package gpukeeper.enforce.driver;

import gpukeeper.enforce.EnforceException;
import gpukeeper.gpu.DrainControl;
import gpukeeper.gpu.DrainControl.Found;
import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.PciAddress;
import gpukeeper.util.Text;
import gpukeeper.util.Threads;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** The driver with a deadline, since the scheduler's fence and a boot wait for this one. */
final class TimedDriver {
  private interface Change {
    void make() throws DriverException;
  }

  private final DrainControl driver;
  private final Duration deadline;
  private boolean stuck;

  TimedDriver(DrainControl driver, Duration deadline) {
    this.driver = driver;
    this.deadline = deadline;
  }

  /** A call has not returned, and may yet have its effect. */
  boolean stuck() {
    return stuck;
  }

  Optional<Found> find(String uuid) {
    return ask(() -> driver.find(uuid));
  }

  boolean isDrained(PciAddress address) {
    return ask(() -> driver.isDrained(address));
  }

  void setDrained(PciAddress address, boolean drained) {
    change(() -> driver.setDrained(address, drained));
    if (isDrained(address) != drained) {
      throw new EnforceException(
          "The driver took the change and does not show it. Look for NVRM lines in the kernel"
              + " log.");
    }
  }

  void setPersistent(String uuid, boolean persistent) {
    change(() -> driver.setPersistent(uuid, persistent));
  }

  private void change(Change change) {
    ask(
        () -> {
          change.make();
          return true;
        });
  }

  private <T> T ask(Callable<T> question) {
    if (!stuck) {
      FutureTask<T> task = new FutureTask<>(question);
      Threads.start("drain", task);
      try {
        return task.get(deadline.toMillis(), TimeUnit.MILLISECONDS);
      } catch (ExecutionException e) {
        if (e.getCause() instanceof DriverException refusal) {
          throw new EnforceException(String.valueOf(refusal.getMessage()));
        }
        throw new IllegalStateException(e);
      } catch (TimeoutException | InterruptedException e) {
        stuck = true;
      }
    }
    throw new EnforceException(
        "The driver did not answer within " + Text.span(deadline) + ". If it stays so, reboot.");
  }
}
