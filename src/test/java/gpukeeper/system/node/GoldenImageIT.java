package gpukeeper.system.node;

import static gpukeeper.daemon.faults.Checks.fenced;
import static gpukeeper.daemon.faults.Checks.ledger;
import static gpukeeper.daemon.faults.Checks.succeeds;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import gpukeeper.testing.StandInGpu;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class GoldenImageIT {
  @Test
  void anotherHostsLedgerFailsNoNodeAndIsKept(@TempDir Path dir) throws IOException {
    StandIn nvml = StandIn.withGpus(dir, 4);
    try (Daemon daemon = Daemon.on(nvml)) {
      daemon.host().write("etc/machine-id", "cloned\n");
      daemon.start().reboot();
      nvml.gpus().forEach(StandInGpu::swapped);
      succeeds(daemon.cliWithSources("quarantine", "2", "--reason", "burn-in"));
      byte[] image = Files.readAllBytes(ledger(daemon));
      assertThat(succeeds(daemon.cliWithSources("scan"))).contains("4 of 4", "another host's");
      assertThat(ledger(daemon)).hasBinaryContent(image);

      assertThat(daemon.start().gpus()).hasSize(4);
      assertThat(fenced(daemon)).containsExactly(nvml.gpu(2).uuid());
      assertThat(daemon.get("/health").statusCode()).isEqualTo(200);
      Path aside = daemon.stateDir().resolve("ledger.jsonl.other-host-1");
      assertThat(aside).hasBinaryContent(image);
      assertThat(daemon.restart().gpus()).hasSize(4);
      assertThat(daemon.cli("doctor", "--json").out()).contains("set aside as " + aside);
    }
  }
}
