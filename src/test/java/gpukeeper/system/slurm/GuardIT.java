package gpukeeper.system.slurm;

import static gpukeeper.system.slurm.TenGpuNode.THE_OTHER_EIGHT;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.Outcome;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** The prolog and the epilog keep jobs off a fenced GPU where no pass has been in time. */
@Execution(ExecutionMode.CONCURRENT)
@Order(1)
class GuardIT {
  private static final String ON = "enforce: {scheduler: slurm}";

  @Test
  void onSlurm24(@TempDir Path dir) {
    noJobStartsOnAFencedGpu(DebianRoot.TRIXIE, dir);
  }

  @Test
  @Tag("long")
  void onSlurm26(@TempDir Path dir) {
    noJobStartsOnAFencedGpu(DebianRoot.FORKY, dir);
  }

  private void noJobStartsOnAFencedGpu(DebianRoot root, Path dir) {
    try (TenGpuNode node = TenGpuNode.setUp(root, dir, SiteRule.HEALTH_CHECK)) {
      node.loseGpu2();
      accountingAloneFencesNothing(node);
      node.configure(ON);
      aBatchJobIsTurnedBack(node);
      anInteractiveJobIsTold(node);
      theControllerIsDownAtThatMoment(node);
      theJobThatHasItIsRequeued(node);
      onlyJobsOnTheFailedCardAreEvicted(node);
      aJobThatDiesOfItRunsAgain(node);
    }
  }

  private static void accountingAloneFencesNothing(TenGpuNode node) {
    assertThat(node.sh("scontrol show config")).containsPattern("Program += /etc/slurm/site-check");
    assertThat(node.sh("srun --gres=gpu:3 printenv SLURM_STEP_GPUS")).isEqualTo("0,1,2");
    node.awaitCalm();
    node.assertInService();
    assertThat(node.placeholders()).isEmpty();
  }

  /** It is the last task of an array, whose id is that of the whole, and forbids a requeue. */
  private static void aBatchJobIsTurnedBack(TenGpuNode node) {
    String work = "echo $SLURM_JOB_GPUS >>/tmp/ran; until [ -e /tmp/end ]; do sleep 0.5; done";
    String array = node.slurm.submit(work, "--gres=gpu:2", "--array=1-2", "--no-requeue");
    String terms = "squeue -h -j %s_2 -O State:0,Requeue:2,RestartCnt:1".formatted(array);
    node.await("the job's return", () -> node.sh(terms).matches("PENDING ?0 1"));
    node.awaitFence();
    node.await("the first task", () -> node.slurm.run("test", "-s", "/tmp/ran").status() == 0);
    assertThat(node.sh("cat /tmp/ran")).isEqualTo("0,1");
    assertThat(node.slurm.jobState(array + "_1")).isEqualTo("RUNNING");

    node.sh("scontrol update jobid=" + array + "_2 starttime=now");
    node.await("its second start", () -> node.sh("cat /tmp/ran").equals("0,1\n3,5"));
    node.sh("touch /tmp/end");
    node.awaitNoJobs();
  }

  private static void anInteractiveJobIsTold(TenGpuNode node) {
    node.mendGpu2();
    node.enforce();
    node.awaitCalm();
    node.sh("salloc --no-shell --job-name=old --gres=gpu:3; sleep 3");
    node.loseGpu2();
    assertThat(
            node.sh("srun --jobid=$(squeue -h -n old -o %A) --gres=gpu:3 printenv SLURM_STEP_GPUS"))
        .as("an allocation from before the fence")
        .isEqualTo("0,1,2");
    node.mendGpu2();
    node.sh("scancel --name=old");
    node.awaitNoJobs();

    node.loseGpu2();
    Outcome job = node.slurm.runAs("alice", "srun", "--gres=gpu:3", "echo", "it ran");
    assertThat(job.out()).isEmpty();
    assertThat(job.err()).contains("GPU that is out of service", "start the job again");
    node.awaitFence();

    node.sh("scancel --user=root");
    node.queue(20, 0);
    assertThat(node.landings(20)).as("after an scancel").isSubsetOf(THE_OTHER_EIGHT);
    node.awaitFence();
  }

