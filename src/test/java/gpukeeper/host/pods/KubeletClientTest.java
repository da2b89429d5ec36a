package gpukeeper.host.pods;

import static gpukeeper.host.pods.FakeKubelet.field;
import static gpukeeper.host.pods.FakeKubelet.framed;
import static gpukeeper.host.pods.FakeKubelet.text;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import gpukeeper.util.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class KubeletClientTest {
  private static final Allocation TRAIN = plugin("train", "nvidia.com/gpu", "GPU-a");
  private static final Duration PATIENT = Duration.ofMinutes(1);

  private Path socket;
  private FakeKubelet kubelet;
  private KubeletClient client;

  @BeforeEach
  void start(@TempDir Path dir) throws IOException {
    socket = dir.resolve("kubelet.sock");
    kubelet = new FakeKubelet(socket).lists(TRAIN);
    client = new KubeletClient(socket, PATIENT);
  }

  @AfterEach
  void stop() throws IOException {
    kubelet.close();
  }

  private static Allocation plugin(String pod, String resource, String id) {
    return new Allocation("vision", pod, "main", new Device(resource, id, ""));
  }

  @Test
  void givesOnlyGpusAndEachOnce() throws IOException {
    kubelet.lists(
        TRAIN,
        TRAIN,
        plugin("rdma", "nvidia.com/rdma_shared_device_a", "0"),
        plugin("amd", "amd.com/gpu", "GPU-b"),
        new Allocation("a", "imex", "c", new Device("compute-domain.nvidia.com", "gpu-0", "n")));
    assertThat(client.list()).containsExactly(TRAIN);

    byte[] devices = field(1, text(1, "nvidia.com/gpu"), text(2, "GPU-b"), text(2, "GPU-a"));
    kubelet.answers(framed(devices), "0");
    assertThat(client.allocatable()).map(Device::id).containsExactly("GPU-a", "GPU-b");
  }

  @Test
  void readsAnAnswerOfManyFrames() throws IOException {
    Allocation[] many =
        IntStream.range(0, 1000)
            .mapToObj(n -> plugin("pod-" + n, "nvidia.com/gpu.shared", "GPU-a::" + n))
            .toArray(Allocation[]::new);
    kubelet.lists(many);
    assertThat(client.list()).containsExactly(many);
  }

  @Test
  void keepsItsConnectionUntilTheKubeletRestarts() throws IOException {
    client.list();
    long first = client.connection();
    client.list();
    assertThat(client.connection()).isEqualTo(first);

    kubelet.close();
    kubelet = new FakeKubelet(socket).lists(TRAIN);
    assertThat(client.list()).containsExactly(TRAIN);
    assertThat(client.connection()).isNotEqualTo(first);
  }

  @Test
  void noBadAnswerPassesForAnEmptyOne() throws IOException {
    kubelet.answers(new byte[0], "8");
    assertFails("gRPC status 8");
    kubelet.answers(new byte[0], "0");
    assertFails("not one gRPC message");
    kubelet.answers(new byte[] {0, 0, 0, 0, 9, 1}, "0");
    assertFails("not one gRPC message");
    kubelet.answers(framed(new byte[] {10, 99}), "0");
    assertFails("ended unexpectedly");
    kubelet.answers(null, "0");
    client = new KubeletClient(socket, Duration.ofMillis(50));
    assertFails("no answer");
    kubelet.close();
    client = new KubeletClient(socket, PATIENT);
    assertFails("refused");
  }

  private void assertFails(String why) {
    assertThatIOException()
        .isThrownBy(client::list)
        .withMessageContainingAll(socket.toString(), why);
  }

  @Test
  void theRelayIsForItsGroupAndOutlastsTheKubelet() throws IOException {
    Path own = socket.resolveSibling("relay.sock");
    List<String> log = new CopyOnWriteArrayList<>();
    new Relay(socket, own, log::add).close();
    try (Relay relay = new Relay(socket, own, log::add)) {
      Threads.start("relay", () -> assertThatIOException().isThrownBy(relay::serve));
      assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(own)))
          .isEqualTo("rw-rw----");
      client = new KubeletClient(own, PATIENT);
      assertThat(client.list()).containsExactly(TRAIN);

      kubelet.close();
      for (int tries = 0; tries < 20; tries++) {
        assertThatIOException().isThrownBy(client::list).withMessageNotContaining("no answer");
      }
      kubelet = new FakeKubelet(socket).lists(TRAIN);
      assertThat(client.list()).containsExactly(TRAIN);
    }
    assertThat(log).first().asString().startsWith("Cannot connect to " + socket);
  }

  @Test
  void theRelayReplacesNeitherAFileNorItsTarget() throws IOException {
    Path file = Files.writeString(socket.resolveSibling("file"), "kept");
    assertThatIOException().isThrownBy(() -> new Relay(socket, file, line -> {}));
    assertThatIOException().isThrownBy(() -> new Relay(socket, socket, line -> {}));
    assertThat(file).hasContent("kept");
    assertThat(client.list()).containsExactly(TRAIN);
  }
}
