package gpukeeper.export.prometheus;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/** What the daemon costs, from {@code /proc}. The JVM's management beans would add megabytes. */
final class OwnUsage {
  /** Linux reports times to programs in these ticks, whatever its own timer. */
  private static final double TICKS_A_SECOND = 100;

  private OwnUsage() {}

  static double residentBytes() {
    return read("status")
        .lines()
        .filter(line -> line.startsWith("VmRSS:"))
        .mapToDouble(line -> 1024 * Double.parseDouble(line.replaceAll("\\D", "")))
        .findFirst()
        .orElse(Double.NaN);
  }

  static double cpuSeconds() {
    String stat = read("stat");
    String[] afterName = stat.substring(stat.lastIndexOf(')') + 1).strip().split(" ", -1);
    return afterName.length < 13
        ? Double.NaN
        : (Double.parseDouble(afterName[11]) + Double.parseDouble(afterName[12])) / TICKS_A_SECOND;
  }

  private static String read(String file) {
    try {
      return Files.readString(Path.of("/proc/self", file), StandardCharsets.ISO_8859_1);
    } catch (IOException noProc) {
      return "";
    }
  }
}
