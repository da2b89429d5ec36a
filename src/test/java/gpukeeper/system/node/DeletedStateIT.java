package gpukeeper.system.node;

import static gpukeeper.daemon.faults.Checks.eventually;
import static gpukeeper.daemon.faults.Checks.fenced;
import static gpukeeper.daemon.faults.Checks.ledger;
import static gpukeeper.daemon.faults.Checks.succeeds;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.enforce.heal.HealRecord;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.Folders;
import gpukeeper.testing.StandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DeletedStateIT {
  @TempDir Path dir;

  @Test
  void itIsWrittenAgainFromMemoryOrAfterARestartFromTheRunFolder() throws IOException {
    StandIn nvml = StandIn.withGpus(dir, 3);
    Path parent = dir.resolve("lib");
    Path state = Files.createDirectories(parent.resolve("state"));
    Path budget = Files.writeString(state.resolve("slurm-heal.json"), HealRecord.EMPTY.text());
    try (Daemon daemon =
        Daemon.on(nvml).flag("--state-dir", state).env("STATE_DIRECTORY", "" + state).start()) {
      daemon.host().logsXid(nvml.gpu(1).address(), 48, "a double bit error");
      succeeds(daemon.cli("quarantine", "0", "--reason", "wrong sums"));
      Path fences = daemon.runDir().resolve("fences");
      Path cursor = state.resolve("kernel-log.json");
      eventually(() -> assertThat(fences).content().contains("xid-48", "\"quarantined\":true"));
      eventually(() -> assertThat(cursor).exists());
      FileTime fencedAt = Files.getLastModifiedTime(fences);
      String records = Files.readString(ledger(daemon));

      Folders.delete(state);
      eventually(() -> assertThat(cursor).content().contains("\"48\":1"));
      assertThat(ledger(daemon)).content().startsWith(records);
      assertThat(budget).hasContent(HealRecord.EMPTY.text());
      eventually(() -> assertThat(daemon.log()).contains("was written again"));

      // A file in the way stops root too, which permissions do not.
      Folders.delete(parent);
      Files.createFile(parent);
      daemon.awaitExit();
      assertThat(daemon.log()).contains("state folder is gone");
      assertThat(Files.getLastModifiedTime(fences)).as("a change of fences").isEqualTo(fencedAt);
      assertThat(daemon.cliWithSources("scan").out()).contains("wrong sums");

      Files.delete(parent);
      assertThat(fenced(daemon.start())).containsExactly(nvml.gpu(0).uuid(), nvml.gpu(1).uuid());
      assertThat(ledger(daemon)).content().startsWith(records);
      eventually(() -> assertThat(budget).hasContent(HealRecord.EMPTY.text()));
    }
  }
}
