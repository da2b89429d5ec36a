package gpukeeper.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpukeeper.util.Text;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads {@code /proc} and {@code /sys}, where any file can be missing, forbidden or just gone. */
public final class SmallFiles {
  private static final int BYTE_LIMIT = 4096;
  private static final int LINE_LIMIT = 200;

  private SmallFiles() {}

  /** The start of a file; empty if it cannot be read. */
  static byte[] bytes(Path file) {
    return bytes(file, BYTE_LIMIT);
  }

  public static byte[] bytes(Path file, int limit) {
    if (!Files.isRegularFile(file)) {
      return new byte[0];
    }
    try (InputStream in = Files.newInputStream(file)) {
      return in.readNBytes(limit);
    } catch (IOException e) {
      return new byte[0];
    }
  }

  /** A file as one printable line that is not blank. */
  static Optional<String> line(Path file) {
    return Optional.of(Text.oneLine(new String(bytes(file), UTF_8), LINE_LIMIT))
        .filter(line -> !line.isEmpty());
  }

  /** What the first group of {@code shape} takes from a file whose line has that shape. */
  static Optional<String> value(Path file, String shape) {
    return line(file)
        .map(Pattern.compile(shape)::matcher)
        .filter(Matcher::matches)
        .map(found -> found.group(1));
  }

  /** In no order, and cheaper than {@link #children}. */
  public static List<String> names(Path folder) {
    String[] names = folder.toFile().list();
    return names == null ? List.of() : List.of(names);
  }

  static List<Path> children(Path folder) {
    if (!Files.isDirectory(folder)) {
      return List.of();
    }
    try (Stream<Path> children = Files.list(folder)) {
      return children.sorted().toList();
    } catch (IOException | UncheckedIOException e) {
      return List.of();
    }
  }

  /** The last part of what a link points to. Null if there is no such link. */
  static @Nullable String linkName(Path link) {
    try {
      return name(Files.readSymbolicLink(link));
    } catch (IOException none) {
      return null;
    }
  }

  static String name(Path path) {
    return String.valueOf(path.getFileName());
  }
}
