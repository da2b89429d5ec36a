package gpukeeper.util;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;

/**
 * A lock between processes and threads that ends with its holder's process. Only the folder's owner
 * can take it.
 */
public final class FolderLock implements AutoCloseable {
  private static final Duration STEP = Duration.ofMillis(10);

  /** A second thread that so much as closed one of these files would end the first one's lock. */
  private static final Set<Path> OPEN = ConcurrentHashMap.newKeySet();

  private final Path file;
  private final FileChannel channel;

  private FolderLock(Path file, FileChannel channel) {
    this.file = file;
    this.channel = channel;
  }

  /** Empty if another still holds it after {@code patience}. Makes the folder. */
  public static Optional<FolderLock> take(Path file, Duration patience) throws IOException {
    long deadline = System.nanoTime() + patience.toNanos();
    Path whole = file.toAbsolutePath();
    if (!Threads.await(() -> OPEN.add(whole), STEP, patience)) {
      return Optional.empty();
    }
    Optional<FileChannel> channel = Optional.empty();
    try {
      channel = lock(file, deadline);
      return channel.map(locked -> new FolderLock(whole, locked));
    } finally {
      if (channel.isEmpty()) {
        OPEN.remove(whole);
      }
    }
  }

  private static Optional<FileChannel> lock(Path file, long deadline) throws IOException {
    SafeFiles.makeFolder(Objects.requireNonNull(file.toAbsolutePath().getParent()));
    try {
      SafeFiles.create(file, SafeFiles.PRIVATE).close();
    } catch (FileAlreadyExistsException asUsual) {
      // Made once, and never removed.
    }
    FileChannel channel = FileChannel.open(file, WRITE, NOFOLLOW_LINKS);
    boolean taken = false;
    try {
      taken = channel.tryLock() != null;
      while (!taken && System.nanoTime() - deadline < 0) {
        LockSupport.parkNanos(STEP.toNanos());
        taken = channel.tryLock() != null;
      }
      return taken ? Optional.of(channel) : Optional.empty();
    } finally {
      if (!taken) {
        channel.close();
      }
    }
  }

  @Override
  public void close() throws IOException {
    if (channel.isOpen()) {
      try {
        channel.close();
      } finally {
        OPEN.remove(file);
      }
    }
  }
}
