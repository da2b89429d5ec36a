package gpukeeper.daemon;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.Configurator;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.ThrowableProxyUtil;
import ch.qos.logback.core.ConsoleAppender;
import ch.qos.logback.core.LayoutBase;
import ch.qos.logback.core.encoder.LayoutWrappingEncoder;
import ch.qos.logback.core.spi.ContextAwareBase;
import gpukeeper.util.Text;
import java.nio.charset.StandardCharsets;
import java.time.Instant;

/** Sends the log to standard error. Set up in code, since Logback's XML reader costs megabytes. */
public final class Logging extends ContextAwareBase implements Configurator {
  /** Logback finds this class as a service. */
  public Logging() {}

  @Override
  public ExecutionStatus configure(LoggerContext logs) {
    LayoutWrappingEncoder<ILoggingEvent> encoder = new LayoutWrappingEncoder<>();
    encoder.setLayout(new OneLine());
    encoder.setCharset(StandardCharsets.UTF_8);
    ConsoleAppender<ILoggingEvent> console = new ConsoleAppender<>();
    console.setContext(logs);
    console.setTarget("System.err");
    console.setEncoder(encoder);
    console.start();
    Logger root = logs.getLogger(Logger.ROOT_LOGGER_NAME);
    root.addAppender(console);
    // The libraries would log each bad request, which lets any client fill the log.
    root.setLevel(Level.ERROR);
    logs.getLogger("io.javalin").setLevel(Level.OFF);
    logs.getLogger("gpukeeper").setLevel(Level.INFO);
    return ExecutionStatus.DO_NOT_INVOKE_NEXT_IF_ANY;
  }

  private static final class OneLine extends LayoutBase<ILoggingEvent> {
    @Override
    public String doLayout(ILoggingEvent event) {
      String line =
          Instant.ofEpochMilli(event.getTimeStamp())
              + " "
              + event.getLevel()
              + " "
              + Text.oneLine(event.getFormattedMessage(), 4000)
              + "\n";
      return event.getThrowableProxy() == null
          ? line
          : line + ThrowableProxyUtil.asString(event.getThrowableProxy());
    }
  }
}
