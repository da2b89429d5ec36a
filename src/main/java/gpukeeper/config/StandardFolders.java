package gpukeeper.config;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** The system's folders for root and wherever they exist; else the user's own, to try it out. */
final class StandardFolders {
  private static final Path SYSTEM_STATE = Path.of("/var/lib/gpukeeper");
  private static final Path SYSTEM_RUN = Path.of("/run/gpukeeper");

  private final Map<String, String> environment;
  private final boolean system;

  StandardFolders(Map<String, String> environment) {
    this.environment = environment;
    this.system = "root".equals(System.getProperty("user.name")) || Files.exists(SYSTEM_RUN);
  }

  Path state() {
    if (system) {
      return SYSTEM_STATE;
    }
    String home = environment.getOrDefault("HOME", System.getProperty("user.home"));
    String base = environment.getOrDefault("XDG_STATE_HOME", "");
    return (base.isEmpty() ? Path.of(home, ".local/state") : Path.of(base)).resolve("gpukeeper");
  }

  Path run() {
    if (system) {
      return SYSTEM_RUN;
    }
    String base = environment.getOrDefault("XDG_RUNTIME_DIR", "");
    return base.isEmpty() ? state().resolve("run") : Path.of(base, "gpukeeper");
  }
}
