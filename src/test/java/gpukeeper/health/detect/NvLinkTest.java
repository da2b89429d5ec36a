package gpukeeper.health.detect;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.NvLink;
import gpukeeper.gpu.Parts;
import gpukeeper.gpu.Reading;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Scenario;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Links that are down stay a fault until they are back. */
class NvLinkTest {
  private static Scenario board(int... up) {
    Scenario node = new Scenario(up.length);
    IntStream.range(0, up.length).forEach(place -> node.switched(place, up[place]));
    return node;
  }

  private static List<Integer> flagged(Scenario node) {
    return IntStream.range(0, node.gpus.size())
        .filter(place -> node.codes(place).contains("nvlink-down"))
        .boxed()
        .toList();
  }

  @Test
  void linksThatAreDownFromTheBootOrGoDownLaterAreFlaggedUntilTheyAreBack() {
    Scenario node = board(18, 0, 16, 18, 18, 18, 18, 18).seconds(50);
    assertThat(flagged(node)).containsExactly(1, 2);
    assertThat(node.words(node.gpu(2).id)).contains("16 of 18 are up; down: [16, 17]");
    assertThat(flagged(node.switched(3, 0).seconds(4))).containsExactly(1, 2, 3);

    List<Consumer<Scenario>> breaks =
        List.of(Scenario::restart, Scenario::detachAndAttach, Scenario::reboot);
    for (Consumer<Scenario> gap : breaks) {
      gap.accept(node);
      for (int second = 0; second < 70; second++) {
        assertThat(flagged(node.seconds(1))).containsExactly(1, 2, 3);
      }
    }
    assertThat(flagged(node.switched(1, 18).switched(3, 18).seconds(4))).containsExactly(2);
  }

  @Test
  void aReleaseDoesNotMendThem() {
    Scenario node = board(18, 16).seconds(50);
    assertThat(flagged(node.operator(LedgerRecord.Type.RELEASE, node.gpu(1).id).seconds(1)))
        .containsExactly(1);
  }

  @Test
  void aCardThatListsNoLinkAtAllHasLostThem() {
    Scenario node = board(18, 18).seconds(1);
    node.gpu(1).links.clear();
    assertThat(flagged(node.seconds(10))).as("after one bad reading").isEmpty();
    assertThat(flagged(node.seconds(40))).containsExactly(1);
  }

  @Test
  void oneLookSeesThemUnlessTheNodeHasJustBooted() {
    assertThat(flagged(board(18, 16).looksOnce())).containsExactly(1);
    Scenario booting = board(18, 16);
    booting.uptime = Duration.ofSeconds(40);
    assertThat(flagged(booting.looksOnce())).isEmpty();
  }

  @Test
  void linksThatAreStillTrainingAreNoFault() {
    assertThat(
            board(18, 0).seconds(30).switched(1, 9).seconds(5).switched(1, 18).seconds(60).faults())
        .isEmpty();

    Scenario joining = board(18, 0);
    joining.gpu(1).reads(Reading.FABRIC_STATE, 2);
    assertThat(joining.seconds(200).faults()).isEmpty();

    Scenario noManagerYet = board(18, 18).seconds(1).reboot().switched(0, 0).switched(1, 0);
    assertThat(noManagerYet.seconds(200).faults()).isEmpty();
    assertThat(flagged(noManagerYet.seconds(110))).containsExactly(0, 1);
  }

  @Test
  void migModeTurnsOffTheLinksOfACardAndOfItsBridgedPeer() {
    Scenario board = board(18, 0);
    board.gpu(1).reads(Reading.MIG_ENABLED, 1);
    assertThat(board.seconds(100).faults()).isEmpty();

    Scenario pair = new Scenario(2).link(0, 1).seconds(1).linksDown(0).linksDown(1);
    pair.gpu(1).reads(Reading.MIG_ENABLED, 1);
    assertThat(pair.seconds(100).faults()).isEmpty();
  }

  @Test
  void aPlugInCardNeedsNoBridgeAndASocketOnAMeshNeedsItsLinks() {
    Scenario plugIn = new Scenario(4).link(0, 1, 2);
    plugIn.gpu(3).links.add(new NvLink(0, false, null, false));
    assertThat(plugIn.seconds(100).faults()).isEmpty();

    Scenario mesh = new Scenario(4).link(0, 1, 2);
    mesh.gpu(3).socket = 4;
    assertThat(flagged(mesh.seconds(50))).containsExactly(3);
  }

  @Test
  void aBridgeThatIsGoneAfterARebootIsAFaultUntilThatIsAccepted() {
    Scenario node = new Scenario(2).link(0, 1).seconds(1).reboot().linksDown(0).linksDown(1);
    assertThat(flagged(node.seconds(50))).containsExactly(0, 1);
    assertThat(flagged(node.accept(node.gpu(0).id).seconds(1))).containsExactly(1);
  }

  @Test
  void aPeerThatIsTakenOutTakesItsLinksWithIt() {
    Scenario node = new Scenario(3).link(0, 1).seconds(1).reboot().linksDown(0);
    node.gpu(1).takenOut();
    node.seconds(100).operator(LedgerRecord.Type.FORGET, node.gpu(1).id).seconds(100);
    assertThat(node.faults()).extracting(LedgerRecord::code).containsExactly("missing");
  }

  @Test
  void linksThatMayNotBeReadAreNotDown() {
    Scenario node = board(18, 18).seconds(1);
    node.gpu(1).links.clear();
    node.gpu(1).refused = Set.of(Parts.Kind.NVLINKS);
    assertThat(node.seconds(100).faults()).isEmpty();
  }

  @Test
  void aFaultFromALedgerWithoutBaselinesStandsUntilTheLinksAreBack() {
    Scenario node = new Scenario(2).link(0, 1).seconds(1).linksDown(0).linksDown(1).seconds(5);
    node.ledger.removeIf(entry -> entry.baseline() != null);
    assertThat(flagged(node.restart().seconds(100))).containsExactly(0, 1);
    node.gpus.forEach(gpu -> gpu.links.clear());
    assertThat(flagged(node.link(0, 1).seconds(5))).isEmpty();
  }
}
