package gpukeeper.export.systemd;

import gpukeeper.util.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.slf4j.LoggerFactory;

/** Tells systemd when the daemon is ready, and feeds its watchdog while the daemon works. */
public final class Notifier {
  /** After this the start counts as done, so that a hung driver cannot hold up the boot. */
  private static final Duration LONGEST_START = Duration.ofSeconds(30);

  private static final Duration START_POLL = Duration.ofMillis(50);

  private final String name;
  private final NotifySocket socket;
  private boolean failing;

  private Notifier(String name) throws IOException {
    this.name = name;
    this.socket = new NotifySocket(name);
  }

  /** Does nothing unless systemd asks for it. Call it before anything enters the driver. */
  public static void start(
      Map<String, String> environment, BooleanSupplier ready, BooleanSupplier alive) {
    String name = environment.getOrDefault("NOTIFY_SOCKET", "");
    if (name.isEmpty()) {
      return;
    }
    try {
      Notifier notifier = new Notifier(name);
      Duration watchdog = watchdog(environment);
      Threads.start(
          "systemd",
          () -> {
            notifier.announce(ready);
            notifier.feed(watchdog, alive);
          });
    } catch (IOException e) {
      warn(name, e);
    }
  }

  /** Zero if there is none, or if it is another process's. */
  private static Duration watchdog(Map<String, String> environment) {
    String self = Long.toString(ProcessHandle.current().pid());
    String micros = environment.getOrDefault("WATCHDOG_USEC", "");
    return micros.matches("\\d{1,15}")
            && environment.getOrDefault("WATCHDOG_PID", self).equals(self)
        ? Duration.ofNanos(Long.parseLong(micros) * 1000)
        : Duration.ZERO;
  }

  private void announce(BooleanSupplier ready) {
    long began = System.nanoTime();
    while (!ready.getAsBoolean() && System.nanoTime() - began < LONGEST_START.toNanos()) {
      Threads.pause(START_POLL);
    }
    while (!send("READY=1")) {
      Threads.pause(Duration.ofSeconds(1));
    }
  }

  private void feed(Duration watchdog, BooleanSupplier alive) {
    while (!watchdog.isZero()) {
      if (alive.getAsBoolean()) {
        send("WATCHDOG=1");
      }
      Threads.pause(watchdog.dividedBy(4));
    }
  }

  private boolean send(String message) {
    try {
      socket.send(message);
      failing = false;
    } catch (IOException e) {
      if (!failing) {
        warn(name, e);
      }
      failing = true;
    }
    return !failing;
  }

  private static void warn(String name, IOException e) {
    LoggerFactory.getLogger(Notifier.class)
        .warn(
            "Cannot reach systemd at {}: {}. Outside a unit, unset NOTIFY_SOCKET.",
            name,
            e.getMessage());
  }
}
