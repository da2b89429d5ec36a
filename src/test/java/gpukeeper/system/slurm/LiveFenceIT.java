package gpukeeper.system.slurm;

import static gpukeeper.system.slurm.TenGpuNode.THE_OTHER_EIGHT;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.DebianRoot;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** With GPU 2 lost and 4 its peer, the other eight go on working. */
@Execution(ExecutionMode.CONCURRENT)
@Order(1)
class LiveFenceIT {
  @Test
  void onSlurm24(@TempDir Path dir) {
    noJobGetsTheLostGpuOrItsPeer(DebianRoot.TRIXIE, dir);
  }

  @Test
  @Tag("long")
  void onSlurm26(@TempDir Path dir) {
    noJobGetsTheLostGpuOrItsPeer(DebianRoot.FORKY, dir);
  }

  private void noJobGetsTheLostGpuOrItsPeer(DebianRoot root, Path dir) {
    try (TenGpuNode node = TenGpuNode.setUp(root, dir)) {
      theGpusAreFree(node);
      theGpusAreBusy(node);
    }
  }

  private static void theGpusAreFree(TenGpuNode node) {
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

  /** The fault comes while jobs have every GPU and the queue is full. */
  private static void theGpusAreBusy(TenGpuNode node) {
    node.awaitCalm();
    String below = node.hold("--gres=gpu:2");
    String onTwo = node.hold("--gres=gpu:1", "--array=7");
    String onThreeAndFour = node.hold("--gres=gpu:2");
    String above = node.hold("--gres=gpu:5");
    node.queue(100, 0);
    node.loseGpu2();

    assertThat(node.enforce())
        .contains("GPU 2 is still in use by job " + onTwo + ". A placeholder takes it")
        .contains("GPU 4 is still in use by job " + onThreeAndFour + ". A placeholder takes it");
    node.assertInService();

    // No pass runs from here on: the spares must give the good GPUs back by themselves.
    node.finish(below, above);
    node.queue(0, 30);
    node.finish(onTwo);
    node.finish(onThreeAndFour);
    assertThat(node.landings(130)).hasSameElementsAs(THE_OTHER_EIGHT);
    node.await("the spares to leave", () -> node.placeholders().equals(List.of("2", "4")));
    assertThat(node.enforce()).doesNotContain("run: ");
  }

  private static List<String> commands(String output, String prefix) {
    return output
        .lines()
        .filter(line -> line.startsWith(prefix))
        .map(line -> line.substring(prefix.length()))
        .toList();
  }
}
