package gpukeeper.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** This process's mounts, to tell which files are only in memory. */
public final class Mounts {
  private static final int LARGEST = 4 << 20;
  private static final List<String> IN_MEMORY = List.of("tmpfs", "ramfs", "rootfs", "devtmpfs");

  private static final Pattern LINE =
      Pattern.compile("(?:\\S+ ){4}(/\\S*) .*? - (\\S+) (\\S*) (\\S+)");
  private static final Pattern UPPER = Pattern.compile("(?:^|,)upperdir=(/[^,]*)");
  private static final Pattern OCTAL = Pattern.compile("\\\\([0-3][0-7]{2})");

  private record Mount(String point, String type, String device, String options) {
    boolean holds(String path) {
      return point.equals("/") || (path + "/").startsWith(point + "/");
    }

    Optional<String> memory() {
      if (device.matches("/dev/z?ram\\d*")) {
        return Optional.of("a RAM disk");
      }
      return Optional.of(type).filter(IN_MEMORY::contains);
    }
  }

  private final List<Mount> mounts = new ArrayList<>();

  Mounts(String mountinfo) {
    for (String text : mountinfo.lines().toList()) {
      Matcher line = LINE.matcher(text);
      if (line.matches()) {
        mounts.add(new Mount(plain(line.group(1)), line.group(2), line.group(3), line.group(4)));
      }
    }
  }

  /** What the folder is or would be on, such as {@code tmpfs}, if a reboot empties that. */
  public static Optional<String> memoryUnder(Path folder) {
    Path there = folder.toAbsolutePath();
    while (!Files.exists(there) && there.getParent() != null) {
      there = there.getParent();
    }
    byte[] mountinfo = SmallFiles.bytes(Path.of("/proc/self/mountinfo"), LARGEST);
    try {
      return new Mounts(new String(mountinfo, UTF_8)).memoryAt(there.toRealPath().toString());
    } catch (IOException closedToUs) {
      return Optional.empty();
    }
  }

  /** An overlay is as lasting as its upper layer. That of a container cannot be seen. */
  Optional<String> memoryAt(String path) {
    return at(path)
        .flatMap(
            mount -> {
              Matcher upper = UPPER.matcher(mount.options());
              return upper.find()
                  ? at(plain(upper.group(1))).flatMap(Mount::memory).map("an overlay on "::concat)
                  : mount.memory();
            });
  }

  /** The deepest, and of several in one place the last. */
  private Optional<Mount> at(String path) {
    return mounts.stream()
        .filter(mount -> mount.holds(path))
        .reduce((best, next) -> next.point().length() >= best.point().length() ? next : best);
  }

  /** A path as {@code mountinfo} spells it, without its octal escapes. */
  static String plain(String escaped) {
    return OCTAL
        .matcher(escaped)
        .replaceAll(
            code ->
                Matcher.quoteReplacement(Character.toString(Integer.parseInt(code.group(1), 8))));
  }
}
