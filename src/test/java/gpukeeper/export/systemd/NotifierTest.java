package gpukeeper.export.systemd;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import com.sun.jna.NativeLibrary;
import gpukeeper.export.Exporter;
import gpukeeper.node.NodeState;
import gpukeeper.testing.Nodes;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(60)
class NotifierTest {
  private static final short AF_UNIX = 1;
  private static final int SOCK_DGRAM = 2;
  private static final int MSG_DONTWAIT = 0x40;

  private final int socket = libc("socket", (int) AF_UNIX, SOCK_DGRAM, 0);

  @AfterEach
  void close() {
    libc("close", socket);
  }

  @Test
  void feedsTheWatchdogOnceReadyAndOnlyWhileAlive(@TempDir Path dir) throws Exception {
    String name = dir.resolve("notify").toString();
    bind(name);
    AtomicBoolean ready = new AtomicBoolean();
    AtomicBoolean alive = new AtomicBoolean(true);
    NodeState state = Nodes.of(List.of());
    Exporter notifier =
        Notifier.of(
                Map.of("NOTIFY_SOCKET", name, "WATCHDOG_USEC", "4000000"), ready::get, alive::get)
            .orElseThrow();

    notifier.export(state);
    assertThat(received()).isEmpty();
    ready.set(true);
    assertThat(notifier.export(state)).hasSeconds(1);
    assertThat(received()).containsExactly("READY=1");
    for (boolean works : List.of(true, false, false, true)) {
      alive.set(works);
      notifier.export(state);
      assertThat(received()).isEqualTo(works ? List.of("WATCHDOG=1") : List.of());
    }
  }

  @Test
  void reachesAnAbstractSocket() throws Exception {
    String name = UUID.randomUUID().toString();
    bind("\0" + name);
    new NotifySocket("@" + name).send("READY=1");
    assertThat(received()).containsExactly("READY=1");
  }

  @Test
  void saysWhyItCannotSend(@TempDir Path dir) {
    assertThatIOException()
        .isThrownBy(() -> new NotifySocket("notify"))
        .withMessageContaining("not the name of a Unix socket");
    assertThatIOException().isThrownBy(() -> new NotifySocket(dir + "/gone").send("READY=1"));
    assertThatIOException()
        .isThrownBy(() -> new NotifySocket("/" + "x".repeat(200)).send("READY=1"));
  }

  private void bind(String name) {
    byte[] path = name.getBytes(UTF_8);
    ByteBuffer address = ByteBuffer.allocate(2 + path.length).order(ByteOrder.nativeOrder());
    address.putShort(AF_UNIX).put(path);
    assertThat(libc("bind", socket, address.array(), address.capacity())).isZero();
  }

  private List<String> received() {
    List<String> messages = new ArrayList<>();
    byte[] buffer = new byte[100];
    int length;
    while ((length = libc("recv", socket, buffer, (long) buffer.length, MSG_DONTWAIT)) >= 0) {
      messages.add(new String(buffer, 0, length, UTF_8));
    }
    return messages;
  }

  private static int libc(String function, Object... arguments) {
    return NativeLibrary.getProcess().getFunction(function).invokeInt(arguments);
  }
}
