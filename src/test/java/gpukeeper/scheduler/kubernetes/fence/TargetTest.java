package gpukeeper.scheduler.kubernetes.fence;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.gpu.GpuRef;
import gpukeeper.health.Health;
import gpukeeper.scheduler.kubernetes.fence.NodeMarks.Memo;
import gpukeeper.util.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class TargetTest {
  private static final Target BEFORE =
      new Target(
          "the fabric is down",
          List.of(
              new Target.Card("GPU-0", 0, 0, List.of("MIG-a"), true),
              new Target.Card("GPU-1", 1, 1, List.of(), true)));

  private static NodeVerdicts onlyGpu0(Health health, boolean fenced) {
    GpuRef ref = new GpuRef("GPU-0", 0, null, 0, List.of());
    return new NodeVerdicts(
        "boot", List.of(), List.of(new GpuVerdict(ref, health, fenced, false, List.of())));
  }

  @Test
  void notKnowingLiftsNothing() {
    assertThat(Target.of(onlyGpu0(Health.UNKNOWN, false), BEFORE)).isEqualTo(BEFORE);
    assertThat(Target.of(onlyGpu0(Health.UNKNOWN, false), Target.NOTHING))
        .isEqualTo(Target.NOTHING);
  }

  @Test
  void aVerdictOnEverythingLiftsWhatItDoesNotFence() {
    assertThat(Target.of(onlyGpu0(Health.HEALTHY, false), BEFORE)).isEqualTo(Target.NOTHING);
    assertThat(Target.of(onlyGpu0(Health.FAILED, true), BEFORE))
        .isEqualTo(new Target(null, BEFORE.cards().subList(0, 1)));
  }

  @Test
  void aDeviceOfNoKnownCardMayBeAFencedOnes() {
    assertThat(BEFORE.covers(Optional.empty())).isTrue();
    assertThat(new Target("down", List.of()).covers(Optional.empty())).isFalse();
  }

  @Test
  void theFirstVersionOfTheAnnotationOpensWhole() throws IOException {
    String text =
        Files.readString(Path.of("src/test/resources/kubernetes/fence-annotation-v1.json"));
    assertThat(Memo.parse(text))
        .isEqualTo(Memo.of(BEFORE, true, Instant.parse("2027-01-02T03:04:05Z")));
  }

  @Property(tries = 50, seed = "3")
  void theAnnotationKeepsAnyTextAndADamagedOneShutsTheNode(@ForAll String text, @ForAll int cut) {
    Memo memo = Memo.of(new Target(text, BEFORE.cards()), false, null);
    String whole = Json.compact(memo);
    assertThat(Memo.parse(whole)).isEqualTo(memo);
    for (String damaged :
        List.of(
            whole.substring(0, Math.floorMod(cut, whole.length())),
            "{\"version\":1}",
            whole.replace("\"id\"", "\"x\""))) {
      assertThat(Memo.parse(damaged).target().failure()).contains("unreadable");
    }
  }
}
