package gpukeeper.scheduler.slurm;

import static gpukeeper.scheduler.slurm.Cards.card;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpukeeper.enforce.GpuVerdict;
import gpukeeper.gpu.GpuRef;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Three cards whose minors run against the bus, and a gres.conf that lists minors 1, 2 and 0. */
class DetectionTest {
  private static final List<GpuRef> CARDS =
      List.of(card(0, 0, 2).ref(), card(1, 1, 1).ref(), card(2, 2, 0).ref());

  private static GresMap map(String asked, Map<Integer, String> seen, boolean lacksNvml)
      throws IOException {
    GresConf conf = Cards.conf(List.of(1, 2, 0)).detectedBy(asked);
    return GresMap.of(new Detection(seen, () -> lacksNvml).resolve(conf, CARDS), CARDS);
  }

  @ParameterizedTest
  @CsvSource({
    "full, GPU-0, false, GPU-0",
    "full, GPU-2, false, GPU-2",
    "full, GPU-swapped-out, true, GPU-2",
    "nvml, GPU-swapped-out, false, GPU-0",
    "nvml, GPU-swapped-out, true, GPU-1"
  })
  void evidenceDecides(String asked, String seenFirst, boolean lacksNvml, String first)
      throws IOException {
    assertThat(map(asked, Map.of(0, seenFirst), lacksNvml).cardAt(0)).contains(first);
  }

  @Test
  void aPlaceThatBothOrdersShareIsNoEvidence() throws IOException {
    assertThat(map("full", Map.of(1, "GPU-1"), false).doubt()).isPresent();
  }

  @Test
  void ordersThatAgreeNeedNone() {
    List<GpuRef> inOrder = Cards.healthy(3).stream().map(GpuVerdict::ref).toList();
    assertThat(GresMap.of(Cards.conf(List.of(0, 1, 2)).detectedBy("full"), inOrder).cardAt(2))
        .contains("GPU-2");
  }

  @Test
  void whatSlurmdNamedOutweighsTheFiles() {
    assertThatThrownBy(() -> map("nvidia", Map.of(0, "GPU-0"), true))
        .hasMessageContaining("other cards than gres.conf implies");
  }
}
