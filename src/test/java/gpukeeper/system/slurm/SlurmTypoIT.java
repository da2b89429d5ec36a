package gpukeeper.system.slurm;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.Outcome;
import java.nio.file.Path;

/** With a spoilt YAML file the fence goes up, and the node is not sent into a reboot. */
class SlurmTypoIT implements AlikeOnBothVersions {
  @Override
  public void play(DebianRoot root, Path dir) {
    try (TenGpuNode node = new TenGpuNode(root, dir)) {
      node.configure("listen: [\nslurm:\n  heal: true\n  patiense: 1m\n");
      node.loseGpu2();
      Outcome pass = node.gpukeeper("enforce", "--scheduler=slurm");
      assertThat(pass.status()).as(pass.err()).isZero();
      assertThat(pass.err()).contains("not valid YAML", "nothing is healed");
      node.assertFenceStands();
      assertThat(node.slurm.reboots()).isZero();
    }
  }
}