  /** The guard's commands fail as they would then. */
  private static void theControllerIsDownAtThatMoment(TenGpuNode node) {
    node.mendGpu2();
    node.enforce();
    node.awaitNoJobs();
    node.loseGpu2();
    node.sh("for p in scontrol sinfo; do mv /usr/bin/$p /usr/bin/$p.off; done");
    String job = node.slurm.submit("true", "--gres=gpu:3");
    node.await("the hold", () -> node.sh("squeue -h -o %r -j " + job).contains("launch failed"));
    node.sh("for p in scontrol sinfo; do mv /usr/bin/$p.off /usr/bin/$p; done");
    node.passUntil("the fence", node::fenceStands);
    assertThat(node.sh("squeue -h -o %r -j " + job)).doesNotContain("held");
    node.sh("scancel " + job);
  }

  private static void theJobThatHasItIsRequeued(TenGpuNode node) {
    List<String> jobs = faultUnderJobs(node);
    node.queue(20, 0);
    node.sh("scontrol requeue " + jobs.get(1));
    assertThat(node.landings(20)).isSubsetOf(THE_OTHER_EIGHT);
    node.await("its placeholder", () -> node.placeholders().contains("2"));
    assertThat(node.slurm.log("slurmctld.log")).doesNotContain("job " + jobs.get(1) + " has left");
    node.sh("scancel --user=alice");
    node.awaitNoJobs();
    node.awaitFence();
  }

  private static void onlyJobsOnTheFailedCardAreEvicted(TenGpuNode node) {
    List<String> jobs = faultUnderJobs(node);
    assertThat(node.gpukeeper("doctor", "--scheduler=slurm").out())
        .contains("enforce.evict is off");
    node.configure("enforce: {scheduler: slurm, evict: true}");
    assertThat(node.gpukeeper("doctor", "--scheduler=slurm").out()).doesNotContain("enforce.evict");

    node.sh("scontrol update jobid=" + jobs.get(1) + " requeue=0");
    assertThat(node.enforce()).doesNotContain("requeue");
    node.sh("scontrol update jobid=" + jobs.get(1) + " requeue=1");
    assertThat(node.dryRun()).contains("would run: scontrol requeue Incomplete " + jobs.get(1));
    assertThat(node.slurm.jobState(jobs.get(1))).isEqualTo("RUNNING");
    node.enforce();
    assertThat(node.slurm.jobState(jobs.get(1))).isEqualTo("PENDING");
    assertThat(node.placeholders()).contains("2");
    assertThat(node.gpukeeper("history").text()).contains("Requeued job " + jobs.get(1));
    node.finish(jobs.get(0), jobs.get(2));
  }

  /** All fail at the fault: the one on the sound peer of its own doing. No pass comes between. */
  private static void aJobThatDiesOfItRunsAgain(TenGpuNode node) {
    node.sh("scancel --user=alice");
    node.mendGpu2();
    node.enforce();
    node.awaitNoJobs();
    String work = "until [ -e /tmp/die ]; do sleep 0.1; done; exit 1";
    List<String> jobs =
        Stream.of(2, 1, 2).map(gpus -> node.start(work, "--gres=gpu:" + gpus)).toList();
    node.loseGpu2();
    node.sh("touch /tmp/die");
    node.awaitFence();
    node.awaitCalm();
    assertThat(jobs).map(node.slurm::jobState).containsExactly("FAILED", "PENDING", "FAILED");
  }

  /** Returns the jobs on GPUs 0 and 1, on 2, and on 3 and 4. */
  private static List<String> faultUnderJobs(TenGpuNode node) {
    node.mendGpu2();
    node.enforce();
    node.awaitNoJobs();
    List<String> jobs =
        List.of(node.hold("--gres=gpu:2"), node.hold("--gres=gpu:1"), node.hold("--gres=gpu:2"));
    node.loseGpu2();
    assertThat(node.enforce()).contains("GPU 2 is still in use by job " + jobs.get(1));
    node.assertInService();
    return jobs;
  }
}
