package gpukeeper.host;

import java.nio.file.Path;

/** What the node is called. */
public final class HostName {
  private HostName() {}

  /** From the kernel, since Java would ask the name service and may wait for it. */
  public static String get() {
    String node = System.getenv().getOrDefault("NODE_NAME", "");
    return node.isEmpty() ? SmallFiles.line(Path.of("/proc/sys/kernel/hostname")).orElse("") : node;
  }
}
