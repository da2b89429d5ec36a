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
import java.util.concurrent.locks.LockSupport;

/** A lock between processes that ends with its holder. Only the folder's owner can take it. */
public final class FolderLock implements AutoCloseable {
  private final FileChannel channel;

  private FolderLock(FileChannel channel) {
    this.channel = channel;
  }

  /** Empty if another process still holds it after {@code patience}. Makes the folder. */
  public static Optional<FolderLock> take(Path file, Duration patience) throws IOException {
    SafeFiles.makeFolder(Objects.requireNonNull(file.toAbsolutePath().getParent()));
    try {
      SafeFiles.create(file, SafeFiles.PRIVATE).close();
    } catch (FileAlreadyExistsException asUsual) {
      // Made once, and never removed.
    }
    FileChannel channel = FileChannel.open(file, WRITE, NOFOLLOW_LINKS);
    long deadline = System.nanoTime() + patience.toNanos();
    boolean taken = false;
    try {
      taken = channel.tryLock() != null;
      while (!taken && System.nanoTime() - deadline < 0) {
        LockSupport.parkNanos(Duration.ofMillis(10).toNanos());
        taken = channel.tryLock() != null;
      }
      return taken ? Optional.of(new FolderLock(channel)) : Optional.empty();
    } finally {
      if (!taken) {
        channel.close();
      }
    }
  }

  @Override
  public void close() throws IOException {
    channel.close();
  }
}
