package gpukeeper.host.pods;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.awaitility.Awaitility.await;

import com.google.protobuf.CodedOutputStream;
import gpukeeper.util.Threads;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/** Just enough HTTP/2 to give every call the same answer, which may be a bad one. */
public final class FakeKubelet implements AutoCloseable {
  private static final int DATA = 0;
  private static final int HEADERS = 1;
  private static final int SETTINGS = 4;
  private static final int END_STREAM = 1;
  private static final int END_HEADERS = 4;
  private static final int LONGEST_FRAME = 16384;

  private final ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
  private final List<SocketChannel> clients = new CopyOnWriteArrayList<>();
  private final Thread acceptor;
  private volatile byte @Nullable [] body = framed(new byte[0]);
  private volatile String status = "0";

  public FakeKubelet(Path socket) throws IOException {
    Files.createDirectories(socket.resolveSibling(""));
    Files.deleteIfExists(socket);
    server.bind(UnixDomainSocketAddress.of(socket));
    acceptor = Threads.start("fake-kubelet", this::accept);
  }

  public FakeKubelet lists(Allocation... allocations) {
    return answers(framed(encode(List.of(allocations))), "0");
  }

  /** With no body it never answers. */
  FakeKubelet answers(byte @Nullable [] bytes, String grpcStatus) {
    body = bytes;
    status = grpcStatus;
    return this;
  }

  static byte[] framed(byte[] message) {
    return ByteBuffer.allocate(5 + message.length)
        .put((byte) 0)
        .putInt(message.length)
        .put(message)
        .array();
  }

  /** Each as a pod of its own, with a CPU that is to be skipped. */
  static byte[] encode(List<Allocation> allocations) {
    ByteArrayOutputStream reply = new ByteArrayOutputStream();
    for (Allocation it : allocations) {
      Device device = it.device();
      byte[] held =
          device.isDra()
              ? field(
                  5,
                  text(2, "claim"),
                  field(
                      4, text(2, device.resource()), text(3, device.pool()), text(4, device.id())))
              : field(2, text(1, device.resource()), text(2, device.id()));
      byte[] container = field(3, text(1, it.container()), new byte[] {3 << 3, 7}, held);
      reply.writeBytes(field(1, text(1, it.pod()), text(2, it.namespace()), container));
    }
    return reply.toByteArray();
  }

  static byte[] text(int number, String text) {
    return field(number, text.getBytes(UTF_8));
  }

  static byte[] field(int number, byte[]... parts) {
    ByteArrayOutputStream inner = new ByteArrayOutputStream();
    Arrays.stream(parts).forEach(inner::writeBytes);
    byte[] bytes = new byte[CodedOutputStream.computeByteArraySize(number, inner.toByteArray())];
    try {
      CodedOutputStream.newInstance(bytes).writeByteArray(number, inner.toByteArray());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes;
  }

  private void accept() {
    try {
      while (true) {
        SocketChannel client = server.accept();
        clients.add(client);
        Threads.start("fake-kubelet", () -> serve(client));
      }
    } catch (IOException closed) {
      // The test is over.
    }
  }

  private void serve(SocketChannel client) {
    try (client) {
      read(client, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".length());
      send(client, SETTINGS, 0, 0, new byte[0]);
      while (true) {
        ByteBuffer head = read(client, 9);
        read(client, head.getInt(0) >>> 8);
        byte[] reply = body;
        if (head.get(3) == SETTINGS && head.get(4) == 0) {
          send(client, SETTINGS, 1, 0, new byte[0]);
        } else if (head.get(3) == DATA && reply != null) {
          reply(client, head.getInt(5), reply);
        }
      }
    } catch (IOException gone) {
      // The client has left.
    }
  }

  private void reply(SocketChannel client, int stream, byte[] reply) throws IOException {
    byte[] ok = {(byte) 0x88};
    send(client, HEADERS, END_HEADERS, stream, ok);
    for (int at = 0; at < reply.length; at += LONGEST_FRAME) {
      int end = Math.min(reply.length, at + LONGEST_FRAME);
      send(client, DATA, 0, stream, Arrays.copyOfRange(reply, at, end));
    }
    String trailer = "\0\13grpc-status" + (char) status.length() + status;
    send(client, HEADERS, END_HEADERS | END_STREAM, stream, trailer.getBytes(UTF_8));
  }

  private static ByteBuffer read(SocketChannel client, int count) throws IOException {
    ByteBuffer bytes = ByteBuffer.allocate(count);
    while (bytes.hasRemaining()) {
      if (client.read(bytes) < 0) {
        throw new IOException("closed");
      }
    }
    return bytes;
  }

  private static void send(SocketChannel client, int type, int flags, int stream, byte[] payload)
      throws IOException {
    ByteBuffer frame = ByteBuffer.allocate(9 + payload.length);
    frame.putInt(payload.length << 8 | type).put((byte) flags).putInt(stream).put(payload);
    client.write(frame.flip());
  }

  /** It leaves its socket's file, as a kubelet does. */
  @Override
  public void close() throws IOException {
    server.close();
    // The socket listens until its blocked accept has returned.
    await().pollInterval(Duration.ofMillis(1)).until(() -> !acceptor.isAlive());
    for (SocketChannel client : clients) {
      client.close();
    }
  }
}
