package gpukeeper.system.slurm;

import static gpukeeper.system.slurm.TenGpuNode.THE_OTHER_EIGHT;
import static gpukeeper.testing.Unchecked.io;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.DebianRoot;
import gpukeeper.testing.Folders;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Drain, reboot, check, resume. The reboot is the rig's stand-in, which only restarts slurmd. */
@Execution(ExecutionMode.CONCURRENT)
@Order(2)
class HealIT implements AlikeOnBothVersions {
  private static final String HEAL =
      "slurm: {heal: true, reboots-per-day: 3, power-cycle-command: [touch, /tmp/power cycled]}";

  @Override
  public void play(DebianRoot root, Path unused) {
    // Healing wants a state folder on a disk, which /tmp need not be.
    Path dir = io(() -> Files.createTempDirectory(Path.of("/var/tmp"), "gpukeeper-heal"));
    try (TenGpuNode node = new TenGpuNode(root, dir)) {
      node.configure(HEAL);
      aRebootBringsItBack(node);
      itNeverReturns(node);
    } finally {
      Folders.delete(dir);
    }
  }

  private static void aRebootBringsItBack(TenGpuNode node) {
    String running = node.hold("--gres=gpu:1");
    node.loseGpu2();
    node.enforce();
    node.assertDrainedFor("GPU 2", "a reboot follows");
    assertThat(node.flags()).doesNotContain("REBOOT");

    node.sh("scontrol update node=node1 state=drain reason='hands off'");
    node.finish(running);
    assertThat(node.enforce()).doesNotContain("run: ");
    assertThat(node.reason()).isEqualTo("hands off");
    node.sh("scontrol update node=node1 state=resume");

    node.slurm.stayDown(true);
    node.awaitCalm();
    assertThat(node.dryRun()).contains("would run: scontrol reboot node1");
    node.enforce();
    node.nvml.gpu(2).comesBack();
    boot(node, 1, 0);
    node.assertDrainedFor("reboot issued");
    node.enforce();
    node.assertInService();
    assertThat(node.placeholders()).isEmpty();
  }

  private static void itNeverReturns(TenGpuNode node) {
    node.slurm.stayDown(true);
    node.loseGpu2();
    node.awaitCalm();
    node.enforce();
    node.nvml.gpu(2).unlisted();
    boot(node, 2, 2);

    node.queue(20, 0);
    node.configure(HEAL.replace("day: 3", "day: 2"));
    assertThat(node.enforce()).contains("budget of 2 reboots is spent: power cycle the node");
    node.assertFenceStands();
    assertThat(node.landings(20)).isSubsetOf(THE_OTHER_EIGHT);
    node.await("an empty queue", () -> node.sh("squeue -h --user=alice").isEmpty());

    node.configure(HEAL);
    node.enforce();
    node.sh("rm '/tmp/power cycled'");
    node.assertDrainedFor("waiting for the power cycle");
    node.daemon.reboot().start();
    node.awaitFenced(2);
    assertThat(node.enforce()).contains("still gone after a power cycle");
    node.assertFenceStands();
    assertThat(node.slurm.reboots()).isEqualTo(2);
    assertThat(node.sh("ls /tmp")).doesNotContain("power cycled");
  }

  private static void boot(TenGpuNode node, int reboots, int fenced) {
    node.await("reboot " + reboots, () -> node.slurm.reboots() == reboots);
    node.daemon.reboot().start();
    node.awaitFenced(fenced);
    node.slurm.stayDown(false);
    // After ResumeTimeout the node comes back DOWN, and a pass must resume that too.
    node.await("the node's return", () -> node.flags().matches("State=(IDLE|DOWN)\\+DRAIN"));
  }
}
