package gpukeeper.config;

import java.nio.file.Path;

/** Something that a user typed is wrong. The message says where, why, and what would be right. */
public final class ConfigException extends RuntimeException {
  public ConfigException(String message) {
    super(message);
  }

  public ConfigException(Path file, int line, String message) {
    this(file + ":" + line + ": " + message);
  }
}
