package gpukeeper.api;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.READ;

import gpukeeper.util.Json;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** How the daemon and the commands meet, so that file permissions are the access control. */
public final class RunFolder {
  /** How often the daemon renews the files while nothing changes. */
  public static final Duration PERIOD = Duration.ofSeconds(4);

  private final Path folder;
  private final Path heartbeat;
  private final Path detached;
  private @Nullable FileChannel held;
  private @Nullable FenceSummary announced;

  public RunFolder(Path folder) {
    this.folder = folder;
    this.heartbeat = folder.resolve("daemon.alive");
    this.detached = folder.resolve("detached");
  }

  public Path path() {
    return folder;
  }

  public Path machineAd() {
    return folder.resolve("machine.ad");
  }

  public Path status() {
    return folder.resolve("status.json");
  }

  /** Changes only when {@code enforce} has something new to act on. A path unit watches it. */
  public Path fences() {
    return folder.resolve("fences");
  }

  /** For the daemon. The status comes first, so that a live daemon never shows a dead one's. */
  public void publish(Report report) throws IOException {
    SafeFiles.replace(status(), Json.compact(report) + "\n");
    if (held == null || !Files.exists(heartbeat)) {
      holdHeartbeat();
    }
    if (report.ready()) {
      announce(FenceSummary.of(report));
    }
  }

  /** Comes last, so that the pass which it starts finds a live daemon and the new status. */
  private void announce(FenceSummary summary) throws IOException {
    if (!summary.equals(announced) || !Files.exists(fences())) {
      // A path unit misses a change while its service runs, but not a file that is there after it.
      SafeFiles.replace(folder.resolve("enforce-due"), "");
      SafeFiles.replace(fences(), Json.compact(summary) + "\n");
      announced = summary;
    }
  }

  /** The kernel ends this lock with the process. It is taken before anyone can see the file. */
  private void holdHeartbeat() throws IOException {
    if (held != null) {
      held.close();
      held = null;
    }
    Path draft = folder.resolve("daemon.alive.new");
    Files.deleteIfExists(draft);
    FileChannel channel = SafeFiles.create(draft, SafeFiles.PUBLIC);
    try {
      if (channel.tryLock() != null) {
        Files.move(draft, heartbeat, StandardCopyOption.ATOMIC_MOVE);
        held = channel;
      }
    } finally {
      if (held == null) {
        channel.close();
      }
    }
  }

  public IOException unwritable(Path file, String whoGets, IOException cause) {
    return new IOException(
        "Cannot write %s in %s: %s. Metrics go on, but %s no news. Free space or grant access there, or choose another --run-dir."
            .formatted(file.getFileName(), folder, SafeFiles.explain(cause), whoGets),
        cause);
  }

  /** For commands, of any user. */
  public boolean daemonRuns() throws IOException {
    try (FileChannel channel = FileChannel.open(heartbeat, READ, NOFOLLOW_LINKS)) {
      return channel.tryLock(0, Long.MAX_VALUE, true) == null;
    } catch (NoSuchFileException never) {
      return false;
    }
  }

  public Report read() throws IOException {
    return Json.read(status(), Report.VERSION, Report.class);
  }

  /** It holds across a restart of the daemon, and ends with the boot. */
  public boolean detachWanted() {
    return Files.exists(detached);
  }

  /** A detach that {@code enforce} may end, unlike an operator's, whose file is empty. */
  public void detachForDrain() throws IOException {
    SafeFiles.replace(detached, "enforce\n");
  }

  public boolean detachedForDrain() {
    return detached.toFile().length() > 0;
  }

  public void setDetachWanted(boolean wanted) throws IOException {
    if (wanted) {
      SafeFiles.replace(detached, "");
    } else {
      Files.deleteIfExists(detached);
    }
  }
}
