package gpukeeper.host.pods;

import gpukeeper.util.Clock;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Asks the kubelet, on another thread than the one that looks, since it may hang. */
public final class Kubelet {
  /** A kubelet's restart, or a relay that starts after the daemon, is worth no notice. */
  private static final long QUIET = Duration.ofSeconds(15).toNanos();

  /**
   * @param connection changes with each new one, which may be to a kubelet that has just started
   */
  record Answer(List<Allocation> allocations, long connection, long nanos) {}

  private final List<Path> sockets;
  private final Predicate<Allocation> ignored;
  private final Pods pods;
  private final Clock clock;
  private @Nullable KubeletClient client;
  private long answeredAt;

  /** It uses the first of {@code sockets} that there is. */
  public Kubelet(List<Path> sockets, Predicate<Allocation> ignored, Pods pods, Clock clock) {
    this.sockets = sockets;
    this.ignored = ignored;
    this.pods = pods;
    this.clock = clock;
    answeredAt = clock.nanos();
    pods.awaitKubelet();
  }

  /** Throws once there has been no answer for a while. */
  public void ask() throws IOException {
    try {
      KubeletClient kubelet = client();
      List<Allocation> listed = kubelet.list().stream().filter(ignored.negate()).toList();
      answeredAt = clock.nanos();
      pods.take(new Answer(listed, kubelet.connection(), answeredAt));
    } catch (IOException e) {
      pods.missKubelet();
      if (clock.nanos() - answeredAt >= QUIET) {
        throw e;
      }
    }
  }

  /** Without a socket, the client's libraries are never loaded. */
  private KubeletClient client() throws IOException {
    Path socket =
        sockets.stream()
            .filter(Files::exists)
            .findFirst()
            .orElseThrow(
                () ->
                    new IOException(
                        "The kubelet's socket %s is missing, or closed to this user"
                            .formatted(sockets.get(sockets.size() - 1))));
    if (client == null || !client.socket().equals(socket)) {
      client = new KubeletClient(socket, KubeletClient.PATIENCE);
    }
    return client;
  }
}
