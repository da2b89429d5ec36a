package gpukeeper.util;

import static java.nio.file.StandardWatchEventKinds.ENTRY_CREATE;
import static java.nio.file.StandardWatchEventKinds.ENTRY_DELETE;
import static java.nio.file.StandardWatchEventKinds.ENTRY_MODIFY;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.WatchKey;
import java.nio.file.WatchService;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Waits for a file to change, at no cost while it does not. One thread uses it. */
public final class FileChanges implements AutoCloseable {
  /** For changes that inotify does not tell of, and for a file that cannot be opened. */
  private static final long SLOW_POLL_MILLIS = 1000;

  private static final long POLL_WITHOUT_INOTIFY_MILLIS = 200;

  /** Bounds the cost of a busy neighbour in the same folder. */
  private static final long BREATH_MILLIS = 50;

  private final Path file;
  private @Nullable WatchService service;
  private @Nullable WatchKey folder;

  public FileChanges(Path file) {
    this.file = file;
  }

  /** Returns when the file may have changed, and within about a second. */
  public void await() throws InterruptedException {
    WatchService watching = service;
    if (watching != null && folder != null && folder.isValid()) {
      Thread.sleep(BREATH_MILLIS);
      WatchKey changed = watching.poll(SLOW_POLL_MILLIS, TimeUnit.MILLISECONDS);
      if (changed != null) {
        changed.pollEvents();
        changed.reset();
      }
    } else if (!Files.isRegularFile(file)) {
      Thread.sleep(SLOW_POLL_MILLIS);
    } else if (!watch()) {
      Thread.sleep(POLL_WITHOUT_INOTIFY_MILLIS);
    }
  }

  private boolean watch() {
    try {
      if (service == null) {
        service = file.getFileSystem().newWatchService();
      }
      folder =
          Objects.requireNonNull(file.toRealPath().getParent())
              .register(service, ENTRY_CREATE, ENTRY_MODIFY, ENTRY_DELETE);
      return true;
    } catch (IOException overTheUsersLimit) {
      return false;
    }
  }

  @Override
  public void close() {
    try {
      if (service != null) {
        service.close();
      }
    } catch (IOException e) {
      // Nothing was written through it.
    }
  }
}
