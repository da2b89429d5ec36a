package gpukeeper.host.pods;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import gpukeeper.util.Text;
import gpukeeper.util.Threads;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpURI;
import org.eclipse.jetty.http.HttpVersion;
import org.eclipse.jetty.http.MetaData;
import org.eclipse.jetty.http2.ErrorCode;
import org.eclipse.jetty.http2.HTTP2Session;
import org.eclipse.jetty.http2.api.Session;
import org.eclipse.jetty.http2.api.Stream;
import org.eclipse.jetty.http2.client.HTTP2Client;
import org.eclipse.jetty.http2.frames.DataFrame;
import org.eclipse.jetty.http2.frames.HeadersFrame;
import org.eclipse.jetty.http2.frames.ResetFrame;
import org.eclipse.jetty.io.Transport;
import org.eclipse.jetty.util.BufferUtil;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.ssl.SslContextFactory;
import org.eclipse.jetty.util.thread.ScheduledExecutorScheduler;
import org.jspecify.annotations.Nullable;

/** Unary gRPC calls with an empty request, over a unix socket. The connection is kept. */
final class Grpc {
  /** Before each message: whether it is compressed, and its length. */
  private static final int PREFIX = 5;

  /** gRPC's usual limit. */
  private static final int LONGEST_REPLY = 4 << 20;

  private static @Nullable HTTP2Client shared;

  private static final AtomicLong CONNECTIONS = new AtomicLong();

  private final Path socket;
  private final Duration patience;
  private @Nullable Session session;
  private long connection;

  Grpc(Path socket, Duration patience) {
    this.socket = socket;
    this.patience = patience;
  }

  /** Tells the connection of the last call from every other. */
  synchronized long connection() {
    return connection;
  }

  /** Returns the reply's message. */
  synchronized byte[] call(String method) throws IOException {
    long deadline = System.nanoTime() + patience.toNanos();
    Session kept = session;
    if (kept != null) {
      try {
        return call(kept, method, deadline);
      } catch (IOException e) {
        // A server that has restarted since is worth a new connection.
        if (System.nanoTime() - deadline >= 0) {
          throw e;
        }
      }
    }
    connection = CONNECTIONS.incrementAndGet();
    CompletableFuture<Session> connecting =
        client()
            .connect(
                new Transport.TCPUnix(socket),
                null,
                UnixDomainSocketAddress.of(socket),
                new Session.Listener() {});
    try {
      return call(await(connecting, deadline), method, deadline);
    } catch (IOException e) {
      var unused = connecting.thenAccept(Grpc::drop);
      throw e;
    }
  }

  private byte[] call(Session over, String method, long deadline) throws IOException {
    session = null;
    HttpFields fields =
        HttpFields.build().put("content-type", "application/grpc").put("te", "trailers");
    MetaData request =
        new MetaData.Request(
            "POST", HttpURI.from("http://localhost/" + method), HttpVersion.HTTP_2, fields);
    Reply reply = new Reply();
    try {
      Stream stream =
          await(over.newStream(new HeadersFrame(request, null, false), reply), deadline);
      DataFrame empty = new DataFrame(stream.getId(), ByteBuffer.allocate(PREFIX), true);
      // A stream that began as its connection ended may hear of that in no other way.
      await(stream.data(empty), deadline);
      byte[] message = await(reply.message, deadline);
      session = over;
      return message;
    } catch (IOException e) {
      drop(over);
      throw e;
    }
  }

  /** Without the farewell, for which a server that hangs would keep it open. */
  private static void drop(Session session) {
    ((HTTP2Session) session).getEndPoint().close();
  }

  private <T> T await(CompletableFuture<T> result, long deadline) throws IOException {
    try {
      return result.get(deadline - System.nanoTime(), NANOSECONDS);
    } catch (TimeoutException e) {
      throw new IOException("no answer within " + patience.toSeconds() + " s", e);
    } catch (ExecutionException e) {
      String why = e.getCause() instanceof IOException cause ? cause.getMessage() : null;
      throw new IOException(Objects.requireNonNullElse(why, "the connection was closed"), e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted");
    }
  }

  private static synchronized HTTP2Client client() throws IOException {
    if (shared == null) {
      HTTP2Client client = new HTTP2Client();
      // Jetty's own pool would load JMX, and its own TLS every root certificate.
      client.setExecutor(Executors.newCachedThreadPool(work -> Threads.unstarted("kubelet", work)));
      client.getClientConnector().setSslContextFactory(new NoTls());
      client.setScheduler(new ScheduledExecutorScheduler("kubelet-timer", true));
      try {
        client.start();
      } catch (Exception e) {
        throw new IOException(e);
      }
      shared = client;
    }
    return shared;
  }

  private static final class NoTls extends SslContextFactory.Client {
    @Override
    protected void doStart() {}
  }

  private static final class Reply implements Stream.Listener {
    private final CompletableFuture<byte[]> message = new CompletableFuture<>();
    private final ByteArrayOutputStream body = new ByteArrayOutputStream();

    @Override
    public void onHeaders(Stream stream, HeadersFrame frame) {
      HttpFields fields = frame.getMetaData().getHttpFields();
      if (!frame.isEndStream()) {
        stream.demand();
      } else if (!"0".equals(fields.get("grpc-status"))) {
        String said = Objects.toString(fields.get("grpc-message"), "");
        fail(Text.oneLine("gRPC status " + fields.get("grpc-status") + " " + said, 200));
      } else {
        finish(body.toByteArray());
      }
    }

    private void finish(byte[] bytes) {
      if (bytes.length < PREFIX
          || bytes[0] != 0
          || ByteBuffer.wrap(bytes).getInt(1) != bytes.length - PREFIX) {
        fail("the answer is not one gRPC message");
      } else {
        message.complete(Arrays.copyOfRange(bytes, PREFIX, bytes.length));
      }
    }

    @Override
    public void onDataAvailable(Stream stream) {
      Stream.Data data = stream.readData();
      if (data != null) {
        body.writeBytes(BufferUtil.toArray(data.frame().getByteBuffer()));
        data.release();
      }
      if (body.size() > LONGEST_REPLY) {
        fail("the answer is too long");
      } else if (data == null || !data.frame().isEndStream()) {
        stream.demand();
      }
    }

    @Override
    public void onReset(Stream stream, ResetFrame frame, Callback callback) {
      fail("the call was refused: " + ErrorCode.toString(frame.getError(), "unknown"));
      callback.succeeded();
    }

    @Override
    public void onFailure(Stream stream, int error, String why, Throwable e, Callback callback) {
      fail("the connection was closed");
      callback.succeeded();
    }

    private void fail(String why) {
      message.completeExceptionally(new IOException(why));
    }
  }
}
