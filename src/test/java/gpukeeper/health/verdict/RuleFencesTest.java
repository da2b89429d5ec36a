package gpukeeper.health.verdict;

import static gpukeeper.health.LedgerRecord.NODE;
import static gpukeeper.health.LedgerRecord.Type.ACTION;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.health.BrakeRecords;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Scenario;
import gpukeeper.health.ServiceRecords;
import gpukeeper.health.TestResult.Outcome;
import gpukeeper.health.detect.Policy;
import gpukeeper.health.detect.Rule;
import gpukeeper.health.detect.Rules;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RuleFencesTest {
  private final Scenario node = new Scenario(4).link(0, 1).link(2, 3).seconds(1);

  private static Scenario brake(Scenario node, String code) {
    return node.command(ACTION, NODE, code, UnaryOperator.identity()).seconds(1);
  }

  private Scenario withholdXid119() {
    return brake(node.nvmlXid(0, 119).seconds(2), BrakeRecords.WITHHELD);
  }

  private List<Integer> byRule() {
    return IntStream.range(0, 4).filter(place -> node.verdict(place).ruleFence()).boxed().toList();
  }

  @Test
  void theFaultsThatAlwaysFenceAreRulesAndHoldEveryLoss() {
    assertThat(Rules.DEFAULTS.all().stream().map(Rule::code))
        .containsAll(RuleFences.NOT_WORKING)
        .containsAll(RuleFences.OF_EVERY_CARD);
    assertThat(Rules.DEFAULTS.all().stream().filter(rule -> rule.kind() == Rule.Kind.LOSS))
        .isNotEmpty()
        .noneMatch(rule -> RuleFences.isByRule(rule.code()));
  }

  @Test
  void aWithheldCardStaysFailedAndTakesNoPeerAlong() {
    withholdXid119().restart().seconds(1);
    assertThat(node.fenced()).isEmpty();
    assertThat(byRule()).containsExactly(0, 1);
    assertThat(node.health(0)).isEqualTo(Health.FAILED);
    assertThat(node.codes(0)).containsExactly("xid-119", "fence-withheld");
    assertThat(node.nodeCodes()).containsExactly("fence-withheld");

    assertThat(brake(node, BrakeRecords.ALLOWED).fenced()).containsExactly(0, 1);
    assertThat(node.nodeCodes()).isEmpty();
  }

  @Test
  void aLostCardAndItsPeerAreFencedAllTheSame() {
    withholdXid119().gpu(2).fallsOff();
    assertThat(node.seconds(1).fenced()).containsExactly(2, 3);
    node.gpu(0).fallsOff();
    assertThat(node.seconds(1).fenced()).containsExactly(0, 1, 2, 3);
    assertThat(node.nodeCodes()).doesNotContain("fence-withheld");
  }

  @Test
  void soAreAHoldAFailedTestAndAQuarantine() {
    String id = withholdXid119().gpu(0).id;
    node.command(ACTION, id, ServiceRecords.HOLD, it -> ServiceRecords.heldUntil(it, Instant.MAX));
    assertThat(node.seconds(1).fenced()).containsExactly(0);
    node.command(ACTION, id, ServiceRecords.HOLD_ENDED, UnaryOperator.identity());
    assertThat(node.seconds(1).fenced()).isEmpty();
    assertThat(node.tested(id, Outcome.FAILED).seconds(1).fenced()).containsExactly(0, 1);
    node.operator(LedgerRecord.Type.QUARANTINE, node.gpu(3).id);
    assertThat(node.seconds(1).fenced()).containsExactly(0, 1, 2, 3);
    assertThat(byRule()).isEmpty();
  }

  @Test
  void aFaultAfterTheWithheldOnesHaveEndedIsFenced() {
    withholdXid119().operator(LedgerRecord.Type.RELEASE, node.gpu(0).id).seconds(1);
    assertThat(node.nodeCodes()).isEmpty();
    assertThat(node.nvmlXid(2, 119).seconds(2).fenced()).containsExactly(2, 3);
  }

  @Test
  void theGatesWaitIsOfTheKindOfItsFaultAndARebootAsksTheBrakeAnew() {
    node.gate(true).seconds(1);
    withholdXid119().gpu(2).fallsOff();
    assertThat(node.seconds(1).reboot().seconds(5).fenced()).containsExactly(0, 1, 2, 3);
    assertThat(byRule()).containsExactly(0, 1);
    assertThat(brake(node, BrakeRecords.WITHHELD).fenced()).containsExactly(2, 3);

    node.tested(node.gpu(2).id, Outcome.PASSED).nvmlXid(2, 119).seconds(2);
    assertThat(byRule()).containsExactly(0, 1, 2, 3);
  }

  @Test
  void soIsTheNodesOwnFailureByRule() {
    Scenario small =
        new Scenario(2, new Policy.Expected(4, 0, Duration.ZERO, List.of())).seconds(120);
    assertThat(brake(small, BrakeRecords.WITHHELD).nodeCodes())
        .containsExactly("too-few-gpus", "fence-withheld");
  }
}
