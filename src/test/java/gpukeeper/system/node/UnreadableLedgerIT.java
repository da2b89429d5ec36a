package gpukeeper.system.node;

import static gpukeeper.daemon.faults.Checks.eventually;
import static gpukeeper.daemon.faults.Checks.fenced;
import static gpukeeper.daemon.faults.Checks.healthOf;
import static gpukeeper.daemon.faults.Checks.ledger;
import static gpukeeper.daemon.faults.Checks.succeeds;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.api.RunFolder;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.testing.Cli;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class UnreadableLedgerIT {
  @TempDir Path dir;

  @Test
  void nothingIsHealthyUntilItIsMendedAndACardThatFailsIsStillFenced() throws IOException {
    StandIn nvml = StandIn.withGpus(dir, 3);
    try (Daemon daemon = Daemon.on(nvml).start()) {
      succeeds(daemon.cli("quarantine", "0", "--reason", "wrong sums"));
      String sound = Files.readString(ledger(daemon));
      String newer = sound.replaceFirst("\"version\":1", "\"version\":2");
      replace(ledger(daemon), newer);
      eventually(() -> assertThat(healthOf(daemon, nvml.gpu(1))).isEqualTo("unknown"));
      assertThat(fenced(daemon)).containsExactly(nvml.gpu(0).uuid());

      daemon.kill();
      assertUnknown(daemon.cliWithSources("scan"));
      assertUnknown(daemon.start().cli("check"));
      NodeVerdicts verdicts = NodeVerdicts.of(new RunFolder(daemon.runDir()).read());
      assertThat(verdicts.gpus()).hasSize(3).noneMatch(GpuVerdict::cleared);
      assertThat(verdicts.allKnown()).isFalse();
      assertThat(daemon.gpu(nvml.gpu(1).uuid()).getAsJsonObject("readings").keySet()).isNotEmpty();

      nvml.gpu(2).raisesXid(48);
      eventually(() -> assertThat(fenced(daemon)).containsExactly(nvml.gpu(2).uuid()));
      assertThat(ledger(daemon)).hasContent(newer);

      replace(ledger(daemon), sound);
      eventually(() -> assertThat(healthOf(daemon, nvml.gpu(1))).isEqualTo("healthy"));
      assertThat(fenced(daemon)).containsExactly(nvml.gpu(0).uuid(), nvml.gpu(2).uuid());
      assertThat(ledger(daemon)).content().startsWith(sound).contains("xid-48");
    }
  }

  private void replace(Path file, String text) throws IOException {
    Files.move(Files.writeString(dir.resolve("draft"), text), file, StandardCopyOption.ATOMIC_MOVE);
  }

  private static void assertUnknown(Cli command) {
    assertThat(command.status()).as("%s", command).isEqualTo(3);
    assertThat(command.out().replaceAll("\\s+", " ")).contains("format version 2", "Upgrade");
  }
}
