package gpukeeper.export.systemd;

import gpukeeper.export.Exporter;
import gpukeeper.node.NodeState;
import gpukeeper.util.Timetable;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.slf4j.LoggerFactory;

/** Tells systemd when the daemon is ready, and feeds its watchdog while the daemon works. */
public final class Notifier implements Exporter {
  /** After this the start counts as done, so that a hung driver cannot hold up the boot. */
  private static final Duration LONGEST_START = Duration.ofSeconds(30);

  private static final Duration START_POLL = Duration.ofMillis(100);

  private final String socketName;
  private final NotifySocket socket;
  private final Duration feeding;
  private final BooleanSupplier ready;
  private final BooleanSupplier alive;
  private final long began = System.nanoTime();
  private boolean announced;

  private Notifier(
      String socketName, Duration feeding, BooleanSupplier ready, BooleanSupplier alive)
      throws IOException {
    this.socketName = socketName;
    this.socket = new NotifySocket(socketName);
    this.feeding = feeding;
    this.ready = ready;
    this.alive = alive;
  }

  /** Empty unless systemd asks for it. Call it before anything enters the driver. */
  public static Optional<Exporter> of(
      Map<String, String> environment, BooleanSupplier ready, BooleanSupplier alive) {
    String name = environment.getOrDefault("NOTIFY_SOCKET", "");
    try {
      return name.isEmpty()
          ? Optional.empty()
          : Optional.of(new Notifier(name, feeding(environment), ready, alive));
    } catch (IOException e) {
      LoggerFactory.getLogger(Notifier.class).warn("{}", explain(name, e));
      return Optional.empty();
    }
  }

  /** A quarter of the watchdog's time, unless there is none or it is another process's. */
  private static Duration feeding(Map<String, String> environment) {
    String self = Long.toString(ProcessHandle.current().pid());
    String micros = environment.getOrDefault("WATCHDOG_USEC", "");
    return micros.matches("[1-9]\\d{0,14}")
            && environment.getOrDefault("WATCHDOG_PID", self).equals(self)
        ? Duration.ofNanos(Long.parseLong(micros) * 250)
        : Timetable.ON_DEMAND;
  }

  @Override
  public String name() {
    return "systemd";
  }

  @Override
  public Duration export(NodeState state) throws IOException {
    if (!announced) {
      if (!ready.getAsBoolean() && System.nanoTime() - began < LONGEST_START.toNanos()) {
        return START_POLL;
      }
      send("READY=1");
      announced = true;
    } else if (!feeding.equals(Timetable.ON_DEMAND) && alive.getAsBoolean()) {
      send("WATCHDOG=1");
    }
    return feeding;
  }

  private void send(String message) throws IOException {
    try {
      socket.send(message);
    } catch (IOException e) {
      throw new IOException(explain(socketName, e), e);
    }
  }

  private static String explain(String name, IOException e) {
    return "Cannot reach systemd at "
        + name
        + ": "
        + e.getMessage()
        + ". Outside a unit, unset NOTIFY_SOCKET.";
  }
}
