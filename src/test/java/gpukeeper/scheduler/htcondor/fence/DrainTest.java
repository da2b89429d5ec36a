package gpukeeper.scheduler.htcondor.fence;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.gpu.GpuRef;
import gpukeeper.health.Health;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.Slot;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What healing writes and reads. {@code CondorHealIT} shows it on real pools. */
class DrainTest {
  private static final String A = "GPU-aaaaaaaa-1";
  private static final String B = "GPU-bbbbbbbb-1";
  private static final String DRAINED = "Start = (true) && (" + Slot.DRAIN_CLAUSE + ")\n";
  private static final String JOB = "State = \"Claimed\"\nActivity = \"Busy\"\n";

  @Property(seed = "1")
  void anyAdviceStaysOneStringAndIsReadBack(
      @ForAll @Chars({'a', ' ', '"', '$', '(', ')', '\\', '\n', '\r', '#', '=', 'é'}) String text) {
    Drain drain = new Drain("lost", text);
    String file = new FenceFile(new TreeMap<>(), false, null).with(drain).text(List.of());
    assertThat(Drain.in(new ClassAd(file))).isEqualTo(drain);
    assertThat(drain.advice()).doesNotContain("\"", "$", "\\", "\n", "\r");
  }

  @Test
  void aCardIsBusyByAnyShareOrInstanceAndNotByAnIdleClaim() {
    assertThat(node(JOB + "AssignedGPUs = \"GPU-aaaaaaaa\"").busy()).containsExactly(A);
    assertThat(node(JOB + "AssignedGPUs = \"MIG-b1\"").busy()).containsExactly(B);
    assertThat(node(JOB + "AssignedGPUs = \"CUDA0\"").busy()).containsExactly(A, B);
    assertThat(node(JOB + "TotalSlotGPUs = 1").busy()).containsExactly(A, B);
    assertThat(node(JOB).busy()).isEmpty();
    assertThat(node(JOB + "Activity = \"Idle\"\nAssignedGPUs = \"MIG-b1\"").busy()).isEmpty();
  }

  @Test
  void aNodeIsEmptyOnlyIfEverySlotIsClosedAndIdle() {
    assertThat(node(DRAINED + "\nRequirements = false").isDrainedAndIdle()).isTrue();
    assertThat(node(DRAINED + "\nStart = true").isDrainedAndIdle()).isFalse();
    assertThat(node(DRAINED + JOB + "State = \"Preempting\"").isDrainedAndIdle()).isFalse();
    assertThat(node(DRAINED + "NumCODClaims = 1").isDrainedAndIdle()).isFalse();
  }

  @Test
  void anAdministratorsDrainIsTheirsAndTheDefragDaemonsIsNot() {
    String draining = "Draining = true\nStart = false\nDrainReason = ";
    assertThat(node(draining + "\"by root\"").theirs()).isPresent();
    assertThat(node(draining + "\"Defrag cm.example\"").theirs()).isEmpty();
    assertThat(node("Start = (false) && (" + Slot.DRAIN_CLAUSE + ")").theirs()).isPresent();
    assertThat(node(DRAINED).theirs()).isEmpty();
  }

  @Test
  void aCardIsOutOfReachIfTheSiteLeavesNothingOfItOnline() {
    Occupancy node = node("AssignedGPUs = \"MIG-b1,MIG-b2\"");
    assertThat(node.outOfReach("GPU-aaaaaaaa MIG-b1")).containsExactly(A);
    assertThat(node.outOfReach("MIG-b1, MIG-b2")).containsExactly(B);
  }

  @Test
  void aRebootIsComingForTenMinutesOfItsBootAlsoIfItsCommandFailed(@TempDir Path dir)
      throws IOException {
    Path note = dir.resolve(Reboot.NOTE);
    Instant now = Instant.parse("2027-01-01T00:00:00Z");
    Reboot reboot = new Reboot(List.of("false"), note, "boot");
    assertThat(reboot.isComing(now)).isFalse();

    assertThatThrownBy(() -> reboot.ask(new Actions(false, step -> {}), now))
        .hasMessageContaining("htcondor.reboot-command");

    assertThat(note).hasContent("{\"version\":1,\"boot\":\"boot\",\"time\":\"" + now + "\"}");
    assertThat(reboot.isComing(now.plusSeconds(599))).isTrue();
    assertThat(reboot.isComing(now.plusSeconds(600))).isFalse();
    assertThat(reboot.isComing(now.minusSeconds(600))).isFalse();
    assertThat(new Reboot(List.of("false"), note, "next").isComing(now)).isFalse();
    Files.writeString(note, "{\"version\":1,\"boot\":\"boot\",\"time\":7}");
    assertThat(reboot.isComing(now)).isFalse();
  }

  private static Occupancy node(String slots) {
    NodeVerdicts verdicts =
        new NodeVerdicts("boot", List.of(), List.of(card(A), card(B, "MIG-b1", "MIG-b2")));
    List<ClassAd> ads = ClassAd.all(slots);
    FencedGpus held = new FencedGpus(verdicts, Map.of(), ads, card -> false);
    return new Occupancy(verdicts, held, ads.stream().map(Slot::new).toList());
  }

  private static GpuVerdict card(String id, String... instances) {
    GpuRef ref = new GpuRef(id, null, null, null, List.of(instances));
    return new GpuVerdict(ref, Health.HEALTHY, false, false, List.of());
  }
}
