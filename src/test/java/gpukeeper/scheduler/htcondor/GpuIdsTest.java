package gpukeeper.scheduler.htcondor;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.PciAddress;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import org.junit.jupiter.api.Test;

class GpuIdsTest {
  private static final String A = "GPU-a0223334-4445-5667-899a-abbccddeeff0";
  private static final String B = "GPU-b1223334-4445-5667-899a-abbccddeeff0";
  private static final String MIG = "MIG-c2223300-4445-5667-899a-abbccddeeff0";
  private static final List<GpuRef> CARDS =
      List.of(card(A, 0x40), card(B, 0x41, MIG), card("PCI-0000:42:00.0", 0x42));

  private static GpuRef card(String id, int bus, String... migs) {
    return new GpuRef(id, bus - 0x40, new PciAddress(0, bus, 0, 0), null, List.of(migs));
  }

  private static GpuIds ids(List<GpuRef> cards, String ads) {
    return new GpuIds(cards, ClassAd.all(ads));
  }

  @Test
  void anIndexIsGuessedOnlyWhereTheAdSaysNothing() {
    GpuIds ids = ids(CARDS, "CUDA0DeviceUuid = \"ffffffff\"");

    assertThat(ids.cardByIndex("CUDA1")).contains(B);
    assertThat(ids.cardByIndex("CUDA0")).isEmpty();
  }

  @Test
  void uuidsNeedNoAd() {
    GpuIds ids = ids(CARDS, "");
    assertThat(ids.cardOf("GPU-a0223334")).contains(A);
    assertThat(ids.cardOf(B)).contains(B);
    assertThat(ids.cardOf(MIG)).contains(B);
    assertThat(ids.migOf(MIG)).contains(MIG);
    assertThat(ids.migOf(B)).isEmpty();
    assertThat(ids.cardOf("MIG-" + A + "/1/0")).contains(A);
    assertThat(ids.cardOf("CUDA0")).isEmpty();
    assertThat(ids.cardOf("GPU-a")).isEmpty();
  }

  @Test
  void indicesFollowTheAdAndNotOurOrder() {
    GpuIds ids =
        ids(
            CARDS,
            """
            DetectedGPUs = "CUDA0, CUDA1, CUDA0, CUDA1"
            CUDA0DeviceUuid = "%s"
            GPUs_CUDA1 = [ Id = "CUDA1"; Capability = 8.0; DeviceUuid = "%s" ]
            """
                .formatted(B.substring(4), A.substring(4)));
    assertThat(ids.idsOf(A)).containsExactly("CUDA1");
    assertThat(ids.idsOf(B)).containsExactly("CUDA0");
  }

  @Test
  void aLoneGpuHasItsUuidAmongTheCommonAttributes() {
    String ad = "DetectedGPUs = \"CUDA0\"\nCUDADeviceUuid = \"" + B.substring(4) + "\"";
    assertThat(ids(CARDS, ad).cardOf("CUDA0")).contains(B);
    assertThat(ids(CARDS, ad).cardOf("CUDA1")).isEmpty();
  }

  @Test
  void anAddressCountsUnlessTheUuidsDiffer() {
    GpuIds ids =
        ids(
            CARDS,
            """
            GPUs_GPU_ffffffff = [ DevicePciBusId = "0000:40:00.0" ]
            GPUs_GPU_eeeeeeee = [ DevicePciBusId = "0000:42:00.0" ]
            GPUs_MIG_dddddddd = [ DevicePciBusId = "0000:40:00.0" ]
            CUDA7DevicePciBusId = "0000:41:00.0"
            """);
    assertThat(ids.cardOf("GPU-ffffffff")).isEmpty();
    assertThat(ids.cardOf("GPU-eeeeeeee")).contains("PCI-0000:42:00.0");
    assertThat(ids.cardOf("MIG-dddddddd")).contains(A);
    assertThat(ids.cardOf("CUDA7")).contains(B);
  }

  @Test
  void aShortIdThatFitsTwoCardsIsNeither() {
    List<GpuRef> twins = List.of(card(A, 1), card(A.replace("4445", "0000"), 2));
    assertThat(ids(twins, "").cardOf("GPU-a0223334")).isEmpty();
  }

  @Property(seed = "1", tries = 200)
  void noiseNamesNoCard(
      @ForAll @Chars({'"', '[', ']', '=', ';', ',', '\n', '\\', ' ', 'a', '0'}) String noise) {
    GpuIds ids = ids(CARDS, "DetectedGPUs = " + noise + "\nGPUs_CUDA0 = " + noise);
    assertThat(ids.cardOf("CUDA0")).isEmpty();
    assertThat(ids.idsOf(A)).isEmpty();
  }
}
