package gpukeeper.ledger;

import gpukeeper.util.Json;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The daemon's word in the run folder on where its ledger is, and what it has read of it. The names
 * of the components are part of the stored format.
 *
 * @param source as in the daemon's report
 * @param inode of the folder, which has another path outside a container
 * @param commands the times of the latest commands' records that the verdicts include
 */
public record StatePointer(
    int version, String source, String folder, @Nullable String inode, List<Instant> commands) {
  private static final int VERSION = 1;
  private static final String FILE = "state.json";
  private static final Integer ROOT = 0;

  public StatePointer {
    Objects.requireNonNull(source);
    if (!Path.of(folder).isAbsolute()) {
      throw new IllegalArgumentException("Not a whole path");
    }
    commands = List.copyOf(commands);
  }

  public static StatePointer to(Path folder, String source, List<Instant> commands) {
    return new StatePointer(
        VERSION, source, folder.toAbsolutePath().toString(), inode(folder), commands);
  }

  public static Optional<StatePointer> read(Path runFolder) {
    try {
      return Optional.of(Json.read(runFolder.resolve(FILE), VERSION, StatePointer.class));
    } catch (IOException none) {
      return Optional.empty();
    }
  }

  public static boolean exists(Path runFolder) {
    return Files.exists(runFolder.resolve(FILE));
  }

  public void write(Path runFolder) throws IOException {
    SafeFiles.replace(runFolder.resolve(FILE), Json.compact(this) + "\n");
  }

  public boolean isTo(Path other) {
    return other.equals(Path.of(folder)) || (inode != null && inode.equals(inode(other)));
  }

  /**
   * The folder, unless another user's daemon could lead us elsewhere with it: it must then be that
   * user's own, and below folders of root's.
   */
  public Optional<Path> trustedFolder(Path runFolder) {
    try {
      Path real = Path.of(folder).toRealPath();
      Object writer = owner(runFolder.resolve(FILE));
      boolean trusted = writer.equals(ROOT) || writer.equals(owner(Path.of("/proc/self/stat")));
      if (!trusted) {
        trusted = writer.equals(owner(real));
        for (Path above = real.getParent(); above != null; above = above.getParent()) {
          trusted &= owner(above).equals(ROOT);
        }
      }
      return trusted && Objects.equals(inode, inode(real)) ? Optional.of(real) : Optional.empty();
    } catch (IOException gone) {
      return Optional.empty();
    }
  }

  private static Object owner(Path file) throws IOException {
    return Files.getAttribute(file, "unix:uid", LinkOption.NOFOLLOW_LINKS);
  }

  private static @Nullable String inode(Path folder) {
    try {
      return String.valueOf(Files.getAttribute(folder, "fileKey"));
    } catch (IOException absent) {
      return null;
    }
  }
}
