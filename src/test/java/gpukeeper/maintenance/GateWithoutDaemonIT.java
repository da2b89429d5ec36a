package gpukeeper.maintenance;

import static gpukeeper.daemon.faults.Checks.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.StandIn;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("long")
class GateWithoutDaemonIT {
  @Test
  void aFaultThatOnlyEnforceSawIsAwaitedAfterTheReboot(@TempDir Path dir) {
    try (Bench node = new Bench(dir, StandIn.withGpus(dir, 2))) {
      node.daemon.env("GPUKEEPER_TEST_GATE", "true");
      node.daemon.host().logsXid(node.gpu.address(), 119, "GSP timeout");
      assertThat(node.run("enforce").status()).isZero();
      assertThat(node.run("enforce").status()).isZero();
      assertThat(node.records("test-awaited")).hasSize(1);

      node.daemon.host().reboot();
      node.start();
      eventually(() -> assertThat(node.codes(node.gpu)).containsExactly("awaiting-test"));
    }
  }
}
