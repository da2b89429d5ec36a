package gpukeeper.system.slurm;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.Outcome;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Whatever happens to Slurm or to a pass, the next pass leaves the fence and nothing else. */
@Execution(ExecutionMode.CONCURRENT)
@Order(2)
class FenceRecoveryIT implements AlikeOnBothVersions {
  private static final String KILLER =
      """
      #!/bin/sh
      "/usr/bin/${0##*/}" "$@"
      status=$?
      echo >>/tmp/changes
      [ "$(wc -l </tmp/changes)" != "$(cat /tmp/fatal)" ] || kill -KILL $PPID
      exit $status
      """;

  /** After such a crash slurmd does not always answer, and is then started once more. */
  private static final String START_SLURMD =
      """
      timeout 10 bash -c 'slurmd -b; until scontrol show slurmd; do sleep 0.2; done' || :
      sleep 2
      """;

  @Override
  public void play(DebianRoot root, Path dir) {
    try (TenGpuNode node = new TenGpuNode(root, dir)) {
      node.loseGpu2();
      theControllerIsDown(node);
      node.slurm.stopDaemon("slurmd");
      node.slurm.startDaemon("slurmd");
      node.slurm.stopDaemon("slurmctld");
      node.slurm.startDaemon("slurmctld");
      assertThat(node.enforce()).doesNotContain("run: ");
      node.assertFenceStands();

      passesAreKilled(node);
      theNodeCrashes(node);
    }
  }

  private static void theControllerIsDown(TenGpuNode node) {
    node.slurm.stopDaemon("slurmctld");
    Outcome refused = node.gpukeeper("enforce", "--scheduler=slurm");
    assertThat(refused.status()).isEqualTo(1);
    assertThat(refused.err()).contains("controller does not answer", "Start slurmctld");
    node.slurm.startDaemon("slurmctld");
    node.enforce();
    node.assertFenceStands();
  }

  /** Each time after a cancel by hand. SlurmReconcilerTest kills a pass at every other step. */
  private static void passesAreKilled(TenGpuNode node) {
    node.slurm.writeProgram("/usr/local/bin/sbatch", KILLER);
    for (int fatal : List.of(3, 10)) {
      node.sh("scancel --user=root; rm -f /tmp/changes; echo " + fatal + " >/tmp/fatal");
      node.awaitCalm();
      assertThat(node.gpukeeper("enforce", "--scheduler=slurm").status()).isEqualTo(128 + 9);
      node.enforce();
      node.assertFenceStands();
    }
    node.sh("rm /usr/local/bin/sbatch");
  }

  /** The pass at boot runs before slurmd, while the controller still shows the placeholders. */
  private static void theNodeCrashes(TenGpuNode node) {
    node.gpukeeper("quarantine", "2", "--reason=falls off the bus").text();
    node.slurm.edit("slurm.conf", text -> text.replace("ReturnToService=1", "ReturnToService=2"));
    node.slurm.stopDaemon("slurmctld");
    node.slurm.startDaemon("slurmctld");
    node.awaitCalm();
    String waiting = node.slurm.submit("echo $SLURM_JOB_GPUS", "--gpus=9");
    node.sh("pkill -KILL -x 'slurmd|slurmstepd|sleep'; rm -rf /var/lib/slurm/spool/*");
    node.nvml.gpu(2).comesBack();
    node.daemon.reboot().start().host().write("proc/uptime", "0.00 0.00\n");
    node.awaitFenced(2);

    assertThat(node.enforce()).contains("A placeholder takes it");
    node.daemon.host().write("proc/uptime", "9999.00 0.00\n");
    List<String> dead = node.sh("squeue --all -h --states=RUNNING -o %A").lines().toList();
    // The controller excuses the absence of a job that it heard of in the last 20 s. A real boot
    // takes longer than that; here slurmd registers again until it is believed.
    node.await(
        "the controller to notice",
        () -> {
          node.sh(START_SLURMD);
          if (node.slurm.run("pgrep", "-x", "slurmd").status() == 0
              && dead.stream().noneMatch(job -> node.slurm.jobState(job).equals("RUNNING"))) {
            return true;
          }
          node.sh("while pkill -KILL -x slurmd; do sleep 0.2; done");
          return false;
        });
    node.await("new holders", () -> node.placeholders().containsAll(List.of("2", "4")));
    node.enforce();
    node.assertFenceStands();
    assertThat(node.slurm.jobState(waiting)).isEqualTo("PENDING");
  }
}
