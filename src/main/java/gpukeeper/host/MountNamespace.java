package gpukeeper.host;

import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** The mounts that one process sees, from its {@code mountinfo}, which every user may read. */
public final class MountNamespace {
  private static final Pattern LINE =
      Pattern.compile("(?dm)^(\\d++) \\d++ (\\S++) (/[^ \n]*+) (/[^ \n]*+) ");

  /**
   * A folder of a file system, and where it is shown. They are no paths, since a container may have
   * names that this process's character set cannot spell.
   */
  private record Mount(String id, String device, String root, String point) {}

  private final List<Mount> mounts;

  MountNamespace(String mountinfo) {
    mounts =
        LINE.matcher(mountinfo)
            .results()
            .map(
                line ->
                    new Mount(
                        line.group(1), line.group(2), folder(line.group(3)), folder(line.group(4))))
            .toList();
  }

  /** No two namespaces have a mount with the same id. */
  public boolean isSameAs(MountNamespace other) {
    return mounts.stream()
        .anyMatch(
            mount -> other.mounts.stream().anyMatch(theirs -> theirs.id().equals(mount.id())));
  }

  /** Whether a folder of this name is mounted, or is a mount point. */
  public boolean hasVolume(String name) {
    String end = "/" + name + "/";
    return mounts.stream().anyMatch(it -> it.root().endsWith(end) || it.point().endsWith(end));
  }

  /** The names that {@code other} has for a path. Where nothing is known, it is the same. */
  List<Path> pathsIn(MountNamespace other, Path path) {
    String folder = path + "/";
    Mount mount = at(folder).orElse(null);
    if (mount == null || isSameAs(other)) {
      return List.of(path);
    }
    String onDevice = mount.root() + folder.substring(mount.point().length());
    return other.mounts.stream()
        .filter(theirs -> theirs.device().equals(mount.device()))
        .filter(theirs -> onDevice.startsWith(theirs.root()))
        .flatMap(
            theirs ->
                Optional.of(theirs.point() + onDevice.substring(theirs.root().length()))
                    .filter(name -> other.at(name).equals(Optional.of(theirs)))
                    .stream())
        .flatMap(name -> path(name).stream())
        .toList();
  }

  /** The deepest, and of several in one place the last. */
  private Optional<Mount> at(String folder) {
    return mounts.stream()
        .filter(mount -> folder.startsWith(mount.point()))
        .reduce((best, next) -> next.point().length() >= best.point().length() ? next : best);
  }

  private static Optional<Path> path(String name) {
    try {
      return Optional.of(Path.of(name));
    } catch (InvalidPathException unspellable) {
      return Optional.empty();
    }
  }

  /** With a slash at its end. */
  private static String folder(String escaped) {
    String name = Mounts.plain(escaped);
    return name.endsWith("/") ? name : name + "/";
  }
}
