package gpukeeper.system.slurm;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.DebianRoot;
import java.nio.file.Path;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Until a GPU node has registered, the controller tells no prolog or epilog of a job's GPUs. */
@Execution(ExecutionMode.CONCURRENT)
class RestartedControllerIT implements AlikeOnBothVersions {
  @Override
  public void play(DebianRoot root, Path dir) {
    try (TenGpuNode node = TenGpuNode.setUp(root, dir, SiteRule.PROLOG_AT_ALLOCATION)) {
      node.configure("enforce: {scheduler: slurm}");
      thePrologRecordsOneJobAndTurnsBackAnother(node);
      theEpilogShutsAFencedGpuThatIsLeft(node);
    }
  }

  private static void thePrologRecordsOneJobAndTurnsBackAnother(TenGpuNode node) {
    String allCores = node.hold("--cpus-per-task=32");
    String sound = node.slurm.submit("sleep 600", "--gres=gpu:2");
    String unlucky = node.slurm.submit("touch /tmp/ran", "--gres=gpu:1");
    node.loseGpu2();
    endWhileTheControllerIsDown(node, allCores);

    node.awaitFence();
    assertThat(node.slurm.run("test", "-e", "/tmp/ran").status()).isNotZero();
    assertThat(node.slurm.jobState(unlucky)).isEqualTo("PENDING");
    assertThat(node.slurm.jobState(sound)).isEqualTo("RUNNING");
    String record = "cat " + node.daemon.runDir() + "/slurm/" + sound + "-*.job || :";
    node.await("the record for the daemon", () -> node.sh(record).contains("\ngpus=0,1\n"));
    node.sh("scancel " + unlucky);
    node.mendGpu2();
    node.enforce();
    node.awaitCalm();
  }

  private static void theEpilogShutsAFencedGpuThatIsLeft(TenGpuNode node) {
    String job = node.hold("--gres=gpu:1");
    node.loseGpu2();
    endWhileTheControllerIsDown(node, job);

    node.awaitFence();
    assertThat(node.slurm.log("slurmctld.log")).contains("job " + job + " has left a fenced GPU");
  }

  /**
   * The job's end puts the node into service, some three seconds before it is asked to register.
   */
  private static void endWhileTheControllerIsDown(TenGpuNode node, String job) {
    node.slurm.stopDaemon("slurmctld");
    node.sh("touch /tmp/end-" + job + "; sleep 1");
    node.slurm.startDaemon("slurmctld");
  }
}
