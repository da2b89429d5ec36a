package gpukeeper.system.slurm;

import static gpukeeper.system.slurm.TenGpuNode.THE_OTHER_EIGHT;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.SlurmCluster;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Where placeholders cannot be trusted the node is drained, and resumed once they can. */
@Execution(ExecutionMode.CONCURRENT)
@Order(1)
class DrainFallbackIT implements AlikeOnBothVersions {
  @Override
  public void play(DebianRoot root, Path dir) {
    try (TenGpuNode node = new TenGpuNode(root, dir, cards -> {}, DrainFallbackIT::addShards)) {
      String sharer = jobsHaveShardsOfIt(node);
      node.loseGpu2();
      node.enforce();
      node.assertDrainedFor("jobs still have shards of it", "GPU 2");
      node.finish(sharer);

      thePartitionIsMissing(node);
      noCoreIsFree(node);
      anAdministratorDrains(node);
      aReservationIsAboutToBegin(node);
      theSiteChoosesTheWholeNode(node);
    }
  }

  private static void addShards(SlurmCluster slurm) {
    slurm.edit(
        "slurm.conf",
        text ->
            text.replace("GresTypes=gpu", "GresTypes=gpu,shard")
                .replace("rtx8000:10", "rtx8000:10,shard:20"));
    slurm.edit("gres.conf", text -> text + "Name=shard Count=20\n");
  }

  private static String jobsHaveShardsOfIt(TenGpuNode node) {
    String below = node.hold("--gres=gpu:2");
    String sharer = node.hold("--gres=shard:1");
    node.finish(below);
    return sharer;
  }

  private static void thePartitionIsMissing(TenGpuNode node) {
    node.sh("scontrol update partition=gpukeeper nodes=");
    node.enforce();
    node.assertDrainedFor("no partition gpukeeper");
    assertThat(node.placeholders()).isEmpty();

    node.sh("scontrol update partition=gpukeeper nodes=node1");
    node.queue(20, 0);
    node.enforce();
    node.assertFenceStands();
    assertThat(node.landings(20)).isSubsetOf(THE_OTHER_EIGHT);

    String allGoodGpus = node.hold("--gres=gpu:8");
    assertThat(node.slurm.run("srun", "--immediate=2", "--gres=shard:1", "true").status())
        .as("a shard of a held GPU")
        .isNotZero();
    node.finish(allGoodGpus);
  }

  private static void noCoreIsFree(TenGpuNode node) {
    node.sh("scancel --user=root");
    String allCores = node.hold("--cpus-per-task=32");
    node.enforce();
    node.assertDrainedFor("too few cores");
    node.finish(allCores);
    node.enforce();
    node.assertFenceStands();
  }

  /** The node must be able to empty, and the fence must be back without a pass. */
  private static void anAdministratorDrains(TenGpuNode node) {
    node.sh("scontrol update node=node1 state=drain reason='new fans'");
    node.enforce();
    assertThat(node.reason()).isEqualTo("new fans");
    assertThat(node.placeholders()).hasSize(10).containsOnly("PENDING");

    node.awaitCalm();
    node.queue(20, 0);
    node.sh("scontrol update node=node1 state=resume");
    assertThat(node.landings(20)).isSubsetOf(THE_OTHER_EIGHT);
    node.await("the spares to leave", () -> node.placeholders().equals(List.of("2", "4")));
  }

  private static void aReservationIsAboutToBegin(TenGpuNode node) {
    node.sh("scancel --user=root");
    node.awaitCalm();
    node.sh(
        "scontrol create reservation=works start=now+9minutes duration=60 users=bob nodes=node1"
            + " flags=maint,ignore_jobs");
    node.configure("slurm: {patience: 4s}");
    node.enforce();
    node.assertDrainedFor("Slurm does not start the placeholders", "then resume the node");
    assertThat(node.enforce()).as("a second try would open the GPUs").doesNotContain("run: ");
    node.sh("scontrol delete reservation=works");
  }

  private static void theSiteChoosesTheWholeNode(TenGpuNode node) {
    node.configure("slurm: {fence: drain}");
    node.enforce();
    node.assertDrainedFor("GPU 2", "lost");
    assertThat(node.placeholders()).isEmpty();
    node.mendGpu2();
    node.enforce();
    node.assertInService();
  }
}
