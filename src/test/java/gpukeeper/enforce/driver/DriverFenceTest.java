package gpukeeper.enforce.driver;

import static gpukeeper.testing.Unchecked.io;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.mockito.Mockito.inOrder;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.when;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.Journal;
import gpukeeper.gpu.CrashingCards;
import gpukeeper.gpu.DrainControl;
import gpukeeper.gpu.DrainControl.Found;
import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.PciAddress;
import gpukeeper.health.CardFacts;
import gpukeeper.health.DrainRecords;
import gpukeeper.health.DrainRecords.Before;
import gpukeeper.health.LedgerRecord;
import gpukeeper.ledger.Ledger;
import gpukeeper.source.nvml.Drain;
import gpukeeper.source.nvml.NvmlSource;
import gpukeeper.testing.StandIn;
import gpukeeper.testing.StandInGpu;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.mockito.Answers;
import org.mockito.InOrder;

/** The fence through the real binding, on the stand-in library. */
class DriverFenceTest {
  private static final int IN_USE = 19;
  private static final String STORED_CARD = "GPU-2260380a-88f9-3875-9c0c-cb1230f1498e";
  private static final PciAddress STORED_PLACE = new PciAddress(0, 0x4a, 0, 0);

  /** No catch in the code under test takes it, as none takes a SIGKILL. */
  private static final class Killed extends RuntimeException {
    private static final long serialVersionUID = 1;
  }

  private static final class Node implements Journal, DaemonHold {
    final StandIn nvml;
    final StandInGpu gpu;
    final Drain driver;
    final List<LedgerRecord> ledger = new ArrayList<>();
    final List<String> said = new ArrayList<>();
    String boot = "first";
    Duration deadline = Duration.ofMinutes(1);
    boolean detached;
    boolean operatorDetached;
    int stepsLeft = Integer.MAX_VALUE;

    Node(Path dir) {
      nvml = StandIn.withGpus(dir, 3);
      gpu = nvml.gpu(1).persistent(true);
      driver = new Drain(new NvmlSource(nvml.library()), CrashingCards.NONE);
      nvml.gpus().forEach(each -> file(LedgerRecord.Type.SEEN, each.uuid(), null, ""));
      operator(LedgerRecord.Type.QUARANTINE);
    }

    void operator(LedgerRecord.Type type) {
      file(type, gpu.uuid(), null, "");
    }

    void file(LedgerRecord.Type type, String card, @Nullable String code, String text) {
      CardFacts facts = CardFacts.of(GpuIdentity.bare(card, null));
      ledger.add(
          LedgerRecord.about(
              new LedgerRecord.Stamp(Instant.EPOCH, boot), type, card, facts, code, text, null));
    }

    void enforce(boolean insist) {
      Actions actions =
          new Actions(
              false,
              step -> {
                step();
                said.add(step.text());
              });
      new DriverFence(
              driver, deadline, this, new LedgerRecord.Stamp(Instant.EPOCH, boot), actions, this)
          .enforce(insist);
    }

    /** Whether it was killed, or came to its end first. */
    boolean enforceKilledAfter(int steps) {
      stepsLeft = steps;
      try {
        enforce(false);
        return false;
      } catch (Killed e) {
        return true;
      } finally {
        stepsLeft = Integer.MAX_VALUE;
      }
    }

    void step() {
      if (stepsLeft-- <= 0) {
        throw new Killed();
      }
    }

    List<String> codes() {
      return ledger.stream().filter(entry -> entry.code() != null).map(LedgerRecord::code).toList();
    }

    void assertDrained(boolean drained) {
      assertThat(nvml.gpus()).map(StandInGpu::isDrained).containsExactly(false, drained, false);
      assertThat(gpu.isPersistent()).isEqualTo(!drained);
      assertThat(detached).isFalse();
    }

    @Override
    public List<LedgerRecord> entries() {
      return List.copyOf(ledger);
    }

    @Override
    public void record(String card, String code, String text) {
      step();
      file(LedgerRecord.Type.ACTION, card, code, text);
    }

    @Override
    public void recordDrain(String card, Before before) {
      record(card, DrainRecords.BEGUN, "");
      ledger.add(before.into(ledger.remove(ledger.size() - 1)));
    }

    @Override
    public boolean detachedByOperator() {
      return operatorDetached;
    }

    @Override
    public boolean missesCard(String id) {
      return false;
    }

    @Override
    public void detach() {
      step();
      detached = true;
    }

    @Override
    public void attach() {
      step();
      detached = false;
    }
  }

  @TempDir Path dir;

  @Test
  void drainsOnceAndPutsEverythingBack() {
    Node node = new Node(dir);
    node.enforce(false);
    node.enforce(false);
    node.assertDrained(true);
    node.operator(LedgerRecord.Type.RELEASE);
    node.enforce(false);
    node.enforce(false);
    node.assertDrained(false);
    assertThat(node.said).hasSize(4);
    assertThat(node.codes()).containsExactly("driver-drain", "driver-undrain");
  }

  @Test
  void aPassAfterAKillAtAnyStepReachesTheRightState() {
    Node node = new Node(dir);
    int kills = 0;
    for (int steps = 0; steps < 6; steps++) {
      for (boolean finishedFirst : List.of(true, false)) {
        node.operator(LedgerRecord.Type.QUARANTINE);
        kills += node.enforceKilledAfter(steps) ? 1 : 0;
        if (finishedFirst) {
          node.enforce(false);
          node.assertDrained(true);
        }
        node.operator(LedgerRecord.Type.RELEASE);
        kills += node.enforceKilledAfter(steps) ? 1 : 0;
        node.enforce(false);
        node.assertDrained(false);
      }
    }
    assertThat(kills).isGreaterThan(14);
  }

