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
    return find(DebianRoot.TRIXIE.path(), "libnvidia-ml.so.1");
  }

  /** The same for {@code libcuda.so.1}. */
  public static Path cudaLibrary() {
    return find(Host.cached("debian-root.sh", "libcuda"), "libcuda.so.1");
  }

  public static Path ptxas(String version) {
    return Host.cached("ptxas.sh", version);
  }

  private static Path find(Path root, String name) {
    Path libraries = root.resolve("usr/lib");
    return Host.unchecked(
        () -> {
          try (Stream<Path> architectures = Files.list(libraries)) {
            return architectures
                .map(folder -> folder.resolve("nvidia/current/" + name))
                .filter(Files::exists)
                .findFirst()
                .orElseThrow(() -> new AssertionError("No " + name + " under " + libraries));
          }
        });
  }
}
