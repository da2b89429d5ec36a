package gpukeeper.host.pods;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.GpuRef;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.NumericChars;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DeviceTest {
  /** Their minors are not their indices. */
  private static final GpuRef A = new GpuRef("GPU-a", 0, null, 1, List.of());

  private static final GpuRef B = new GpuRef("GPU-b", 1, null, 0, List.of("MIG-b1"));

  private static Device device(String id) {
    return id.startsWith("gpu-")
        ? new Device("gpu.nvidia.com", id, "node1")
        : new Device("nvidia.com/gpu.shared", id, "");
  }

  @ParameterizedTest
  @CsvSource({
    "GPU-a, GPU-a, false, ''",
    "GPU-a::12, GPU-a, false, 12",
    "MIG-b1, GPU-b, true, ''",
    "MIG-b1::0, GPU-b, true, 0",
    "MIG-GPU-b/1/0, GPU-b, true, ''",
    "1, GPU-b, false, ''",
    "1::3, GPU-b, false, 3",
    "1:0, GPU-b, true, ''",
    "nvidia1, GPU-a, false, ''",
    "nvidia1/vgpu2, GPU-a, false, 2",
    "nvidia0/gi7, GPU-b, true, ''",
    "nvidia0/gi7/vgpu0, GPU-b, true, 0",
    "gpu-1, GPU-a, false, ''",
    "gpu-0-mig-19-4-1, GPU-b, true, ''",
    "gpu-0-mig-1g10gb-me-20-6, GPU-b, true, ''",
    "gpu-vfio-0, , false, ''",
    "GPU-a-3, , false, ''",
    "MIG-other, , true, ''",
    "nvidia10, , false, ''"
  })
  void readsEachPluginsIds(String id, String card, boolean mig, String replica) {
    Device device = device(id);
    assertThat(device.card(List.of(A, B)).map(GpuRef::id).orElse(null)).isEqualTo(card);
    assertThat(device.isMig()).isEqualTo(mig);
    assertThat(device.replica()).isEqualTo(replica);
  }

  @Test
  void withACardGoneAMinorStillNamesItAndAnIndexNamesNone() {
    GpuRef gone = new GpuRef("GPU-a", null, null, 1, List.of());
    List<GpuRef> gpus = List.of(gone, new GpuRef("GPU-b", 0, null, 0, List.of()));
    assertThat(device("0").card(gpus)).isEmpty();
    assertThat(device("gpu-1-mig-1g10gb-19-0").card(gpus)).contains(gone);

    GpuRef heir = new GpuRef("GPU-c", 0, null, 1, List.of());
    assertThat(device("nvidia1").card(List.of(gone, heir))).contains(heir);
    assertThat(device("nvidia1").card(List.of(A, heir))).isEmpty();
  }

  @Property(tries = 200, seed = "1")
  void noSuffixLeadsToAnotherCard(
      @ForAll @NumericChars @Chars({':', '/', '-', 'g', 'i', '\n'}) @StringLength(max = 12)
          String suffix) {
    for (String id : List.of("GPU-a", "nvidia1", "gpu-1")) {
      assertThat(device(id + suffix).card(List.of(A, B)).orElse(A)).isEqualTo(A);
    }
  }
}
