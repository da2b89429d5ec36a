package gpukeeper.health.inventory;

import static gpukeeper.health.Health.DEGRADED;
import static gpukeeper.health.Health.FAILED;
import static gpukeeper.health.Health.HEALTHY;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Remedy;
import gpukeeper.health.Scenario;
import gpukeeper.health.Scenario.Gpu;
import gpukeeper.health.verdict.Finding;
import gpukeeper.health.verdict.Offenders;
import gpukeeper.health.verdict.Offenders.Offender;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Who is who when cards drop out, move or are swapped. */
class GpuInventoryTest {
  private static final String AT_2A = "PCI-0000:2a:00.0";

  private final Scenario node = new Scenario(4);
  private final Gpu first = node.gpu(0);

  @Test
  void historiesAndFencesStayWithTheCardWhenIndicesShift() {
    node.seconds(1).operator(LedgerRecord.Type.QUARANTINE, node.gpu(2).id).reboot();
    first.listed = false;
    node.seconds(1).nvmlXid(2, 92).seconds(1);
    assertThat(node.fenced()).containsExactly(0, 2);
    assertThat(IntStream.range(0, 4).mapToObj(node::health))
        .containsExactly(FAILED, HEALTHY, HEALTHY, DEGRADED);
  }

  @Test
  void aCardOnTheBusThatTheDriverDoesNotListIsMissingUnlessItIsAGuests() {
    first.listed = false;
    node.gpu(1).listed = false;
    node.gpu(1).kernelDriver = "vfio-pci";
    assertThat(node.seconds(1).cards()).hasSize(3);
    assertThat(node.verdict(AT_2A).health()).isEqualTo(FAILED);
    assertThat(node.operator(LedgerRecord.Type.FORGET, AT_2A).seconds(1).cards()).hasSize(2);
  }

  @Test
  void aCardThatARebootDidNotBringBackNeedsAPowerCycle() {
    node.seconds(1);
    first.listed = false;
    assertThat(node.restart().seconds(2).verdict(first.id).findings())
        .extracting(Finding::remedy)
        .containsExactly(Remedy.REBOOT);
    for (int boot = 0; boot < 2; boot++) {
      node.reboot();
      first.listed = false;
      assertThat(node.seconds(2).verdict(first.id).findings())
          .extracting(Finding::remedy)
          .containsExactly(Remedy.POWER_CYCLE);
    }
  }

  @Test
  void aSwappedCardIsMissingUntilForgottenAndItsSuccessorStartsClean() {
    String old = first.id;
    node.link(0, 1)
        .seconds(1)
        .nvmlXid(0, 79)
        .seconds(1)
        .operator(LedgerRecord.Type.QUARANTINE, old)
        .reboot();
    first.id = "GPU-new";
    assertThat(node.seconds(2).fenced()).isEmpty();
    assertThat(node.losses(0)).isZero();
    assertThat(node.verdict(old).findings().get(0).sentence())
        .contains("now sits at its address", "`gpukeeper forget GPU-5d1e7c40`");
    assertThat(node.operator(LedgerRecord.Type.FORGET, old).seconds(1).restart().seconds(1).cards())
        .hasSize(4);
  }

  @Test
  void lossesOfACardThatNeverToldItsUuidCountOnceItDoes() {
    for (int boot = 0; boot < 3; boot++) {
      first.opens = false;
      first.fallsOff();
      assertThat(node.seconds(2).verdict(AT_2A).health()).isEqualTo(FAILED);
      node.reboot();
    }
    assertThat(node.seconds(2).fenced()).containsExactly(0);
    assertThat(node.health(0)).isEqualTo(HEALTHY);
    assertThat(node.losses(0)).isEqualTo(3);
    assertThat(Offenders.rank(node.ledger, Map.of()))
        .extracting(Offender::card)
        .containsExactly(first.id);
  }

