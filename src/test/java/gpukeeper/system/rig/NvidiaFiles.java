package gpukeeper.system.rig;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** NVIDIA's own header and library, fetched on first use. */
public final class NvidiaFiles {
  private NvidiaFiles() {}

  /** The folder that holds {@code nvml.h} 13.2 and nothing else. */
  public static Path headerFolder() {
    return Host.cached("nvidia-header.sh", "nvml");
  }

  /** The same for {@code cuda.h}. */
  public static Path cudaHeaderFolder() {
    return Host.cached("nvidia-header.sh", "cuda");
  }

  /** The real {@code libnvidia-ml.so.1} of driver 550. It loads on the host, without a driver. */
  public static Path library() {
    Path libraries = DebianRoot.TRIXIE.path().resolve("usr/lib");
    return Host.unchecked(
        () -> {
          try (Stream<Path> architectures = Files.list(libraries)) {
            return architectures
                .map(folder -> folder.resolve("nvidia/current/libnvidia-ml.so.1"))
                .filter(Files::exists)
                .findFirst()
                .orElseThrow(() -> new AssertionError("No libnvidia-ml.so.1 under " + libraries));
          }
        });
  }
}
