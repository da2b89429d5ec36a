package gpukeeper.system.htcondor;

import static gpukeeper.system.htcondor.FencedPool.FILE;
import static gpukeeper.system.htcondor.FencedPool.PATIENCE;
import static gpukeeper.system.htcondor.FencedPool.id;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.CondorPool;
import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.Removal;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** gpukeeper is removed, and all that it had the site configure stays. */
@Execution(ExecutionMode.CONCURRENT)
class CondorRemovalIT {
  private static final String SITES_FILES = "cat /etc/condor/config.d/[0-9]*";

  @ParameterizedTest
  @CsvSource({"TRIXIE, DEB, 2", "FORKY, TARBALL, 4"})
  void thePoolWorksOnAndTheBadCardStaysOut(
      DebianRoot root, Removal removal, int soundShares, @TempDir Path dir) {
    try (FencedPool node =
        new FencedPool(root, dir, FencedPool.cards(dir, 3), CondorSharingIT.SHARED)) {
      CondorPool pool = node.pool;
      removal.install(pool);
      node.daemon.start();
      String runDir = "--run-dir=" + node.daemon.runDir();
      String setup = pool.run("gpukeeper", "setup", "htcondor", runDir).text();
      pool.configure("50-gpukeeper.conf", setup);
      node.lose(0);
      node.enforce();
      node.submit(soundShares + 2, 1);
      node.awaitStarted(soundShares);
      String files = pool.run("sh", "-c", SITES_FILES).text();
      List<String> discovered = discoveries(pool);

      node.daemon.terminate();
      assertThat(removal.remove(pool, setup)).contains("fence stays", id(0), FILE);
      assertThat(pool.run("sh", "-c", SITES_FILES).text()).isEqualTo(files);
      assertThat(discoveries(pool)).isEqualTo(discovered);
      // This startd still has the hooks in its memory.
      node.letJobsEnd();
      assertThat(node.awaitEnds()).containsOnly("0 1");

      pool.restartStartd();
      node.awaitSlot("" + soundShares, "GPUs");
      assertThat(pool.status("OfflineGPUs").get(0).split(",", -1)).containsOnly(id(0));
      if (root == DebianRoot.FORKY) { // The other shares nothing.
        node.awaitSlot("23830", "GPUs_GlobalMemoryMb");
      }
      String[] healthy = {"condor_status", "-direct", "node1.test", "-af", "GpuStatsHealthy"};
      pool.await("no verdict", PATIENCE, () -> pool.run(healthy).out().equals("false\n"));
      node.submit(4, 1);
      assertThat(node.awaitEnds()).hasSize(soundShares + 6).containsOnly("0 1");
      assertThat(node.started()).containsOnly(id(1), id(2));

      pool.run("rm", FILE).text();
      pool.restartStartd();
      node.awaitSlot("" + soundShares / 2 * 3, "GPUs");
    }
  }

  @ParameterizedTest
  @CsvSource({"TRIXIE, TARBALL, 2", "FORKY, DEB, 4"})
  void staticSlotsStillGetTheGpusThatTheyCountOn(
      DebianRoot root, Removal removal, int slots, @TempDir Path dir) {
    String configuration =
        """

        NUM_SLOTS_TYPE_1 = %d
        SLOT_TYPE_1 = cpus=1, GPUs=1
        SLOT_TYPE_1_PARTITIONABLE = false
        """
            .formatted(slots);
    try (FencedPool node =
        new FencedPool(
            root, dir, FencedPool.cards(dir, 2), CondorSharingIT.SHARED + configuration)) {
      removal.install(node.pool);
      node.gpukeeper("quarantine", id(0), "--reason=noisy").text();
      node.enforce();
      // To HTCondor the mark of a failed node is only a comment.
      node.pool.run("sed", "-i", "1a # node: shut", FILE).text();
      assertThat(removal.remove(node.pool, "libexec/gpukeeper-startd-cron"))
          .contains("the whole node, which takes no GPU job");

      node.pool.restartStartd();
      node.pool.await("the slots", PATIENCE, () -> node.pool.status("Name").size() == slots);
      node.letJobsEnd();
      node.submit(slots, 1);
      assertThat(node.awaitEnds()).hasSize(slots).containsOnly("0 1");
      assertThat(node.started()).containsOnly(id(1));
    }
  }

  private static List<String> discoveries(CondorPool pool) {
    String program = "/usr/libexec/condor/condor_gpu_discovery -properties -simulate:4,2";
    return List.of("--copies=3 --deadline 9s", "--order DEPTH --divide-memory --copies 2").stream()
        .map(flags -> "gpukeeper discovery " + flags + " -- " + program + " | grep Detected")
        .map(line -> pool.runAs("condor", "sh", "-c", line).text())
        .toList();
  }
}