  @ParameterizedTest
  @CsvSource({"true, true", "false, true", "false, false"})
  void theKernelNamesACardThatWasLostBeforeItWasEverRead(boolean counted, boolean onBus) {
    first.listed = counted;
    first.onBus = onBus;
    first.opens = false;
    first.fallsOff();
    node.kernelSays(
        "NVRM: GPU at PCI:0000:2a:00: " + first.id, "NVRM: GPU Board Serial Number: 4711");
    node.logsXid(0, 79, "GPU has fallen off the bus.").seconds(2);

    assertThat(node.cards())
        .hasSize(4)
        .filteredOn(card -> card.id().equals(first.id))
        .extracting(card -> card.facts().identity().serial())
        .containsExactly("4711");
    assertThat(node.fenced()).containsExactly(0);
    assertThat(node.losses(0)).isOne();
    assertThat(node.xids(0)).isEqualTo(Map.of("79", 1L));
  }

  @Test
  void aCardThatIsLostBeforeItIsReadHasNoDeviceFileOfTheLastBoot() {
    node.seconds(1).reboot();
    first.opens = false;
    first.fallsOff();
    assertThat(node.seconds(1).cards())
        .extracting(card -> card.facts().identity().minor())
        .containsExactly(null, 1, 2, 3);
  }

  @Test
  void aLossAtARestartIsNotPutDownToTheMissingNeighbour() {
    node.seconds(1).reboot();
    first.listed = false;
    node.seconds(1).restart();
    node.gpu(1).opens = false;
    node.gpu(1).fallsOff();
    node.seconds(1);
    assertThat(List.of(node.losses(0), node.losses(1))).containsExactly(0, 1);
  }

  @Test
  void everyCardThatMayBeTheLostOneIsFencedUntilItAnswers() {
    Scenario four = new Scenario(4).seconds(1).restart();
    four.gpu(0).listed = false;
    for (int place : List.of(1, 2)) {
      four.gpu(place).opens = false;
      four.gpu(place).hangs = true;
    }
    four.gpu(1).fallsOff();
    assertThat(four.seconds(8).fenced()).containsExactly(0, 1, 2);

    four.gpu(2).works();
    assertThat(four.seconds(30).fenced()).containsExactly(0, 1);
  }

  @Test
  void aNewCardThatTheKernelNamesBearsItsOwnLoss() {
    String old = first.id;
    node.seconds(1).reboot();
    first.id = "GPU-00000000-93ab-4f26-8c17-e0b4a6d2f958";
    first.opens = false;
    first.fallsOff();
    node.kernelSays("NVRM: GPU at PCI:0000:2a:00: " + first.id);
    assertThat(node.logsXid(0, 79, "GPU has fallen off the bus.").seconds(2).losses(0)).isOne();
    assertThat(node.verdict(old).findings()).extracting(Finding::code).containsExactly("missing");
  }

  @Test
  void linesAboutAnyNumberOfAddressesAddABoundedNumberOfCards() {
    for (int domain = 1; domain < 500; domain++) {
      node.kernelSays("NVRM: GPU %04x:01:00.0: GPU has fallen off the bus.".formatted(domain));
    }
    assertThat(node.seconds(1).cards()).hasSize(4 + 32);
  }

  @Test
  void failuresInTwoSlotsFollowTheCardAndRankItFirst() {
    node.seconds(1).nvmlXid(0, 79).nvmlXid(3, 48).seconds(1).reboot();
    String moved = first.id;
    first.id = node.gpu(1).id;
    node.gpu(1).id = moved;
    node.seconds(1).nvmlXid(1, 79).seconds(1);

    List<Offender> ranked = Offenders.rank(node.ledger, Map.of(first.address, "Left"));
    assertThat(ranked)
        .extracting(Offender::pattern)
        .containsExactly(Offenders.Pattern.FOLLOWS_CARD, Offenders.Pattern.UNDECIDED);
    assertThat(ranked.get(0).slots()).containsExactly("Left", "Slot 3");
  }

  @Test
  void failuresOfTwoCardsInOneSlotStayWithTheSlot() {
    node.seconds(1).nvmlXid(0, 79).seconds(1).reboot().operator(LedgerRecord.Type.FORGET, first.id);
    first.id = "GPU-new";
    node.seconds(1).nvmlXid(0, 79).seconds(1);
    assertThat(Offenders.rank(node.ledger, Map.of()))
        .extracting(Offender::pattern)
        .containsExactly(Offenders.Pattern.STAYS_WITH_SLOT, Offenders.Pattern.STAYS_WITH_SLOT);
  }
}
