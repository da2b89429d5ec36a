package gpukeeper.host.pods;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;

class KubeletReplyTest {
  @Provide
  Arbitrary<List<Allocation>> allocations() {
    Arbitrary<String> name = Arbitraries.strings().withChars("az09-.é\n").ofMaxLength(200);
    Arbitrary<Device> device =
        Arbitraries.of(
            new Device("nvidia.com/gpu", "GPU-a::1", ""),
            new Device("nvidia.com/mig-1g.10gb", "MIG-b", ""),
            new Device("gpu.nvidia.com", "gpu-3", "node1"));
    return Combinators.combine(name, name, name, device)
        .as(Allocation::new)
        .list()
        .uniqueElements()
        .ofMinSize(1)
        .ofMaxSize(5);
  }

  @Property(tries = 50, seed = "1")
  void readsWhatWasWritten(@ForAll("allocations") List<Allocation> given) throws IOException {
    assertThat(KubeletClient.allocations(FakeKubelet.encode(given))).isEqualTo(given);
  }

  @Property(tries = 200, seed = "1")
  void aDamagedReplyIsRefusedOrGivesOnlyGpus(
      @ForAll("allocations") List<Allocation> given,
      @ForAll @IntRange(max = 5000) int at,
      @ForAll byte damage) {
    byte[] reply = FakeKubelet.encode(given);
    reply[at % reply.length] = damage;
    try {
      assertThat(KubeletClient.allocations(reply)).allMatch(it -> it.device().isGpu());
    } catch (IOException refused) {
      assertThat(refused).message().isNotBlank();
    }
  }
}