  @Test
  void refusesACardWithProcessesOrOneThatDoesNotTell() {
    Node node = new Node(dir);
    node.gpu.runs(4242).onlyGraphics();
    assertThatThrownBy(() -> node.enforce(true)).hasMessageContaining("has processes [4242]");
    node.gpu.call("ComputeRunningProcesses_v3").returns(4);
    assertThatThrownBy(() -> node.enforce(true)).hasMessageContaining("does not say");
    node.assertDrained(false);
    assertThat(node.codes()).isEmpty();
  }

  @Test
  void aRefusalPutsPersistenceBackAndIsNotRepeatedUnasked() {
    Node node = new Node(dir);
    node.gpu.call("nvmlDeviceModifyDrainState").returns(IN_USE);
    assertThatThrownBy(() -> node.enforce(false)).hasMessageContaining("IN_USE (19). Stop what");
    node.assertDrained(false);
    node.gpu.call("nvmlDeviceModifyDrainState").recovers();
    assertThatThrownBy(() -> node.enforce(false)).hasMessageContaining("tries again at once");
    assertThat(node.codes()).containsExactly("driver-drain", "driver-drain-refused");
    node.enforce(true);
    node.assertDrained(true);
  }

  @Test
  void leavesAnAdministratorsDrainEvenWhereOursStoodBeforeAReboot() {
    Node node = new Node(dir);
    node.enforce(false);
    node.boot = "second";
    node.enforce(false);
    node.operator(LedgerRecord.Type.RELEASE);
    node.enforce(false);
    node.assertDrained(true);
  }

  @Test
  void staysOutOfTheDriverWhileAnOperatorHasDetached() {
    Node node = new Node(dir);
    node.operatorDetached = true;
    node.enforce(true);
    assertThat(node.nvml.init().count()).isZero();
  }

  @Test
  void givesUpOnADriverThatHangs() {
    Node node = new Node(dir);
    node.deadline = Duration.ofMillis(100);
    node.nvml.init().hangs();
    assertThatThrownBy(() -> node.enforce(false))
        .isInstanceOf(EnforceException.class)
        .hasMessageContaining("did not answer");
    node.nvml.init().returns(9);
  }

  @Test
  void theDriverRefusesADrainInPersistenceModeAndASecondOne() throws Exception {
    Node node = new Node(dir);
    PciAddress address = node.gpu.address();
    assertThatThrownBy(() -> node.driver.setDrained(address, true)).hasMessageContaining("IN_USE");
    node.gpu.persistent(false);
    node.driver.setDrained(address, true);
    assertThatThrownBy(() -> node.driver.setDrained(address, true)).hasMessageContaining("IN_USE");
    assertThat(node.driver.find(node.gpu.uuid())).isEmpty();
  }

  @Test
  void writesDownHowToUndoADrainBeforeItTouchesTheCard() throws DriverException {
    Mocked node = new Mocked(stored().subList(0, 2));
    when(node.driver.find(STORED_CARD)).thenReturn(found(true)).thenReturn(found(false));
    when(node.driver.isDrained(STORED_PLACE)).thenReturn(false, true);
    node.enforce();

    node.order.verify(node.daemon).detach();
    node.order.verify(node.journal).recordDrain(STORED_CARD, new Before(STORED_PLACE, true));
    node.order.verify(node.driver).setPersistent(STORED_CARD, false);
    node.order.verify(node.driver).setDrained(STORED_PLACE, true);
    node.order.verify(node.daemon).attach();
  }

  /** The card had moved since it was last seen, so only the sentence has its address. */
  @Test
  void undoesADrainThatWasStoredAsASentence() throws DriverException {
    Mocked node = new Mocked(stored());
    when(node.driver.isDrained(STORED_PLACE)).thenReturn(true, false);
    when(node.driver.find(STORED_CARD)).thenReturn(found(false)).thenReturn(found(true));
    node.enforce();

    node.order.verify(node.daemon).detach();
    node.order.verify(node.driver).setDrained(STORED_PLACE, false);
    node.order.verify(node.driver).setPersistent(STORED_CARD, true);
    node.order.verify(node.journal).record(STORED_CARD, DrainRecords.ENDED, "");
    node.order.verify(node.daemon).attach();
  }

  private static Optional<Found> found(boolean persistent) {
    return Optional.of(new Found(STORED_PLACE, persistent, List.of()));
  }

  /** It starts with a card that is seen, quarantined, drained and released. */
  private static List<LedgerRecord> stored() {
    return io(new Ledger(Path.of("src/test/resources/formats/state-1-drain-in-words"))::load);
  }

  private static final class Mocked {
    final DrainControl driver = mock();
    final DaemonHold daemon = mock();
    final Journal journal = mock(Journal.class, Answers.CALLS_REAL_METHODS);
    final InOrder order = inOrder(driver, daemon, journal);
    final LedgerRecord.Stamp now;

    Mocked(List<LedgerRecord> ledger) {
      now = new LedgerRecord.Stamp(ledger.get(0).time(), ledger.get(0).boot());
      when(journal.entries()).thenReturn(ledger);
    }

    void enforce() {
      new DriverFence(
              driver, Duration.ofMinutes(1), daemon, now, new Actions(false, step -> {}), journal)
          .enforce(false);
    }
  }
}
