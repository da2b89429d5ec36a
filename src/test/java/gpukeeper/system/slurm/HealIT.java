package gpukeeper.system.slurm;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.Outcome;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The ladder. The reboot is the rig's stand-in, which only restarts slurmd. */
@Execution(ExecutionMode.CONCURRENT)
@Order(2)
class HealIT implements AlikeOnBothVersions {
  @Override
  public void play(DebianRoot root, Path unused) {
    try (HealingNode site = new HealingNode(root, true)) {
      String running = site.node.hold("--gres=gpu:1");
      aResetMendsOneCardBesideAJob(site);
      aTestByHandKeepsJobsOffAndRefusesAJobsCard(site);
      aRebootBringsALostCardBack(site, running);
    }
  }

  private static void aResetMendsOneCardBesideAJob(HealingNode site) {
    TenGpuNode node = site.node;
    String victim = node.hold("--gres=gpu:1");
    site.raiseXid119(1);
    assertThat(node.enforce()).contains("a job holds it").doesNotContain("state=drain");
    assertThat(site.smi.resets()).isEmpty();

    node.finish(victim);
    node.await("the fence", () -> node.placeholders().equals(List.of("1")));
    assertThat(node.enforce()).containsSubsequence("Resetting", "passed its test", "scancel");
    assertThat(site.smi.resets()).containsExactly(site.uuid(1));
    assertThat(site.tested()).containsExactly(site.uuid(1));
    node.queue(1, 0);
    assertThat(node.landings(1)).containsExactly("1");
    assertThat(node.slurm.log("slurmctld.log")).doesNotContain("DRAIN");
  }

  private static void aTestByHandKeepsJobsOffAndRefusesAJobsCard(HealingNode site) {
    TenGpuNode node = site.node;
    Outcome refused = node.gpukeeper("test", "0");
    assertThat(refused.status()).isEqualTo(3);
    assertThat(refused.out()).contains("holds it");

    node.await("one job", () -> node.sh("squeue -h --user=alice").lines().count() == 1);
    node.sh("touch /tmp/slow");
    CompletableFuture<Outcome> test = new CompletableFuture<>();
    new Thread(() -> test.complete(node.gpukeeper("test", "1"))).start();
    node.await("the test", () -> test.isDone() || !site.tested().isEmpty());
    node.queue(12, 0);
    List<String> landed = node.landings(12);
    node.sh("rm /tmp/slow");
    assertThat(test.join().text()).contains("passed its test");
    assertThat(landed).doesNotContain("1");
    assertThat(node.placeholders()).isEmpty();
  }

  private static void aRebootBringsALostCardBack(HealingNode site, String running) {
    TenGpuNode node = site.node;
    node.loseGpu2();
    node.enforce();
    node.assertDrainedFor("GPU 2", "a reboot follows");
    assertThat(node.flags()).doesNotContain("REBOOT");

    node.sh("scontrol update node=node1 state=drain reason='hands off'");
    // A node that may not heal gives its turn back, once that has lasted its minute.
    node.passUntil(
        "the end of the turn",
        () -> !node.sh("scontrol show reservation").contains("gpukeeper-turn-"),
        Duration.ofSeconds(5));
    node.finish(running);
    assertThat(node.enforce()).doesNotContain("run: ");
    assertThat(node.reason()).isEqualTo("hands off");
    node.sh("scontrol update node=node1 state=resume");

    site.goDownBy(
        () -> assertThat(node.enforce()).containsSubsequence("state=drain", "scontrol reboot"));
    site.boot(true);
    site.awaitSlurmd();
    node.assertDrainedFor("reboot issued");
    awaitFullService(node);
    assertThat(site.tested()).containsExactly(site.uuid(2));
  }

