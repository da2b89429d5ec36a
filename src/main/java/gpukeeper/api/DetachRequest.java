package gpukeeper.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/**
 * The file that keeps the daemon off the driver. It names who asked and in which boot, so that it
 * holds across a restart and ends with the boot, also in a run folder that outlives it.
 */
public final class DetachRequest {
  private static final String ENFORCE = "enforce";
  private static final String RESET = "reset";

  private final Path file;
  private final String boot;

  DetachRequest(Path file, String boot) {
    this.file = file;
    this.boot = boot;
  }

  /** A command that finds no daemon knows only the kernel's boot, and not a --sys-root's. */
  public boolean stands() {
    if (!Files.exists(file)) {
      return false;
    }
    List<String> lines = lines();
    return lines.size() < 2
        || ((lines.get(1).equals(boot) || lines.get(1).equals(kernelsBoot())) && !hasLapsed(lines));
  }

  /** A reset's third line is the uptime, in seconds, at which it ends by itself. */
  private static boolean hasLapsed(List<String> lines) {
    return lines.size() > 2
        && lines.get(2).matches("\\d{1,18}")
        && uptime().toSeconds() >= Long.parseLong(lines.get(2));
  }

  private static Duration uptime() {
    return BootTime.now().map(BootTime::uptime).orElse(Duration.ZERO);
  }

  public boolean isForReset() {
    return lines().indexOf(RESET) == 0;
  }

  /** Such a detach {@code enforce} may end, unlike an operator's. */
  public boolean isForDrain() {
    return lines().indexOf(ENFORCE) == 0;
  }

  public void make() throws IOException {
    write("operator", "");
  }

  public void makeForDrain() throws IOException {
    write(ENFORCE, "");
  }

  public void makeForReset(Duration length) throws IOException {
    write(RESET, uptime().plus(length).toSeconds() + "\n");
  }

  public void withdraw() throws IOException {
    Files.deleteIfExists(file);
  }

  private void write(String by, String more) throws IOException {
    SafeFiles.replace(
        file, by + "\n" + (boot.equals("unknown") ? kernelsBoot() : boot) + "\n" + more);
  }

  private List<String> lines() {
    try {
      return new String(SafeFiles.read(file), UTF_8).lines().limit(3).toList();
    } catch (IOException unreadable) {
      return List.of();
    }
  }

  private String kernelsBoot() {
    return BootTime.now().map(BootTime::boot).orElse(boot);
  }
}
