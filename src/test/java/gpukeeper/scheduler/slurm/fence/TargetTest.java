package gpukeeper.scheduler.slurm.fence;

import static gpukeeper.scheduler.slurm.Cards.card;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.scheduler.slurm.CardIndices;
import gpukeeper.scheduler.slurm.Cards;
import gpukeeper.scheduler.slurm.GresConf;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Which of gres.conf's files stay held once their card is forgotten. */
class TargetTest {
  private static final GresConf THREE = Cards.conf(List.of(0, 1, 2));
  private static final List<GpuVerdict> ONE_GONE =
      List.of(card(0), card(2, 1, 1), card(1, null, 1, "missing"));

  private NodeRecord seen = NodeRecord.UNKNOWN;

  private Target pass(GresConf conf, List<GpuVerdict> gpus) {
    Target target =
        new Target(new NodeVerdicts("b", List.of(), gpus), CardIndices.of(conf, true, gpus))
            .withCardless(conf, seen.cardless());
    seen = seen.holding(target).inService();
    return target;
  }

  @Test
  void aFileIsHeldUntilACardIsThere() {
    assertThat(pass(THREE, ONE_GONE).story()).isEqualTo("GPU-1: missing");
    pass(THREE, List.of());
    Target forgotten = pass(THREE, Cards.healthy(2));
    assertThat(forgotten.indices(Set.of())).containsExactly(2);
    assertThat(forgotten.story()).startsWith("gres.conf lists /dev/nvidia2 without a card");
    assertThat(pass(THREE, Cards.healthy(3)).indices(Set.of(2))).isEmpty();
    assertThat(seen.cardless()).isEmpty();
  }

  @Test
  void aFileIsHeldUntilItLeavesGresConf() {
    pass(THREE, ONE_GONE);
    assertThat(pass(Cards.conf(List.of(0, 1)), Cards.healthy(2)).indices(Set.of(2))).isEmpty();
    assertThat(seen.cardless()).isEmpty();
  }

  @Test
  void aFileThatNeverMatchedACardIsLeftAlone(@TempDir Path dir) throws IOException {
    String guests = Files.createFile(dir.resolve("vfio")).toString();
    GresConf conf =
        new GresConf(
            "",
            Map.of("", 4),
            Stream.of("/dev/nvidia0", "/dev/nvidia1", dir + "/nvidia2", guests)
                .map(file -> new GresConf.Device("gpu", "", file))
                .toList());
    assertThat(pass(conf, Cards.healthy(3)).indices(Set.of())).isEmpty();
    pass(conf, ONE_GONE);
    assertThat(pass(conf, Cards.healthy(2)).indices(Set.of(2, 3))).containsExactly(2);
  }
}
