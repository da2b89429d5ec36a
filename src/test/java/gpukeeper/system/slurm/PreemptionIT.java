package gpukeeper.system.slurm;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.SlurmCluster;
import java.nio.file.Path;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** No placeholder preempts a job. Here, too, the minors run against NVML's order. */
@Execution(ExecutionMode.CONCURRENT)
class PreemptionIT implements AlikeOnBothVersions {
  @Override
  public void play(DebianRoot root, Path dir) {
    try (TenGpuNode node =
        new TenGpuNode(root, dir, TenGpuNode::reverseMinors, PreemptionIT::preemptByTier)) {
      String victim = node.hold("--gres=gpu:1");
      node.loseGpu2();
      node.enforce();
      node.assertDrainedFor("would preempt the jobs of partition main");
      assertThat(node.placeholders()).isEmpty();

      node.sh("scontrol update partition=gpukeeper prioritytier=1");
      node.sh("scontrol update node=node1 state=resume");
      node.enforce();
      // Cards 2 and 4 are /dev/nvidia7 and 5, which gres.conf lists in places 1 and 9.
      assertThat(node.placeholders()).containsExactly("1", "9");
      node.assertInService();
      node.finish(victim);

      byQos(node);
    }
  }

  private static void byQos(TenGpuNode node) {
    node.sh("scancel --user=root; sacctmgr -i add qos low; sacctmgr -i add qos fence");
    node.sh("sacctmgr -i modify qos normal set preempt=low");
    node.slurm.edit("slurm.conf", text -> text.replace("partition_prio", "qos"));
    node.slurm.stopDaemon("slurmctld");
    node.slurm.startDaemon("slurmctld");
    node.awaitCalm();

    node.configure("slurm: {qos: normal}");
    node.enforce();
    node.assertDrainedFor("under preempt/qos");
    node.configure("slurm: {qos: fence}");
    node.enforce();
    assertThat(node.placeholders()).containsExactly("1", "9");
    node.assertInService();
  }

  private static void preemptByTier(SlurmCluster slurm) {
    slurm.addDatabase();
    slurm.edit(
        "slurm.conf", text -> text + "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n");
    slurm.write("/etc/slurm/gres.conf", "Name=gpu Type=rtx8000 File=/dev/nvidia[6-9,0-5]\n");
  }
}
