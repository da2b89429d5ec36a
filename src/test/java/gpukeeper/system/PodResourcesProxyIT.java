package gpukeeper.system;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.SystemdNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The shipped units under systemd. In the kubelet's place, a socket says one word. */
@Tag("long")
class PodResourcesProxyIT {
  private static final String SOCKET = "/run/gpukeeper-pod-resources.sock";

  @Test
  void onlyTheDaemonsUserReachesTheKubeletAndOnlyWhereThereIsOne(@TempDir Path work)
      throws IOException {
    try (SystemdNode node = new SystemdNode(work, Files.createDirectory(work.resolve("shared")))) {
      for (String unit : List.of(".service", "-pod-resources.service", "-pod-resources.socket")) {
        String text = Files.readString(Path.of("systemd/gpukeeper" + unit));
        node.write("/etc/systemd/system/gpukeeper" + unit, text);
      }
      node.write(
          "/etc/systemd/system/gpukeeper.service.d/test.conf",
          "[Service]\nType=exec\nWatchdogSec=0\nExecStart=\nExecStart=sleep infinity\n");
      node.write(
          "/etc/systemd/system/kubelet.socket",
          """
          [Socket]
          ListenStream=/var/lib/kubelet/pod-resources/kubelet.sock
          DirectoryMode=0750
          SocketMode=0755
          Accept=yes
          """);
      node.write(
          "/etc/systemd/system/kubelet@.service",
          "[Service]\nStandardInput=socket\nExecStart=sh -c 'read -r request; echo pods'\n");
      node.sh("useradd --system gpukeeper; systemctl start gpukeeper; [ ! -e $1 ]", SOCKET);

      node.sh("systemctl start kubelet.socket; systemctl restart gpukeeper");
      assertThat(ask(node, "gpukeeper")).isEqualTo("pods\n");
      assertThat(ask(node, "nobody")).isEmpty();

      node.sh("systemctl stop kubelet.socket");
      assertThat(ask(node, "gpukeeper")).isEmpty();
      node.sh("systemctl start kubelet.socket");
      assertThat(ask(node, "gpukeeper")).isEqualTo("pods\n");

      node.sh("systemctl stop gpukeeper");
      node.await("the socket to go", () -> node.run("test", "-e", SOCKET).status() != 0);
      node.await("the proxy to go", () -> node.run("pgrep", "-f", "socket-proxyd").out().isEmpty());
    }
  }

  private static String ask(SystemdNode node, String user) {
    return node.run(
            "runuser",
            "-u",
            user,
            "--",
            "curl",
            "-s",
            "--http0.9",
            "--unix-socket",
            SOCKET,
            "http://localhost")
        .out();
  }
}
