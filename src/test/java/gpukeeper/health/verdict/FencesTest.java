package gpukeeper.health.verdict;

import static gpukeeper.health.Health.FAILED;
import static gpukeeper.health.Health.HEALTHY;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.NvLink;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Remedy;
import gpukeeper.health.Scenario;
import gpukeeper.health.detect.Policy.FenceScope;
import gpukeeper.health.detect.Rules;
import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FencesTest {
  private final Scenario node = new Scenario(4).link(0, 1).link(2, 3).seconds(1);

  @ParameterizedTest
  @CsvSource({
    "pairs, NONE, 0",
    "pairs, PAIR, 01",
    "pairs, LINKED, 01",
    "pairs, NODE, 0123",
    "mesh, PAIR, 0",
    "mesh, LINKED, 012",
    "switch, PAIR, 0",
    "switch, LINKED, 0123",
    "none, PAIR, 0",
    "none, LINKED, 0",
    "none, NODE, 0123"
  })
  void theScopeAndTheLinksDecideWhoGoesWithALostCard(
      String links, FenceScope scope, String fenced) {
    Scenario site = new Scenario(4, Rules.DEFAULTS, scope);
    switch (links) {
      case "pairs" -> site.link(0, 1).link(2, 3);
      case "mesh" -> site.link(0, 1, 2);
      case "switch" -> site.gpus.forEach(gpu -> gpu.links.add(new NvLink(0, true, null, true)));
      default -> {}
    }
    site.seconds(1).gpu(0).fallsOff();
    site.seconds(1);
    assertThat(site.fenced().stream().map(String::valueOf).collect(Collectors.joining()))
        .isEqualTo(fenced);
    assertThat(site.health(1)).isEqualTo(HEALTHY);
  }

  @Test
  void thePeerIsKnownFromBeforeTheLossAlsoInTheNextBoot() {
    node.gpu(0).fallsOff();
    node.gpu(0).opens = false;
    assertThat(node.linksDown(1).restart().seconds(5).fenced()).containsExactly(0, 1);
    node.reboot().gpu(0).takenOut();
    assertThat(node.seconds(5).fenced()).containsExactly(0, 1);
  }

  @Test
  void aBridgeThatWasTakenOffTiesNoLonger() {
    node.reboot().gpus.forEach(gpu -> gpu.links.clear());
    assertThat(node.seconds(1).nvmlXid(0, 79).seconds(1).fenced()).containsExactly(0);
  }

  @Test
  void aLinkFaultBeforeTheDaemonStartsStillTakesThePeer() {
    node.seconds(1)
        .reboot()
        .linksDown(0)
        .linksDown(1)
        .logsXid(0, 74, "NVLink: fatal error detected on link 3");
    assertThat(node.seconds(1).fenced()).containsExactly(0, 1);
  }

  @Test
  void aDriverThatListsNoCardIsTheNodesFault() {
    node.seconds(1).reboot().gpus.forEach(Scenario.Gpu::takenOut);
    assertThat(node.seconds(5).fenced()).isEmpty();
    assertThat(node.faults()).isEmpty();
    assertThat(node.health(0)).isEqualTo(Health.UNKNOWN);
  }

  @Test
  void aReleasedPeerWorksUntilTheOtherCardGivesNewCause() {
    node.nvmlXid(0, 48).seconds(1).operator(LedgerRecord.Type.RELEASE, node.gpu(1).id);
    assertThat(node.restart().seconds(5).fenced()).containsExactly(0);
    assertThat(node.nvmlXid(0, 79).seconds(1).fenced()).containsExactly(0, 1);
  }

  @Test
  void aQuarantineTakesThePeerAndEndsOnlyByRelease() {
    node.operator(LedgerRecord.Type.QUARANTINE, node.gpu(2).id)
        .reboot()
        .after(Duration.ofDays(400));
    assertThat(node.fenced()).containsExactly(2, 3);
    assertThat(node.health(2)).isEqualTo(HEALTHY);
    assertThat(node.operator(LedgerRecord.Type.RELEASE, node.gpu(2).id).fenced()).isEmpty();
  }

  @Test
  void oneLossCountsOnceHoweverItShowsAndThoughReleasedTooEarly() {
    node.gpu(0).fallsOff();
    node.nvmlXid(0, 79)
        .kernelSays("NVRM: GPU 0000:2a:00.0: GPU has fallen off the bus.")
        .seconds(3);
    node.operator(LedgerRecord.Type.RELEASE, node.gpu(0).id).seconds(3).restart().seconds(3);
    assertThat(node.losses(0)).isOne();

    node.gpu(0).works();
    assertThat(node.seconds(99).health(0)).isEqualTo(FAILED);
    node.operator(LedgerRecord.Type.RELEASE, node.gpu(0).id).seconds(1).nvmlXid(0, 79).seconds(1);
    assertThat(node.losses(0)).isEqualTo(2);
  }

  @Test
  void threeLossesInThirtyDaysFenceUntilReleaseAndTheNextFencesAgain() {
    for (Remedy remedy : List.of(Remedy.REBOOT, Remedy.POWER_CYCLE, Remedy.REPLACE)) {
      assertThat(node.fenced()).isEmpty();
      assertThat(node.nvmlXid(0, 79).seconds(1).verdict(0).findings().get(0).remedy())
          .isEqualTo(remedy);
      node.reboot().after(Duration.ofDays(1));
    }
    assertThat(node.fenced()).containsExactly(0, 1);
    assertThat(node.operator(LedgerRecord.Type.RELEASE, node.gpu(0).id).seconds(5).fenced())
        .isEmpty();
    node.nvmlXid(0, 79).seconds(1).reboot().after(Duration.ofDays(99));
    assertThat(node.fenced()).containsExactly(0, 1);
  }

  @Test
  void lossesThatAreFarApartDoNotFence() {
    for (int loss = 0; loss < 5; loss++) {
      node.nvmlXid(0, 79).seconds(1).reboot().after(Duration.ofDays(16));
    }
    assertThat(node.fenced()).isEmpty();
    assertThat(node.losses(0)).isEqualTo(5);
  }
}
