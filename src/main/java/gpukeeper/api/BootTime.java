package gpukeeper.api;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A moment by the running kernel's own clock, which every process shares and nobody can set. */
record BootTime(String boot, Duration uptime) {
  private static final Pattern LINE = Pattern.compile("(\\S+)\\s(\\d{1,10})\\.(\\d\\d)\\s");

  /** Empty without {@code /proc}. */
  static Optional<BootTime> now() {
    try {
      return parse(
          Files.readString(Path.of("/proc/sys/kernel/random/boot_id"))
              + Files.readString(Path.of("/proc/uptime")));
    } catch (IOException notMounted) {
      return Optional.empty();
    }
  }

  static Optional<BootTime> parse(String text) {
    Matcher line = LINE.matcher(text);
    return line.lookingAt()
        ? Optional.of(
            new BootTime(
                line.group(1),
                Duration.ofMillis(10 * Long.parseLong(line.group(2) + line.group(3)))))
        : Optional.empty();
  }

  String line() {
    int hundredths = uptime.toMillisPart() / 10;
    return boot + " " + uptime.toSeconds() + "." + hundredths / 10 + hundredths % 10 + "\n";
  }
}
