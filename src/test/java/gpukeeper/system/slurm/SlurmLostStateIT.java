package gpukeeper.system.slurm;

import static gpukeeper.testing.Unchecked.io;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.DebianRoot;
import gpukeeper.testing.Folders;
import java.nio.file.Files;
import java.nio.file.Path;

class SlurmLostStateIT implements AlikeOnBothVersions {
  @Override
  public void play(DebianRoot root, Path dir) {
    try (TenGpuNode node = new TenGpuNode(root, dir)) {
      node.loseGpu2();
      node.gpukeeper("quarantine", "2", "--reason", "falls off").text();
      node.enforce();
      node.assertFenceStands();

      Folders.delete(node.daemon.stateDir());
      node.await("the ledger", () -> node.daemon.log().contains("written again"));
      node.enforce();
      node.assertFenceStands();

      // From here on only the ledger knows of anything wrong.
      node.daemon.kill();
      node.nvml.gpu(2).comesBack();
      Path ledger = node.daemon.stateDir().resolve("ledger.jsonl");
      io(() -> Files.writeString(ledger, "junk\n"));
      assertThat(node.daemon.start().cli("check").status()).isEqualTo(3);
      assertThat(node.gpukeeper("enforce", "--scheduler=slurm").status()).isEqualTo(1);
      node.assertFenceStands();
    }
  }
}
