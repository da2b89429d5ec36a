package gpukeeper.enforce.brake;

import static gpukeeper.enforce.brake.FakeCluster.CARD;
import static gpukeeper.enforce.brake.FakeCluster.failedByRule;
import static gpukeeper.enforce.brake.FakeCluster.withCard;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.enforce.Cause;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.brake.FakeCluster.Node;
import gpukeeper.enforce.brake.FakeCluster.Outside;
import gpukeeper.enforce.brake.Fleet.Claim;
import gpukeeper.enforce.brake.OwnClaims.Entry;
import gpukeeper.gpu.GpuIdentity;
import gpukeeper.health.Card;
import gpukeeper.health.CardFacts;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Remedy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FleetBrakeTest {
  private static final NodeVerdicts SOUND = withCard(Health.HEALTHY, false);

  private final FakeCluster cluster = new FakeCluster(2);
  private final Node first = cluster.nodes.get(0);
  private final Node second = cluster.nodes.get(1);

  private static NodeVerdicts pass(Node node, NodeVerdicts verdicts) {
    return node.brake().limit(verdicts, node.ledger);
  }

  private static Outside cutOff(Node node) {
    Outside before = node.outside;
    node.outside =
        new Outside() {
          @Override
          public <T> T step(boolean ofScheduler, Supplier<T> effect) {
            if (ofScheduler) {
              throw new EnforceException("No answer.");
            }
            return effect.get();
          }
        };
    return before;
  }

  @ParameterizedTest
  @CsvSource({"0,1,1", "1,1,1", "2,1,1", "3,1,2", "19,1,10", "20,2,10", "509,50,255"})
  void theLimits(int nodes, int turns, int fences) {
    Fleet.View view = new Fleet.View(nodes, Map.of(), null);
    assertThat(view.limit(Claim.TURN)).isEqualTo(turns);
    assertThat(view.limit(Claim.RULE_FENCE)).isEqualTo(fences);
  }

  @Test
  void aNodeWithNothingToClaimAsksNothingAndOneThatWaitsLooksOnce() {
    Cause lost = new Cause("lost", Health.FAILED, Remedy.REBOOT, "Lost");
    assertThat(pass(second, withCard(Health.FAILED, true, lost)).fenced()).hasSize(1);
    pass(second, SOUND);
    second.brake().endTurn();
    assertThat(second.queries).isZero();

    assertThat(first.brake().takeTurn()).isEmpty();
    assertThat(second.brake().takeTurn()).contains("other nodes have the brake's turns");
    second.brake().endTurn();
    assertThat(second.queries).isOne();
  }

  @Test
  void aTurnLastsAMinuteEvenIfItsWorkIsDoneAtOnce() {
    assertThat(first.brake().takeTurn()).isEmpty();
    cluster.now = cluster.now.plusSeconds(59);
    first.brake().endTurn();
    assertThat(second.brake().takeTurn()).isPresent();
    cluster.now = cluster.now.plusSeconds(1);
    first.brake().endTurn();
    assertThat(second.brake().takeTurn()).isEmpty();
  }

  @Test
  void aTurnThatWasFreedIsNotTakenBack() {
    first.brake().takeTurn();
    cluster.claims.get(Claim.TURN).clear();
    assertThat(second.brake().takeTurn()).isEmpty();
    assertThat(first.brake().takeTurn()).isPresent();
    assertThat(cluster.claims.get(Claim.TURN)).containsExactly("node1");
  }

  @Test
  void aPauseStopsAlsoTheNodeThatHasATurnAndNoFence() {
    first.brake().takeTurn();
    first.pause("why");
    assertThat(first.brake().takeTurn()).contains("the fleet is paused");
    assertThat(pass(second, failedByRule()).fenced()).hasSize(1);
    first.resume();
    assertThat(first.brake().takeTurn()).isEmpty();
  }

  @Test
  void aClusterThatCannotBeAskedGivesNoTurn() {
    first.brake().takeTurn();
    cutOff(first);
    assertThat(first.brake().takeTurn()).contains("the brake cannot count the cluster's turns");
    assertThat(first.notes).containsExactly("The brake gives no turn. No answer.");
  }

  @Test
  void aWithheldFenceSparesItsJobsAndIsPlacedWhenThereIsRoom() {
    assertThat(pass(first, failedByRule())).isEqualTo(failedByRule());
    NodeVerdicts withheld = pass(second, failedByRule());
    assertThat(withheld.fenced()).isEmpty();
    assertThat(withheld.mayLift(CARD) && withheld.allKnown()).isTrue();
    assertThat(withheld.ruinsJobsOn(withheld.gpus().get(0))).isFalse();
    assertThat(pass(second, withheld)).isEqualTo(withheld);

    pass(first, withCard(Health.UNKNOWN, false));
    assertThat(pass(second, withheld)).isEqualTo(withheld);
    pass(first, SOUND);
    assertThat(pass(second, withheld)).isEqualTo(failedByRule());
    assertThat(second.ledger.entries)
        .extracting(LedgerRecord::code)
        .containsExactly("fence-withheld", "fence-allowed");
  }

  @Test
  void aCardThatIsBeingHealedMakesNoRoom() {
    pass(first, failedByRule());
    Cause waits = new Cause("awaiting-test", Health.HEALTHY, Remedy.NOTHING, "Awaiting a test");
    pass(first, withCard(Health.HEALTHY, true, waits));
    assertThat(pass(second, failedByRule()).fenced()).isEmpty();
  }

  @Test
  void aFenceThatStandsIsCountedAgainWhenTheSchedulerHasForgottenIt() {
    pass(first, failedByRule());
    cluster.claims.get(Claim.RULE_FENCE).clear();
    pass(second, failedByRule());
    assertThat(pass(first, failedByRule()).fenced()).hasSize(1);
    assertThat(cluster.claims.get(Claim.RULE_FENCE)).hasSize(2);
  }

  @Test
  void inAnOutageANewFenceGoesUpUntilItCanBeCountedAndAWithheldOneDoesNot() {
    pass(first, failedByRule());
    Outside answering = cutOff(second);
    assertThat(pass(second, failedByRule()).fenced()).hasSize(1);
    fault(second, "slurm-fence");
    second.outside = answering;
    NodeVerdicts withheld = pass(second, failedByRule());
    assertThat(withheld.fenced()).isEmpty();
    cutOff(second);
    assertThat(pass(second, withheld)).isEqualTo(withheld);
  }

  @ParameterizedTest
  @CsvSource({
    "slurm-fence, 1",
    "htcondor-fence, 1",
    "slurm-drain, 1",
    "slurm-fence slurm-unfence, 0",
    "slurm-drain slurm-resume, 0",
    "slurm-evict, 0"
  })
  void aFenceFromBeforeTheBrakeStays(String actions, int fenced) {
    pass(first, failedByRule());
    second.ledger.record(LedgerRecord.NODE, "slurm-drain", "of an earlier fault");
    fault(second, actions.split(" "));
    assertThat(pass(second, failedByRule()).fenced()).hasSize(fenced);
    assertThat(cluster.claims.get(Claim.RULE_FENCE)).hasSize(1 + fenced);
  }

  private static void fault(Node node, String... actions) {
    node.ledger.entries.add(
        LedgerRecord.fault(
            new LedgerRecord.Stamp(Instant.EPOCH, "boot"),
            new Card(CARD, CardFacts.of(GpuIdentity.bare(CARD, null)), null),
            "xid-119",
            LedgerRecord.WHOLE,
            "",
            null,
            new LedgerRecord.Severity(Health.FAILED, 0, 0, null)));
    for (String action : actions) {
      node.ledger.record(action.endsWith("fence") ? CARD : LedgerRecord.NODE, action, "");
    }
  }

  @Test
  void nothingIsWithheldThatTheLedgerCannotTellTheGuards() {
    pass(first, failedByRule());
    FakeCluster.Ledger full =
        new FakeCluster.Ledger() {
          @Override
          public void record(String card, String code, String text) {
            throw new EnforceException("The disk is full.");
          }
        };
    assertThat(second.brake().limit(failedByRule(), full)).isEqualTo(failedByRule());
  }

  @Test
  void theFileOfVersion1OpensAndADamagedOneGrantsNothing(@TempDir Path dir) throws IOException {
    Path fixture = Path.of("src/test/resources/brake/brake-v1.json");
    ClaimFile old = new ClaimFile(fixture, true);
    assertThat(old.get(Claim.TURN))
        .contains(new Entry(true, Instant.parse("2026-01-01T00:00:00Z")));
    ClaimFile file = new ClaimFile(dir.resolve(ClaimFile.NAME), false);
    file.set(Claim.TURN, old.get(Claim.TURN));
    file.set(Claim.RULE_FENCE, old.get(Claim.RULE_FENCE));
    assertThat(file.path()).hasSameTextualContentAs(fixture);
    file.set(Claim.TURN, Optional.empty());
    file.set(Claim.RULE_FENCE, Optional.empty());
    assertThat(dir).isEmptyDirectory();

    Files.writeString(file.path(), "{\"version\":1,\"turn\":{\"granted\":true}}");
    assertThat(file.get(Claim.TURN)).isEmpty();
  }
}
