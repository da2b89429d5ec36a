package gpukeeper.scheduler.htcondor.fence;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.ArgumentMatchers.eq;
import static org.mockito.Mockito.doAnswer;
import static org.mockito.Mockito.doThrow;
import static org.mockito.Mockito.inOrder;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.never;
import static org.mockito.Mockito.times;
import static org.mockito.Mockito.verify;
import static org.mockito.Mockito.when;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.Cause;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.Journal;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.gpu.GpuRef;
import gpukeeper.health.Health;
import gpukeeper.health.Remedy;
import gpukeeper.health.verdict.Finding;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.scheduler.htcondor.Slot;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.mockito.InOrder;

/** The order of a pass's steps. {@code CondorFenceIT} shows what they do to a real pool. */
class CondorReconcilerTest {
  private static final String CARD = "GPU-aaaaaaaa";
  private static final String DETECTED = "Name = \"slot1\"\nAssignedGPUs = \"" + CARD + "\"\n";
  private static final Slots OPEN = new Slots(7, ClassAd.all(DETECTED));
  private static final Slots SHUT =
      new Slots(
          7,
          ClassAd.all(
              DETECTED
                  + "Start = %s\nOfflineGPUs = \"%s\""
                      .formatted(FenceFileTest.clause("gpukeeper-fence," + CARD), CARD)));

  private final FenceCommands commands = mock();
  private final Journal journal = mock();
  private final List<String> said = new ArrayList<>();
  private Drain drain = Drain.NONE;
  private Path file;

  @BeforeEach
  @SuppressWarnings("DirectInvocationOnMock") // Both looks share one sequence of answers.
  void start(@TempDir Path folder) {
    file = folder.resolve("fence.conf");
    when(commands.slotsOfDrained()).then(call -> commands.slots());
  }

  @Test
  void aFenceIsCheckedThenLoadedThenSeenAndOnlyThenRecorded() {
    when(commands.slots()).thenReturn(OPEN, SHUT);

    fence(false);

    InOrder order = inOrder(commands, journal);
    order.verify(commands).slots();
    order.verify(commands).check(any());
    order.verify(commands).reconfigure();
    order.verify(commands).slots();
    order.verify(journal).record(eq(CARD), eq("htcondor-fence"), any());
  }

  @Test
  void thePrepareHookHasTheFenceBeforeTheSnapshotIsWaitedFor() {
    when(commands.slots())
        .thenReturn(
            new Slots(7, ClassAd.all(DETECTED + "GpuStatsHealth = \"healthy\"")), OPEN, SHUT);
    List<String> loaded = new ArrayList<>();
    doAnswer(call -> loaded.add(Files.readString(file))).when(commands).reconfigure();

    fence(false);

    assertThat(loaded).hasSize(2);
    assertThat(loaded.get(0)).contains("REFUSED = gpukeeper-fence," + CARD).doesNotContain("START");
    assertThat(loaded.get(1)).contains("START").containsOnlyOnce("REFUSED");
  }

  @Test
  void aCardFromAnotherNodesImageIsNotSentToForget() throws IOException {
    when(commands.slots()).thenReturn(new Slots(7, List.of()));
    Files.writeString(file, "# card: " + CARD + "\n");
    NodeVerdicts none = new NodeVerdicts("boot", List.of(), List.of());

    pass(none, false);
    assertThat(said.toString()).contains("delete " + file).doesNotContain("gpukeeper forget");

    Files.delete(file);
    pass(none, false);
    assertThat(file).doesNotExist();
  }

  @Test
  void aFenceThatStandsIsNotLoadedAgain() {
    when(commands.slots()).thenReturn(OPEN, SHUT);

    fence(false);
    fence(false);

    verify(commands, times(1)).reconfigure();
  }

