package gpukeeper.config;

import gpukeeper.util.Text;
import java.util.function.Function;

/** A value that a user gave, and where: a file and line, a variable or a flag. */
record Given(Object value, String where) {
  static <T> T parse(String where, String key, String text, Function<String, T> parser) {
    try {
      if (text.isBlank()) {
        throw new ConfigException("It is empty.");
      }
      return parser.apply(text.strip());
    } catch (ConfigException e) {
      throw new ConfigException(
          where
              + ": Bad value '"
              + Text.oneLine(text, 100)
              + "' for "
              + Text.oneLine(key, 100)
              + ". "
              + e.getMessage());
    }
  }
}
