package gpukeeper.system.slurm;

import static gpukeeper.system.slurm.TenGpuNode.THE_OTHER_EIGHT;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.Outcome;
import java.nio.file.Path;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** The sound cards keep working under a site's own reservations, filters and names. */
@Execution(ExecutionMode.CONCURRENT)
@Order(1)
class SiteRulesIT implements AlikeOnBothVersions {
  @Override
  public void play(DebianRoot root, Path dir) {
    try (TenGpuNode node =
        TenGpuNode.setUp(
            root, dir, SiteRule.TYPE_FILTER, SiteRule.TWO_TYPES, SiteRule.FULL_HOST_NAME)) {
      anIdlePassLoadsNoTable(node);
      doctorTriesTheFilter(node);

      node.reserveIn90Days();
      String sharer = node.hold("--gres=shard:1", "--time=30");
      node.loseGpu2();
      node.enforce();
      node.assertFenceStands();
      // A spare that is still completing keeps its limit.
      assertThat(node.sh("squeue --all -h --user=root --states=RUNNING -o %l").lines())
          .containsExactly("UNLIMITED", "UNLIMITED");
      node.finish(sharer);
      node.queue(10, 0, "gpu:rtx8000:1");
      node.queue(10, 0, "gpu:a40:1");
      assertThat(node.landings(20)).isSubsetOf(THE_OTHER_EIGHT);

      wholeNodeJobsWait(node);
    }
  }

  private static void anIdlePassLoadsNoTable(TenGpuNode node) {
    node.awaitFenced(0);
    node.enforce();
    node.sh("sdiag --reset");
    assertThat(node.enforce()).isEqualTo("No GPU of node1.test needs a fence.");
    assertThat(node.sh("sdiag"))
        .contains("REQUEST_NODE_INFO_SINGLE")
        .doesNotContain("REQUEST_NODE_INFO ", "REQUEST_JOB_INFO ");

    node.sh("scontrol update node=node1.test state=drain reason='gpukeeper: of an earlier day'");
    node.enforce();
    node.assertInService();
  }

  private static void doctorTriesTheFilter(TenGpuNode node) {
    assertThat(node.gpukeeper("doctor", "--scheduler=slurm").out()).contains("is fit for");
    node.sh("touch /tmp/strict");
    Outcome doctor = node.gpukeeper("doctor", "--scheduler=slurm");
    assertThat(doctor.status()).isEqualTo(1);
    assertThat(doctor.out()).contains("refuses the placeholders").doesNotContain("is fit for");
    node.sh("rm /tmp/strict");
  }

  private static void wholeNodeJobsWait(TenGpuNode node) {
    node.awaitNoJobs();
    assertThat(node.sh("sinfo -h -O Comment:200")).contains("2 of 10 GPUs are held", "GPU 2");
    node.slurm.submit("true", "--exclusive", "--time=5");
    node.enforce();
    node.assertDrainedFor("every waiting job needs the whole node");
    assertThat(node.sh("sinfo --list-reasons")).contains("node1.test");

    node.queue(1, 0, "gpu:a40:1");
    node.awaitCalm();
    node.enforce();
    assertThat(node.landings(1)).isSubsetOf(THE_OTHER_EIGHT);

    node.mendGpu2();
    node.enforce();
    node.awaitNoJobs();
    assertThat(node.sh("sinfo -h -O Comment:200")).doesNotContain("gpukeeper");
  }

  /** Only 26.05 has this detection. Debian builds it without NVML, so it numbers by minor. */
  @Test
  void fullDetectionIsConfirmedByEvidence(@TempDir Path dir) {
    try (TenGpuNode node = TenGpuNode.setUp(DebianRoot.FORKY, dir, SiteRule.DETECTION)) {
      node.loseGpu2();
      node.enforce();
      assertThat(node.placeholders()).as("by the missing plugin").containsExactly("5", "7");

      node.sh("cd /usr/lib/*/slurm-wlm; touch gpu_nvml.so");
      assertThat(node.enforce()).as("by the UUIDs that slurmd named").doesNotContain("run: ");
      node.assertInService();

      node.sh("rm " + node.daemon.runDir() + "/slurm/*.uuid");
      node.enforce();
      node.assertDrainedFor("by bus or by minor");
    }
  }
}
