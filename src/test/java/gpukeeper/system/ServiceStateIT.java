package gpukeeper.system;

import static gpukeeper.system.rig.SystemdNode.SHARED;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.SystemdNode;
import gpukeeper.testing.Cli;
import gpukeeper.testing.StandIn;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The shipped units. To the daemon's, the state folder is a mount in a read-only world. */
class ServiceStateIT {
  private static final String COPY =
      """
      cp -r target/gpukeeper systemd "$0" && mkdir "$0/jdk"
      tar -C "$1" -ch --exclude=src.zip bin conf lib release | tar -C "$0/jdk" -x
      chmod -R a+rwX "$0"
      """;
  private static final String INSTALL =
      """
      cp -r "$1/gpukeeper" /opt && ln -s /opt/gpukeeper/bin/gpukeeper /usr/bin
      install -m 644 "$1"/systemd/gpukeeper{.service,-enforce.*,-heal.service} /etc/systemd/system
      systemd-sysusers "$1/systemd/gpukeeper.sysusers"
      ln -s "$1/jdk/bin/java" /usr/bin
      systemctl daemon-reload && systemctl start gpukeeper
      """;

  @Test
  void aQuarantineOutlivesTheDeletionOfTheStateFolder(@TempDir Path work) {
    StandIn.withGpus(work.resolve("shared"), 2);
    try (SystemdNode node = installed(work, "")) {
      node.sh("gpukeeper quarantine 1 --reason 'bent bracket' && rm -r /var/lib/gpukeeper");

      node.await(
          "the ledger",
          () -> node.run("grep", "bent", "/var/lib/gpukeeper/ledger.jsonl").status() == 0);
      node.await("the fence", () -> node.run("gpukeeper", "status").out().contains("bent bracket"));
      assertThat(node.sh("journalctl -u gpukeeper -o cat"))
          .contains("The state folder is gone", "was written again");
    }
  }

  @Test
  void aTestRunsInAUnitOfItsOwnAndHoldsUpNoPass(@TempDir Path work) {
    StandIn nvml = StandIn.withGpus(work.resolve("shared"), 2);
    String settings =
        "test: {gate: true, command: [sh, -c, 'touch /run/begun; until [ -e /run/go ]; do sleep"
            + " 0.1; done']}";
    try (SystemdNode node = installed(work, settings)) {
      node.write("/usr/bin/nvidia-smi", "#!/bin/sh\n");
      node.sh("chmod +x /usr/bin/nvidia-smi && systemctl start gpukeeper-enforce.{service,path}");
      assertThat(node.sh("journalctl -t gpukeeper-heal -q")).isEmpty();

      nvml.gpu(1).raisesXid(119);
      node.await("the fault", () -> node.run("gpukeeper", "status").out().contains("Xid 119"));
      node.run("gpukeeper", "reset", "1");
      // As the timer would within a minute.
      node.sh(
          "systemctl start gpukeeper-enforce.service && systemctl start gpukeeper-enforce.service");
      node.await("the test", () -> node.run("test", "-e", "/run/begun").status() == 0);
      node.sh("systemctl start gpukeeper-enforce.service");
      assertThat(node.run("systemctl", "is-active", "gpukeeper-heal").out())
          .isEqualTo("activating\n");
      assertThat(node.run("gpukeeper", "status").out()).contains("Awaiting a test");

      node.sh("touch /run/go");
      node.await(
          "its end",
          () -> node.sh("journalctl -t gpukeeper-heal -o cat").contains("passed its test"));
      assertThat(node.run("gpukeeper", "status").out())
          .doesNotContain("Awaiting a test", "Xid 119");
    }
  }

  private static SystemdNode installed(Path work, String settings) {
    Path shared = work.resolve("shared");
    Cli copy =
        Cli.run(
            new ProcessBuilder("sh", "-ec", COPY, "" + shared, System.getProperty("java.home")));
    assertThat(copy.status()).as("%s", copy).isZero();
    SystemdNode node = new SystemdNode(work, shared);
    node.write(
        "/etc/gpukeeper/gpukeeper.yaml",
        "nvml-library: " + SHARED + "/nvml/libnvidia-ml.so.1\n" + settings);
    node.write(
        "/etc/systemd/system/gpukeeper.service.d/test.conf",
        "[Service]\nRestartSec=1\nReadWritePaths=" + SHARED + "/nvml\n");
    node.sh(INSTALL, SHARED);
    return node;
  }
}
