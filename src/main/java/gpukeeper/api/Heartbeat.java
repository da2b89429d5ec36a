package gpukeeper.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.READ;

import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A file whose lock says that a daemon runs, and whose line says when it last reported. */
final class Heartbeat {
  private final Path file;
  private @Nullable FileChannel held;

  Heartbeat(Path file) {
    this.file = file;
  }

  /** For the daemon. The line never gets shorter, so it is written in place. */
  void beat() throws IOException {
    String line = BootTime.now().map(BootTime::line).orElse("");
    if (held != null && Files.exists(file)) {
      SafeFiles.writeAll(held.position(0), line);
    } else {
      hold(line);
    }
  }

  /** The kernel ends this lock with the process. It is taken before anyone can see the file. */
  private void hold(String line) throws IOException {
    if (held != null) {
      held.close();
      held = null;
    }
    Path draft = file.resolveSibling(file.getFileName() + SafeFiles.DRAFT_ENDING);
    Files.deleteIfExists(draft);
    FileChannel channel = SafeFiles.create(draft, SafeFiles.PUBLIC);
    try {
      if (channel.tryLock() != null) {
        SafeFiles.writeAll(channel, line);
        Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        held = channel;
      }
    } finally {
      if (held == null) {
        channel.close();
      }
    }
  }

  boolean isHeld() throws IOException {
    try {
      SafeFiles.requireRegular(file);
      // Java refuses a lock while another of its threads tries the same.
      synchronized (Heartbeat.class) {
        try (FileChannel channel = FileChannel.open(file, READ, NOFOLLOW_LINKS)) {
          return channel.tryLock(0, Long.MAX_VALUE, true) == null;
        }
      }
    } catch (NoSuchFileException never) {
      return false;
    }
  }

  /** Empty where the daemon and this process do not read the same clock. */
  Optional<Duration> age() throws IOException {
    return BootTime.parse(new String(SafeFiles.read(file), UTF_8))
        .flatMap(
            beat ->
                BootTime.now()
                    .filter(now -> now.boot().equals(beat.boot()))
                    .map(now -> now.uptime().minus(beat.uptime())))
        .filter(age -> !age.isNegative());
  }
}
