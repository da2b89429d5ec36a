package gpukeeper.api;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import gpukeeper.node.Node;
import gpukeeper.util.Json;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Gives {@code top} the fast samples through the run folder, and costs nothing while nobody looks.
 * A viewer shows itself by a shared lock, which any user can take and which ends with the viewer.
 */
public final class LiveFeed {
  public static final Duration PERIOD = Duration.ofMillis(500);

  private static final Duration LOOK_FOR_VIEWERS = Duration.ofSeconds(2);
  private static final Duration SPAN = Duration.ofSeconds(12);

  private final Path viewers;
  private final Path samples;
  private @Nullable FileChannel door;

  public LiveFeed(RunFolder folder) {
    viewers = folder.path().resolve("top.lock");
    samples = folder.path().resolve("samples.json");
  }

  /** For the daemon. While someone looks, the status is to be kept as fresh as the samples. */
  public Duration round(Node node, Runnable renewStatus) {
    if (!feed(node)) {
      return LOOK_FOR_VIEWERS;
    }
    renewStatus.run();
    return PERIOD;
  }

  private boolean feed(Node node) {
    try {
      if (!isViewed()) {
        if (samples.toFile().exists()) {
          Files.delete(samples);
        }
        return false;
      }
      SafeFiles.replace(samples, Json.compact(Samples.of(node, SPAN)));
      return true;
    } catch (IOException unwritable) {
      // The status file's exporter has said so.
      return false;
    }
  }

  private boolean isViewed() throws IOException {
    if (door == null || !viewers.toFile().exists()) {
      if (door != null) {
        door.close();
        door = null;
      }
      if (!Files.exists(viewers)) {
        SafeFiles.create(viewers, SafeFiles.PUBLIC).close();
      }
      door = FileChannel.open(viewers, WRITE, NOFOLLOW_LINKS);
    }
    try (FileLock nobodyLooks = door.tryLock()) {
      return nobodyLooks == null;
    }
  }

  /** For a viewer, which keeps the channel open for as long as it looks. */
  public FileChannel subscribe() throws IOException {
    FileChannel channel = FileChannel.open(viewers, READ, NOFOLLOW_LINKS);
    channel.lock(0, Long.MAX_VALUE, true);
    return channel;
  }

  public Optional<Samples> read() {
    try {
      return Optional.of(Json.read(samples, Samples.VERSION, Samples.class));
    } catch (IOException notYet) {
      return Optional.empty();
    }
  }
}
