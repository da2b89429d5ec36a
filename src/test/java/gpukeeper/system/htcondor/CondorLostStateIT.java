package gpukeeper.system.htcondor;

import static gpukeeper.system.htcondor.FencedPool.id;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.daemon.faults.Checks;
import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.Outcome;
import gpukeeper.testing.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CondorLostStateIT {
  @Test
  void aFenceOutlastsItsLedgerAndANewOneStillGoesUp(@TempDir Path dir) throws IOException {
    try (FencedPool node = new FencedPool(DebianRoot.FORKY, dir, FencedPool.cards(dir, 3), "")) {
      node.daemon.start();
      node.gpukeeper("quarantine", id(0), "--reason", "wrong sums").text();
      node.enforce();
      node.awaitSlot(id(0), "OfflineGPUs");

      Folders.delete(node.daemon.stateDir());
      Checks.eventually(() -> assertThat(node.daemon.log()).contains("written again"));
      assertThat(node.enforce()).contains("out of the pool as " + id(0)).doesNotContain("write:");

      node.daemon.kill();
      Path ledger = node.daemon.stateDir().resolve("ledger.jsonl");
      Files.writeString(ledger, Files.readString(ledger).replace("\"version\":1", "\"version\":2"));
      Outcome withoutDaemon = node.gpukeeper("enforce", "--scheduler", "htcondor");
      assertThat(withoutDaemon.status()).isEqualTo(1);
      assertThat(withoutDaemon.err()).contains("format version 2");
      assertThat(withoutDaemon.out()).contains("out of the pool as " + id(0));

      node.daemon.start();
      node.lose(1);
      node.gpukeeper("enforce", "--scheduler", "htcondor");
      node.awaitSlot(id(0) + "," + id(1), "OfflineGPUs");
    }
  }
}
