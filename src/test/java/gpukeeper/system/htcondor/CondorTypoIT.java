package gpukeeper.system.htcondor;

import static gpukeeper.system.htcondor.FencedPool.id;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.Outcome;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Someone has spoilt the YAML file, and the pool must not notice. */
@Execution(ExecutionMode.CONCURRENT)
class CondorTypoIT {
  private static final String TYPOS =
      """
      intervall: 1s
      fence:
        scope: nod
      listen: ":19400
      enforce:
        scheduler: htcondor
         evict: false
      """;

  @ParameterizedTest
  @EnumSource
  void theStartdKeepsItsGpusAndFencesStillGoUp(DebianRoot root, @TempDir Path dir) {
    try (FencedPool node =
        new FencedPool(root, dir, FencedPool.cards(dir, 3), CondorSharingIT.SHARED)) {
      node.daemon.start();
      String gpus = node.pool.status("GPUs").get(0);
      node.pool.write("/etc/gpukeeper/gpukeeper.yaml", TYPOS);
      node.pool.restartStartd();
      assertThat(node.pool.status("GPUs")).containsExactly(gpus).doesNotContain("0");

      node.lose(0);
      Outcome pass = node.gpukeeper("enforce");
      assertThat(pass.status()).as(pass.err()).isZero();
      assertThat(pass.err()).contains("gpukeeper.yaml:", "WARNING");
      node.awaitSlot(id(0), "OfflineGPUs");
      String runDir = "--run-dir=" + node.daemon.runDir();
      assertThat(node.pool.run("gpukeeper", "check", runDir).status()).isEqualTo(2);
      assertThat(node.pool.run("gpukeeper", "doctor", runDir).status()).isEqualTo(64);
      assertThat(node.pool.run("gpukeeper", "run", runDir).status()).isEqualTo(64);

      // With no daemon, a scan by half the site's rules is no reason to lift a fence.
      node.mend(0);
      assertThat(node.daemon.cliWithSources("release", id(0)).status()).isZero();
      node.daemon.terminate();
      node.gpukeeper("quarantine", id(1), "--reason=noisy").text();
      node.gpukeeper("enforce").text();
      node.awaitSlot(id(0) + "," + id(1), "OfflineGPUs");

      node.pool.write("/etc/gpukeeper/gpukeeper.yaml", "");
      node.enforce();
      node.awaitSlot(id(1), "OfflineGPUs");
    }
  }
}
