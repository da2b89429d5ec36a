package gpukeeper.host.pods;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import gpukeeper.util.Threads;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Objects;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;

/** Lends root's socket to this process's group. It copies bytes, and understands none of them. */
public final class Relay implements AutoCloseable {
  private static final int MOST_CLIENTS = 16;

  private final Path target;
  private final Consumer<String> log;
  private final ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
  private final Semaphore room = new Semaphore(MOST_CLIENTS);
  private volatile boolean reached = true;

  /** It takes the place of a socket that an earlier relay left at {@code own}. */
  public Relay(Path target, Path own, Consumer<String> log) throws IOException {
    this.target = target;
    this.log = log;
    if (Files.exists(own, LinkOption.NOFOLLOW_LINKS)
        && (!Files.readAttributes(own, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS)
                .isOther()
            || (Files.exists(target) && Files.isSameFile(own, target)))) {
      throw new IOException("something other than a relay's socket is there");
    }
    // Made where nobody can reach it, since the umask decides its first mode.
    Path hidden =
        Files.createTempDirectory(Objects.requireNonNull(own.toAbsolutePath().getParent()), "");
    Path made = hidden.resolve("s");
    try {
      server.bind(UnixDomainSocketAddress.of(made));
      Files.setPosixFilePermissions(made, PosixFilePermissions.fromString("rw-rw----"));
      Files.move(made, own, ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(made);
      Files.delete(hidden);
    }
  }

  /** Ends only with an exception. */
  public void serve() throws IOException {
    while (true) {
      room.acquireUninterruptibly();
      SocketChannel client = server.accept();
      Threads.start("relay", () -> join(client));
    }
  }

  /** Each client has a connection of its own, so a restart of the target costs it only that. */
  private void join(SocketChannel client) {
    try (client;
        SocketChannel upstream = SocketChannel.open(UnixDomainSocketAddress.of(target))) {
      report(true, "Connected to " + target + ".");
      Threads.start("relay", () -> copy(upstream, client));
      copy(client, upstream);
    } catch (IOException e) {
      report(false, "Cannot connect to " + target + ": " + e.getMessage() + ".");
    } finally {
      room.release();
    }
  }

  private void report(boolean connected, String change) {
    if (reached != connected) {
      reached = connected;
      log.accept(change);
    }
  }

  private static void copy(SocketChannel from, SocketChannel to) {
    ByteBuffer buffer = ByteBuffer.allocate(16 * 1024);
    try (from;
        to) {
      while (from.read(buffer.clear()) >= 0) {
        // A blocking socket takes all of it.
        to.write(buffer.flip());
      }
    } catch (IOException closed) {
      // The other side learns of it by its own connection's end.
    }
  }

  @Override
  public void close() throws IOException {
    server.close();
  }
}