  @ParameterizedTest
  @EnumSource(names = {"TRIXIE", "FORKY"})
  @Tag("long")
  void aFailedTestGoesOnToTheRebootAndAHungDriverHealsToo(DebianRoot root) {
    try (HealingNode site = new HealingNode(root, false)) {
      TenGpuNode node = site.node;
      node.sh("touch /tmp/bad");
      site.raiseXid119(7);
      site.goDownBy(
          () ->
              assertThat(node.enforce())
                  .containsSubsequence("Resetting", "failed its test", "scontrol reboot"));
      node.sh("rm /tmp/bad");
      site.boot(true);
      site.awaitSlurmd();
      awaitFullService(node);
      assertThat(site.tested()).containsExactly(site.uuid(7), site.uuid(7));

      node.nvml.everyCall().hangs();
      node.await(
          "the fault", () -> node.gpukeeper("status", "--json").out().contains("driver-silent"));
      site.goDownBy(() -> node.passUntil("the request", () -> node.flags().contains("REBOOT")));
      node.assertDrainedFor("the node has failed");
      node.nvml.everyCall().recovers();
      site.boot(true);
      site.awaitSlurmd();
      awaitFullService(node);
      assertThat(site.tested()).hasSize(10).doesNotHaveDuplicates();
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"TRIXIE", "FORKY"})
  @Tag("long")
  void theHealthCheckLeavesTheResetAndTheTestToARunOfTheirOwn(DebianRoot root) {
    try (HealingNode site = new HealingNode(root, true)) {
      TenGpuNode node = site.node;
      node.sh("touch /tmp/slow");
      site.raiseXid119(7);
      node.reconfigure(
          text -> text.replace("#HealthCheck", "HealthCheck").replace("CYCLE,ANY", "ANY"));
      node.await("the test", () -> !site.tested().isEmpty());
      node.await(
          "the health check's end",
          () -> node.slurm.run("pgrep", "-f", "slurm-health-chec[k]").status() != 0);
      assertThat(node.placeholders()).containsExactly("7");
      node.sh("rm /tmp/slow");
      node.await("the card's return", () -> node.placeholders().isEmpty());
      assertThat(site.smi.resets()).containsExactly(site.uuid(7));
      node.assertInService();
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"TRIXIE", "FORKY"})
  @Tag("long")
  void aSuspendedJobAndAShardKeepTheirCardsAlsoBehindADrain(DebianRoot root) {
    try (HealingNode site = new HealingNode(root, false)) {
      TenGpuNode node = site.node;
      SiteRule.TWO_TYPES.accept(node.slurm);
      node.reconfigure(text -> text);
      String whole = node.hold("--gres=gpu:rtx8000:1");
      String shard = node.hold("--gres=shard:1");
      node.sh("scontrol suspend " + whole);
      for (String card : List.of("0", "8")) {
        assertThat(node.gpukeeper("test", card).out()).contains("not tested", "job");
      }

      site.raiseXid119(8);
      String drains = "GPUKEEPER_SLURM_FENCE=drain " + String.join(" ", node.command("enforce"));
      assertThat(node.sh(drains)).contains("state=drain", "a job holds it");
      node.finish(shard);
      assertThat(node.sh(drains)).containsSubsequence("Resetting", "passed its test", "resume");
      assertThat(site.tested()).containsExactly(site.uuid(8));
      node.sh("scontrol resume " + whole);
      node.finish(whole);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"TRIXIE", "FORKY"})
  @Tag("long")
  void aRebootThatOutlastsResumeTimeoutMeetsNoJobAndTheNodeReturns(DebianRoot root) {
    try (HealingNode site = new HealingNode(root, false)) {
      TenGpuNode node = site.node;
      node.slurm.writeProgram("/usr/local/bin/slow-reboot", "#!/bin/sh\n");
      node.reconfigure(
          text ->
              text.replace("/rig/slurm/fake-reboot", "/usr/local/bin/slow-reboot")
                  .replace("ResumeTimeout=60", "ResumeTimeout=5"));
      node.loseGpu2();
      assertThat(node.enforce()).contains("scontrol reboot");
      node.queue(1, 0);
      node.await("Slurm to give up", () -> node.reason().contains("reboot timed out"));
      assertThat(node.enforce()).contains("rebooting").doesNotContain("state=resume");
      assertThat(node.sh("squeue -h --user=alice --format=%T")).isEqualTo("PENDING");

      site.goDownBy(() -> node.sh("/rig/slurm/fake-reboot"));
      site.boot(true);
      site.awaitSlurmd();
      awaitFullService(node);
      assertThat(node.landings(1)).hasSize(1);
      assertThat(site.tested()).containsExactly(site.uuid(2));
    }
  }

  static void awaitFullService(TenGpuNode node) {
    node.passUntil(
        "the node in full service",
        () -> node.flags().equals("State=IDLE") && node.placeholders().isEmpty());
    node.awaitFenced(0);
  }
}
