package gpukeeper.scheduler.htcondor.fence;

import static gpukeeper.health.Health.FAILED;
import static gpukeeper.health.Health.HEALTHY;
import static gpukeeper.health.Health.UNKNOWN;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.PciAddress;
import gpukeeper.health.Health;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.Slot;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;

class FencedGpusTest {
  private static final String A = "GPU-aaaaaaaa-0000";
  private static final String B = "GPU-bbbbbbbb-0000";
  private static final String MIGS = "DetectedGPUs = \"MIG-a1, MIG-a2, MIG-b1\"";
  private static final Map<String, NavigableSet<String>> A_HELD = Map.of(A, new TreeSet<>());

  private static GpuVerdict gpu(String id, Health health, String... migs) {
    return new GpuVerdict(
        new GpuRef(id, null, new PciAddress(0, id.equals(B) ? 2 : 1, 0, 0), null, List.of(migs)),
        health,
        health == FAILED,
        false,
        List.of());
  }

  private static FencedGpus held(
      Map<String, NavigableSet<String>> before, String ads, GpuVerdict... gpus) {
    return new FencedGpus(
        new NodeVerdicts("b", List.of(), List.of(gpus)), before, ClassAd.all(ads), id -> false);
  }

  @Test
  void aFenceEndsOnlyForACardThatIsSeenToWork() {
    assertThat(held(A_HELD, "", gpu(A, UNKNOWN), gpu(B, UNKNOWN)).cards()).containsOnlyKeys(A);
    assertThat(held(A_HELD, "", gpu(B, HEALTHY)).cards()).containsOnlyKeys(A);
    assertThat(held(A_HELD, "", gpu(A, Health.DEGRADED)).cards()).isEmpty();
  }

  @Test
  void aForgottenCardIsHeldWhileTheStartdStillListsIt() {
    NodeVerdicts none = new NodeVerdicts("b", List.of(), List.of());
    Map<String, NavigableSet<String>> before = held(Map.of(), "", gpu(A, FAILED)).cards();
    String listed = "DetectedGPUs = \"CUDA3\"\nCUDA3DeviceUuid = \"aaaaaaaa-0000\"";
    assertThat(new FencedGpus(none, before, ClassAd.all(listed), id -> true).allIds())
        .containsExactly("CUDA3");
    assertThat(new FencedGpus(none, before, List.of(), id -> true).cards()).isEmpty();
  }

  @Test
  void aNewCardIsHeldInThePlaceOfTheOneThatItIsTakenFor() {
    String ads =
        "DetectedGPUs = \"GPU-cccccccc\"\n"
            + "GPUs_GPU_cccccccc = [ DevicePciBusId = \"0000:01:00.0\" ]";
    assertThat(held(Map.of(), ads, gpu(A, FAILED)).allIds()).containsExactly("GPU-cccccccc");
    assertThat(held(A_HELD, ads, gpu(A, FAILED), gpu("GPU-cccccccc-0000", HEALTHY)).allIds())
        .isEmpty();
  }

  @Test
  void aLostCardsInstancesAreThoseThatNoOtherHasAndAreRemembered() {
    FencedGpus first = held(Map.of(), MIGS, gpu(A, FAILED), gpu(B, HEALTHY, "MIG-b1"));
    assertThat(first.allIds()).containsExactly("MIG-a1", "MIG-a2");
    assertThat(first.idsInDoubt()).isEmpty();
    FencedGpus blind = held(first.cards(), MIGS, gpu(A, FAILED), gpu(B, UNKNOWN));
    assertThat(blind.allIds()).containsExactly("MIG-a1", "MIG-a2");
    assertThat(blind.idsInDoubt()).isEmpty();
  }

  @Test
  void instancesAreNotGuessedWhileAnotherCardIsSilent() {
    FencedGpus held = held(Map.of(), MIGS, gpu(A, FAILED), gpu(B, UNKNOWN));
    assertThat(held.allIds()).isEmpty();
    assertThat(held.idsInDoubt()).hasSize(3);
  }

  @Test
  void ofTwoLostCardsTheOneThatReturnsGetsItsInstancesBack() {
    FencedGpus both = held(Map.of(), MIGS, gpu(A, FAILED), gpu(B, FAILED));
    assertThat(both.allIds()).hasSize(3);
    assertThat(held(both.cards(), MIGS, gpu(A, FAILED), gpu(B, HEALTHY, "MIG-b1")).allIds())
        .containsExactly("MIG-a1", "MIG-a2");
  }

  @Test
  void aCardWithoutAUuidIsHeldUntilItAnswersUnderOne() {
    String ads = "DetectedGPUs = \"GPU-aaaaaaaa, GPU-bbbbbbbb\"";
    FencedGpus first = held(Map.of(), ads, gpu("PCI-0000:01:00.0", FAILED), gpu(B, HEALTHY));
    assertThat(first.allIds()).containsExactly("GPU-aaaaaaaa");
    assertThat(held(first.cards(), ads, gpu(A, UNKNOWN), gpu(B, HEALTHY)).allIds())
        .containsExactly("GPU-aaaaaaaa");
    assertThat(held(first.cards(), ads, gpu(A, HEALTHY), gpu(B, HEALTHY)).cards()).isEmpty();
  }

  @Test
  void theNodeIsShutWhileAHeldCardCannotBeToldFromTheOthers() {
    String byHand = "DetectedGPUs = \"GPU-aaaaaaaa\"\nAssignedGPUs = \"CUDA0\"";
    for (String ads : List.of(byHand, "TotalSlotGPUs = 2", MIGS)) {
      assertThat(held(Map.of(), ads, gpu(A, FAILED), gpu(B, UNKNOWN)).fileFor(null, false).shut())
          .as(ads)
          .isTrue();
      assertThat(held(Map.of(), ads, gpu(A, HEALTHY)).fileFor(null, true).shut()).isFalse();
    }
  }

  @Test
  void aShutNodeOpensOnlyWithAVerdictOnEveryCard() {
    assertThat(held(Map.of(), "").fileFor(null, true).shut()).isTrue();
    assertThat(held(Map.of(), "", gpu(A, UNKNOWN)).fileFor(null, true).shut()).isTrue();
    assertThat(held(Map.of(), "", gpu(A, UNKNOWN)).fileFor(null, false).shut()).isFalse();
    assertThat(held(Map.of(), "", gpu(A, FAILED)).fileFor(null, true).shut()).isFalse();
  }

  @Test
  void anInstanceCountsAsFailedOnlyIfItCanBeNoOtherCards() {
    Slot slot = new Slot(new ClassAd("AssignedGPUs = \"MIG-a1\""));
    assertThat(held(Map.of(), MIGS, gpu(A, FAILED), gpu(B, HEALTHY, "MIG-b1")).failedCardsOf(slot))
        .containsExactly(A);
    Map<String, NavigableSet<String>> silent = Map.of(B, new TreeSet<>());
    assertThat(held(silent, MIGS, gpu(A, FAILED), gpu(B, UNKNOWN)).failedCardsOf(slot)).isEmpty();
  }

  @Test
  void aBareIndexIsNoEvidence() {
    String ads = "DetectedGPUs = \"CUDA0, CUDA1\"";
    assertThat(held(Map.of(), ads, gpu(A, FAILED)).idsWithoutEvidence()).hasSize(2);
    assertThat(held(Map.of(), ads, gpu(A, HEALTHY)).idsWithoutEvidence()).isEmpty();
  }
}
