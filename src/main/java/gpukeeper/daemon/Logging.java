package gpukeeper.daemon;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.Configurator;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.ThrowableProxyUtil;
import ch.qos.logback.core.AppenderBase;
import ch.qos.logback.core.spi.ContextAwareBase;
import gpukeeper.util.Text;
import gpukeeper.util.Threads;
import gpukeeper.util.Timetable;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/**
 * Sends the log to standard error. In the daemon one task writes it, so that a full pipe holds up
 * no other. Set up in code, since Logback's XML reader costs megabytes.
 */
public final class Logging extends ContextAwareBase implements Configurator {
  private static final BlockingQueue<String> LINES = new LinkedBlockingQueue<>(1000);

  private static volatile Runnable writer = Logging::write;

  /** Logback finds this class as a service. */
  public Logging() {}

  static void writeUnder(Supervisor supervisor) {
    writer = supervisor.start("log", Logging::write)::soon;
  }

  /** Before an exit, which must not wait long for a reader. */
  public static void flush() {
    Thread last = Threads.start("log", Logging::write);
    Threads.await(() -> !last.isAlive(), Duration.ofMillis(2), Duration.ofMillis(500));
  }

  private static synchronized Duration write() {
    for (String line = LINES.poll(); line != null; line = LINES.poll()) {
      System.err.writeBytes(line.getBytes(StandardCharsets.UTF_8));
    }
    return Timetable.ON_DEMAND;
  }

  @Override
  public ExecutionStatus configure(LoggerContext logs) {
    OneLine appender = new OneLine();
    appender.setContext(logs);
    appender.start();
    Logger root = logs.getLogger(Logger.ROOT_LOGGER_NAME);
    root.addAppender(appender);
    // The libraries would log each bad request, which lets any client fill the log.
    root.setLevel(Level.ERROR);
    logs.getLogger("io.javalin").setLevel(Level.OFF);
    logs.getLogger("gpukeeper").setLevel(Level.INFO);
    return ExecutionStatus.DO_NOT_INVOKE_NEXT_IF_ANY;
  }

  private static final class OneLine extends AppenderBase<ILoggingEvent> {
    @Override
    protected void append(ILoggingEvent event) {
      String line =
          Instant.ofEpochMilli(event.getTimeStamp())
              + " "
              + event.getLevel()
              + " "
              + Text.oneLine(event.getFormattedMessage(), 4000)
              + "\n";
      String trace =
          event.getThrowableProxy() == null
              ? ""
              : ThrowableProxyUtil.asString(event.getThrowableProxy());
      if (LINES.offer(line + trace)) {
        writer.run();
      }
    }
  }
}
