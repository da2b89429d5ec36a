package gpukeeper.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * The file that keeps the daemon off the driver. It names who asked and in which boot, so that it
 * holds across a restart and ends with the boot, also in a run folder that outlives it.
 */
public final class DetachRequest {
  private static final String ENFORCE = "enforce";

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
    return lines.size() < 2 || lines.get(1).equals(boot) || lines.get(1).equals(kernelsBoot());
  }

  /** Such a detach {@code enforce} may end, unlike an operator's. */
  public boolean isForDrain() {
    return lines().indexOf(ENFORCE) == 0;
  }

  public void make() throws IOException {
    write("operator");
  }

  public void makeForDrain() throws IOException {
    write(ENFORCE);
  }

  public void withdraw() throws IOException {
    Files.deleteIfExists(file);
  }

  private void write(String by) throws IOException {
    SafeFiles.replace(file, by + "\n" + (boot.equals("unknown") ? kernelsBoot() : boot) + "\n");
  }

  private List<String> lines() {
    try {
      return new String(SafeFiles.read(file), UTF_8).lines().limit(2).toList();
    } catch (IOException unreadable) {
      return List.of();
    }
  }

  private String kernelsBoot() {
    return BootTime.now().map(BootTime::boot).orElse(boot);
  }
}
