package gpukeeper.system.slurm;

import static gpukeeper.system.slurm.TenGpuNode.THE_OTHER_EIGHT;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.DebianRoot;
import java.nio.file.Path;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** The fence beside a site's own prolog, epilog and health check. */
@Execution(ExecutionMode.CONCURRENT)
@Order(1)
class SiteHooksIT implements AlikeOnBothVersions {
  @Override
  public void play(DebianRoot root, Path dir) {
    try (TenGpuNode node =
        TenGpuNode.setUp(root, dir, SiteRule.PROLOG, SiteRule.EPILOG, SiteRule.HEALTH_CHECK)) {
      thePrologFailsOnTheDeadCard(node);
      aCardIsLostWhileItIsAtWork(node);
      itEvenRunsForBareAllocations(node);
      anInteractiveJobIsTurnedBackOnce(node);
      node.configure("slurm: {fence: drain}");
      theEpilogFailsBehindOurDrain(node);
      thatCannotBeKnown(node);
    }
  }

  private static void thePrologFailsOnTheDeadCard(TenGpuNode node) {
    node.sh("echo 2 >/tmp/dead");
    node.sh("sed -i 's/|| exit 1/|| { sleep 4; exit 1; }/' /etc/slurm/site-prolog");
    node.loseGpu2();
    // It fails only when this pass is over, and no timer starts another.
    node.enforce();
    node.await("the slow prolog", () -> node.slurm.log("slurmd.log").contains("prolog failed"));
    node.await("bare allocations", () -> node.sh("squeue -h -t R -O BatchFlag").contains("0"));
    node.awaitFence();
    node.queue(20, 0);
    assertThat(node.landings(20)).isSubsetOf(THE_OTHER_EIGHT);
    assertThat(node.enforce()).doesNotContain("run: ");
    node.assertFenceStands();
    itFailsForAUsersJob(node);
    node.mendGpu2();
    node.enforce();
  }

  private static void itFailsForAUsersJob(TenGpuNode node) {
    node.awaitNoJobs();
    node.sh("echo 0 >>/tmp/dead");
    node.queue(1, 0);
    node.await("Slurm's own drain", () -> node.reason().equals("Prolog error"));
    assertThat(node.enforce()).contains("not ours");
    assertThat(node.enforce()).contains("not ours");
    node.sh("echo 2 >/tmp/dead; scancel --user=alice");
    node.awaitNoJobs();
    node.sh("scontrol update node=node1 state=resume");
  }

  /** Ours comes after it, so a pass drains for the job. No timer ends that drain. */
  private static void aCardIsLostWhileItIsAtWork(TenGpuNode node) {
    node.configure("enforce: {scheduler: slurm}");
    node.sh(
        """
        rm /tmp/dead; touch /tmp/slow
        echo 'while [ -e /tmp/slow ]; do /bin/sleep 0.2; done' >>/etc/slurm/site-prolog
        """);
    String job = node.slurm.submit("true", "--gres=gpu:3");
    node.await("its allocation", () -> node.slurm.jobState(job).equals("RUNNING"));
    node.loseGpu2();
    node.enforce();
    node.assertDrainedFor("job " + job + " has it");

    node.sh("rm /tmp/slow");
    node.awaitFence();
    assertThat(node.slurm.jobState(job)).isEqualTo("PENDING");

    node.sh("scancel " + job);
    node.configure("");
    node.mendGpu2();
    node.enforce();
  }

  /** Under Alloc, slurmd would report a failed prolog again and again for a cancelled job. */
  private static void anInteractiveJobIsTurnedBackOnce(TenGpuNode node) {
    node.sh("rm /tmp/dead");
    node.configure("enforce: {scheduler: slurm}");
    node.awaitCalm();
    node.loseGpu2();
    assertThat(node.slurm.runAs("alice", "srun", "--gres=gpu:3", "true").status()).isNotZero();
    node.awaitFence();
    assertThat(node.slurm.log("slurmd.log")).doesNotContain("Retrying prolog");
    node.mendGpu2();
    node.enforce();
  }

  private static void itEvenRunsForBareAllocations(TenGpuNode node) {
    node.sh("echo 2 >/tmp/dead");
    node.reconfigure(text -> text + "PrologFlags=Alloc\n");
    node.loseGpu2();
    node.passUntil("the advice", () -> node.reason().contains("must exit 0 when"));
    node.assertDrainedFor("SLURM_JOB_PARTITION is gpukeeper");

    node.sh("sed -i '1a [ $SLURM_JOB_PARTITION != gpukeeper ] || exit 0' /etc/slurm/site-prolog");
    node.awaitCalm();
    node.sh("scontrol update node=node1 state=resume");
    node.awaitFence();
    node.mendGpu2();
    node.enforce();
  }

  private static void theEpilogFailsBehindOurDrain(TenGpuNode node) {
    String earlier = node.hold();
    node.sh("touch /tmp/dirty-" + earlier);
    node.finish(earlier);
    node.await("Slurm's own drain", () -> node.reason().equals("Epilog error"));
    node.awaitCalm();
    node.sh("scontrol update node=node1 state=resume");

    aJobEndsBehindOurDrain(node, false);
    node.assertInService();

    String job = aJobEndsBehindOurDrain(node, true);
    assertThat(node.flags()).contains("DRAIN");
    assertThat(node.reason()).startsWith("Epilog error").endsWith("job " + job);
    node.sh("scontrol update node=node1 state=resume");
  }

  private static void thatCannotBeKnown(TenGpuNode node) {
    node.reconfigure(text -> text + "Epilog=/bin/true\n");
    assertThat(node.gpukeeper("doctor", "--scheduler=slurm").out()).contains("last Epilog line");
    aJobEndsBehindOurDrain(node, false);
    node.assertInService();

    node.sh("touch /tmp/sick");
    aJobEndsBehindOurDrain(node, false);
    assertThat(node.flags()).contains("DRAIN");
    assertThat(node.reason()).startsWith("The HealthCheckProgram failed");
    node.sh("scontrol update node=node1 state=resume");

    node.reconfigure(text -> text.replaceAll("(?m)^HealthCheck.*", ""));
    aJobEndsBehindOurDrain(node, false);
    assertThat(node.flags()).contains("DRAIN");
    assertThat(node.reason()).startsWith("Resume by hand");
  }

  /** Then the cause of the drain ends, and a pass follows. */
  private static String aJobEndsBehindOurDrain(TenGpuNode node, boolean epilogFails) {
    String job = node.hold();
    if (epilogFails) {
      // As for a job that began before the hooks were there.
      Path mark = node.daemon.runDir().resolve("slurm/" + job + ".begun");
      assertThat(mark.toFile().delete()).as("the mark of our prolog").isTrue();
    }
    node.gpukeeper("quarantine", "9", "--reason=hums").text();
    node.enforce();
    node.assertDrainedFor("GPU 9");
    if (epilogFails) {
      node.sh("touch /tmp/dirty-" + job);
    }
    node.finish(job);
    node.gpukeeper("release", "9").text();
    node.enforce();
    return job;
  }
}
