package gpukeeper.system;

import static gpukeeper.system.rig.SystemdNode.SHARED;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.SystemdNode;
import gpukeeper.testing.Cli;
import gpukeeper.testing.StandIn;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The shipped unit, to which the state folder is a mount in a read-only world. */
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
      install -m 644 "$1/systemd/gpukeeper.service" /etc/systemd/system
      systemd-sysusers "$1/systemd/gpukeeper.sysusers"
      ln -s "$1/jdk/bin/java" /usr/bin
      systemctl daemon-reload && systemctl start gpukeeper
      """;

  @Test
  void aQuarantineOutlivesTheDeletionOfTheStateFolder(@TempDir Path work) {
    Path shared = work.resolve("shared");
    StandIn.withGpus(shared, 2);
    Cli copy =
        Cli.run(
            new ProcessBuilder("sh", "-ec", COPY, "" + shared, System.getProperty("java.home")));
    assertThat(copy.status()).as("%s", copy).isZero();
    try (SystemdNode node = new SystemdNode(work, shared)) {
      node.write(
          "/etc/gpukeeper/gpukeeper.yaml", "nvml-library: " + SHARED + "/nvml/libnvidia-ml.so.1");
      node.write(
          "/etc/systemd/system/gpukeeper.service.d/test.conf",
          "[Service]\nRestartSec=1\nReadWritePaths=" + SHARED + "/nvml\n");
      node.sh(INSTALL, SHARED);
      node.sh("gpukeeper quarantine 1 --reason 'bent bracket' && rm -r /var/lib/gpukeeper");

      node.await(
          "the ledger",
          () -> node.run("grep", "bent", "/var/lib/gpukeeper/ledger.jsonl").status() == 0);
      node.await("the fence", () -> node.run("gpukeeper", "status").out().contains("bent bracket"));
      assertThat(node.sh("journalctl -u gpukeeper -o cat"))
          .contains("The state folder is gone", "was written again");
    }
  }
}