  @Test
  void aFileThatHtcondorRefusesIsNeverLoaded() {
    when(commands.slots()).thenReturn(OPEN);
    doThrow(new EnforceException("malformed")).when(commands).check(any());

    assertThatThrownBy(() -> fence(false)).hasMessage("malformed");

    assertThat(file).doesNotExist();
    verify(commands, never()).reconfigure();
  }

  @Test
  void aStartdThatNeverAgreesIsGivenUpAndNothingIsRecorded() {
    when(commands.slots()).thenReturn(OPEN);

    assertThatThrownBy(() -> fence(false)).hasMessageContaining("lacks the fence");

    verify(commands, times(3)).reconfigure();
    verify(journal, never()).record(any(), any(), any());
  }

  @Test
  void aHungStartdFindsTheFenceWhenItIsRestarted() {
    when(commands.slots()).thenThrow(new EnforceException("silent"));

    assertThatThrownBy(() -> fence(false)).hasMessage("silent");

    assertThat(file).content().contains("gpukeeper-fence-unbound," + CARD);
    verify(commands, never()).reconfigure();
  }

  @Test
  void aDryRunDoesNotWaitForAnEffect() {
    when(commands.slots()).thenReturn(OPEN);

    fence(true);

    assertThat(file).doesNotExist();
    verify(commands, times(1)).slots();
  }

  @Test
  void aFailedNodeIsShutAlsoWhenNobodyListsAGpuAndAnUnreadableLedgerOpensNothing() {
    when(commands.slots()).thenReturn(new Slots(7, List.of()));

    pass(node(new Cause("no-driver", Health.FAILED, Remedy.NOTHING, "No driver")), false);
    assertThat(file).content().contains("gpukeeper-fence-node");

    Cause blind = new Cause(Finding.LEDGER_UNREADABLE, Health.UNKNOWN, Remedy.NOTHING, "Too new");
    pass(node(blind), false);
    assertThat(file).content().contains("gpukeeper-fence-node");
  }

  @Test
  void aDrainOutlastsThePassAtBootAndEndsInSightOfAStartd() {
    drain = new Drain("lost", "rebooting");
    when(commands.value("START"))
        .thenReturn(FenceFileTest.clause("gpukeeper-fence-unbound," + CARD));
    when(commands.slots()).thenReturn(null, null, SHUT);
    fence(false);
    drain = Drain.NONE;

    fence(false);
    assertThat(file).content().contains(Slot.DRAIN_MARK);

    fence(false);
    assertThat(file).content().doesNotContain(Slot.DRAIN_MARK);
  }

  @Test
  void aSlotWithoutAGpuThatGetsAroundTheDrainFailsThePass() {
    drain = new Drain("lost", "");
    when(commands.slots()).thenReturn(SHUT);
    when(commands.value(any())).thenReturn("");
    String loosened = "Name = \"slot2\"\nStart = (" + Slot.DRAIN_CLAUSE + ") || Owner == \"bob\"";
    when(commands.allSlots()).thenReturn(List.of(new Slot(new ClassAd(loosened))));

    assertThatThrownBy(() -> fence(false)).hasMessageContaining("slot2 still takes jobs");
  }

  private static NodeVerdicts node(Cause cause) {
    return new NodeVerdicts("boot", List.of(cause), List.of());
  }

  private void fence(boolean dryRun) {
    GpuRef ref = new GpuRef(CARD, 0, null, null, List.of());
    GpuVerdict failed = new GpuVerdict(ref, Health.FAILED, true, false, List.of());
    pass(new NodeVerdicts("boot", List.of(), List.of(failed)), dryRun);
  }

  private void pass(NodeVerdicts verdicts, boolean dryRun) {
    Actions actions = new Actions(dryRun, step -> said.add(step.text()));
    FenceHistory history = new FenceHistory(journal);
    Restart restart = new Restart(verdicts, actions, history, commands, false, Optional::empty);
    new CondorReconciler(verdicts, drain, actions, history, commands, file, null, restart).run();
  }
}
