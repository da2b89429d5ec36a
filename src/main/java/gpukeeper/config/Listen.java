package gpukeeper.config;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Where the daemon listens.
 *
 * @param host empty for all addresses
 */
public record Listen(String host, int port) {
  private static final Pattern SPELLING =
      Pattern.compile("(?:\\[([0-9a-fA-F:.]+(?:%[\\w.-]+)?)]|([\\w.-]*)):(\\d{1,5})");

  static Listen parse(String text) {
    Matcher parts = SPELLING.matcher(text);
    if (!parts.matches() || Integer.parseInt(parts.group(3)) > 65535) {
      throw new ConfigException(
          "Write HOST:PORT, such as 127.0.0.1:19400, [::1]:19400, or :19400 for all addresses.");
    }
    return new Listen(
        parts.group(1) != null ? parts.group(1) : parts.group(2), Integer.parseInt(parts.group(3)));
  }

  @Override
  public String toString() {
    return (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
  }
}
