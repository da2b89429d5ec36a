package gpukeeper.maintenance;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.GpuIdentity;
import gpukeeper.health.CardFacts;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ResetGroupTest {
  /** The links of cards a to d are each a list of peers, S for switches, or - for none. */
  @ParameterizedTest
  @CsvSource({
    "NVIDIA L40S,           - - - -,         false, a",
    "NVIDIA H100 NVL,       b a d c,         false, ab",
    "NVIDIA A100-SXM4-80GB, bcd acd abd abc, false, a",
    "NVIDIA A100-SXM4-80GB, S S S S,         true,  a",
    "NVIDIA A100-SXM4-80GB, S S S S,         false, abcd",
    "NVIDIA H100 80GB HBM3, S S S S,         false, a",
    "Tesla V100-SXM2-32GB,  bc ad ad bc,     false, abcd",
    "Tesla V100-SXM3-32GB,  S S S -,         true,  abc",
    "Tesla V100S-PCIE-32GB, - - - -,         false, a",
    "Tesla P100-SXM2-16GB,  bc ac ab -,      false, abc",
  })
  void theGroupOfCardA(String name, String links, boolean fabricManager, String group) {
    Map<String, CardFacts> cards = new TreeMap<>();
    for (String ends : links.split(" ", -1)) {
      CardFacts facts =
          CardFacts.of(new GpuIdentity(null, null, name, null, null, null, null, null, null));
      List<String> peers =
          ends.matches("[S-]") ? List.of() : List.of(ends.split("(?<=.)(?=.)", -1));
      cards.put(
          Character.toString('a' + cards.size()),
          new CardFacts(facts.identity(), null, facts.placement(), peers, ends.equals("S"), null));
    }
    assertThat(String.join("", ResetGroup.of("a", cards, () -> fabricManager))).isEqualTo(group);
  }
}
