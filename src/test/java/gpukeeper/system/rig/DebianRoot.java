package gpukeeper.system.rig;

import java.nio.file.Path;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** A cached Debian installation with real daemons in it. Tests never change it. */
public enum DebianRoot {
  /** HTCondor 23.9, Slurm 24.11, Prometheus and NVIDIA's library. */
  TRIXIE,
  /** HTCondor 25.14 and Slurm 26.05. */
  FORKY;

  @SuppressWarnings("ImmutableEnumChecker") // set once, to spare a script run for each use
  private @Nullable Path path;

  /** The root's folder. The first call on a machine builds it, which takes minutes. */
  public synchronized Path path() {
    if (path == null) {
      path = Host.cached("debian-root.sh", suite());
    }
    return path;
  }

  String suite() {
    return name().toLowerCase(Locale.ROOT);
  }
}
