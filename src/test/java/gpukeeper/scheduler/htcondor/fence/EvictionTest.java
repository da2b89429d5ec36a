package gpukeeper.scheduler.htcondor.fence;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.ArgumentMatchers.anyBoolean;
import static org.mockito.ArgumentMatchers.eq;
import static org.mockito.Mockito.doThrow;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.never;
import static org.mockito.Mockito.verify;
import static org.mockito.Mockito.verifyNoInteractions;
import static org.mockito.Mockito.when;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.Journal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.gpu.GpuRef;
import gpukeeper.health.Health;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.Slot;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import org.junit.jupiter.api.Test;

/** What a real pool does not readily show. {@code CondorEvictionIT} has the rest. */
class EvictionTest {
  private static final String CARD = "GPU-aaaaaaaa";
  private static final String BUSY =
      "Name = \"slot1\"\nAssignedGPUs = \"" + CARD + "\"\nJobId = \"1.0\"\nActivity = \"Busy\"\n";
  private static final String CLAIMED = "State = \"Claimed\"\n";
  private static final List<Slot> STILL_THERE = List.of(new Slot(new ClassAd(BUSY + CLAIMED)));

  private final FenceCommands commands = mock();
  private final Journal journal = mock();
  private final List<String> said = new ArrayList<>();
  private Supplier<Optional<String>> barred = Optional::empty;

  @Test
  void newVerdictsCutTheGraceShort() {
    when(commands.slotsWhere(any())).thenReturn(STILL_THERE).thenReturn(List.of());

    evict(BUSY, Duration.ofDays(1));

    verify(commands).vacate(any(), eq(true));
    verify(journal).record(CARD, "htcondor-evict", "Job 1.0 in slot1 was evicted");
  }

  @Test
  void aClaimThatOutlivesItsJobIsEndedToo() {
    Slot idle = new Slot(new ClassAd(BUSY + CLAIMED + "Activity = \"Idle\""));
    when(commands.slotsWhere(any())).thenReturn(List.of(idle)).thenReturn(List.of());

    evict(BUSY, Duration.ZERO);

    verify(commands).vacate(any(), eq(true));
  }

  @Test
  void aJobThatStaysFailsThePassAndIsNotRecorded() {
    when(commands.slotsWhere(any())).thenReturn(STILL_THERE);

    assertThatThrownBy(() -> evict(BUSY, Duration.ZERO)).hasMessageContaining("does not evict");

    verifyNoInteractions(journal);
  }

  @Test
  void aRefusalCountsOnlyWhileTheJobIsStillThere() {
    doThrow(new EnforceException("refused")).when(commands).vacate(any(), anyBoolean());
    evict(BUSY, Duration.ZERO);

    when(commands.slotsWhere(any())).thenReturn(STILL_THERE);
    assertThatThrownBy(() -> evict(BUSY, Duration.ZERO)).hasMessage("refused");
  }

  @Test
  void aJobThatIsStuckInTheDriverHoldsUpNoLaterPass() {
    evict(BUSY + "Activity = \"Killing\"", Duration.ofDays(1));

    verify(commands, never()).vacate(any(), anyBoolean());
  }

  @Test
  void theTurnIsAskedForOnlyWithAJobToEvictWhichWaitsWithoutIt() {
    barred =
        () -> {
          said.add("asked");
          return Optional.of("the fleet is paused");
        };
    evict(BUSY + "Activity = \"Idle\"", Duration.ZERO);
    assertThat(said).isEmpty();

    evict(BUSY, Duration.ZERO);

    assertThat(said)
        .containsExactly(
            "asked",
            "Job 1.0 in slot1 holds a failed GPU. Its eviction waits, as the fleet is paused.");
    verify(commands, never()).vacate(any(), anyBoolean());
  }

  @Property(seed = "1")
  void whateverAJobWritesIntoItsAdMakesThreeAds(
      @ForAll @Chars({'A', ' ', '=', '1', '\n', '\r', '-', '*'}) String text) {
    List<ClassAd> ads = ClassAd.all(new JobAd(new ClassAd("B = 1\n" + text)).beforeAndAfter());
    assertThat(ads).hasSize(3);
    assertThat(ads.get(1).raw("NumJobStarts")).isEqualTo("1");
    assertThat(ads.get(2).raw("NumJobStarts")).isEqualTo("2");
  }

  private void evict(String ad, Duration grace) {
    GpuRef ref = new GpuRef(CARD, 0, null, null, List.of());
    GpuVerdict failed = new GpuVerdict(ref, Health.FAILED, true, false, List.of());
    NodeVerdicts verdicts = new NodeVerdicts("boot", List.of(), List.of(failed));
    Slots slots = new Slots(7, ClassAd.all(ad));
    new Eviction(
            new Actions(false, step -> said.add(step.text())),
            commands,
            new FenceHistory(journal),
            grace,
            () -> true,
            barred)
        .run(new FencedGpus(verdicts, Map.of(), slots.ads(), card -> false), slots);
  }
}
