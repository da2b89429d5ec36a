package gpukeeper.cli;

import gpukeeper.util.Table;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** How both views of {@code usage} spell things. A figure that is not known is a dash. */
final class UsageText {
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss xxx", Locale.ROOT);

  private UsageText() {}

  /** For a TZ that is a path, such as {@code :/etc/localtime}, Java knows only today's offset. */
  static ZoneId zone() {
    String file = System.getenv().getOrDefault("TZ", "").replaceFirst("^:", "");
    try {
      return file.startsWith("/")
          ? ZoneId.of(Path.of(file).toRealPath().toString().replaceFirst(".*/zoneinfo/", ""))
          : ZoneId.systemDefault();
    } catch (IOException | DateTimeException unnamed) {
      return ZoneId.systemDefault();
    }
  }

  static String time(Instant time) {
    return TIME.format(time.atZone(zone()));
  }

  /** A short job's hours and kWh must not look like none. */
  static String amount(@Nullable Double value) {
    if (value == null) {
      return "-";
    }
    return String.format(Locale.ROOT, value >= 0.1 || value == 0 ? "%.2f" : "%.4f", value);
  }

  static String percent(@Nullable Double share) {
    return share == null ? "-" : Math.round(100 * share) + " %";
  }

  static void notes(List<String> notes, PrintWriter out) {
    if (!notes.isEmpty()) {
      out.println();
    }
    notes.forEach(note -> Table.printLine(out, "Note: ", note));
  }
}
