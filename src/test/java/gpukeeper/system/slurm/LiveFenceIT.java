package gpukeeper.system.slurm;

import static gpukeeper.system.slurm.TenGpuNode.THE_OTHER_EIGHT;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.DebianRoot;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** With GPU 2 lost and 4 its peer, the other eight go on working. */
@Execution(ExecutionMode.CONCURRENT)
class LiveFenceIT {
  @ParameterizedTest
  @EnumSource(DebianRoot.class)
  void noJobGetsTheLostGpuOrItsPeer(DebianRoot root, @TempDir Path dir) {
    try (TenGpuNode node = new TenGpuNode(root, dir)) {
      String neighbour = node.hold("--gres=gpu:1");
      node.loseGpu2();

      List<String> planned = commands(node.dryRun(), "would run: ");
      assertThat(node.placeholders()).isEmpty();
      assertThat(commands(node.enforce(), "run: ")).startsWith(planned.toArray(String[]::new));
      assertThat(planned).hasSize(10).allMatch(command -> command.startsWith("sbatch "));
      node.assertFenceStands();

      node.finish(neighbour);
      node.queue(100, 30);
      assertThat(node.landings(130)).hasSameElementsAs(THE_OTHER_EIGHT);

      node.mendGpu2();
      node.enforce();
      assertThat(node.placeholders()).isEmpty();
      assertThat(node.sh("srun --gres=gpu:10 printenv SLURM_STEP_GPUS"))
          .isEqualTo("0,1,2,3,4,5,6,7,8,9");
      assertThat(node.sh("cat " + node.daemon.stateDir() + "/ledger*"))
          .contains("slurm-fence", "slurm-unfence");
    }
  }

  private static List<String> commands(String output, String prefix) {
    return output
        .lines()
        .filter(line -> line.startsWith(prefix))
        .map(line -> line.substring(prefix.length()))
        .toList();
  }
}
