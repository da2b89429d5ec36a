package gpukeeper.scheduler.kubernetes.fence;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.host.pods.Device;
import gpukeeper.scheduler.kubernetes.fence.FakeNode.Route;
import gpukeeper.scheduler.kubernetes.fence.NodePod.Role;
import gpukeeper.scheduler.kubernetes.fence.NodePod.Stage;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class ReconcilerTest {
  private static final int CARDS = 4;
  private static final Target PAIR = fencing("GPU-2", "GPU-3");

  static Target fencing(String... ids) {
    return new Target(
        null,
        IntStream.range(0, CARDS)
            .mapToObj(
                n ->
                    new Target.Card("GPU-" + n, n, n, List.of(), List.of(ids).contains("GPU-" + n)))
            .toList());
  }

  private static Reconciler reconciler(FakeNode node) {
    return new Reconciler(node, true, false, why -> {});
  }

  private static Plan pass(FakeNode node, Target target) {
    return reconciler(node).run(target, node.marks());
  }

  /** A node whose fence stands, and whose other GPUs are at work. */
  private static FakeNode fenced(Route route) {
    FakeNode node = new FakeNode(1, route, CARDS, 1);
    node.podsEnd = false;
    node.marks = new NodeMarks(true, false, null);
    pass(node, PAIR);
    node.rest();
    return node;
  }

  private static Stream<String> cardsAtWork(FakeNode node) {
    node.rest();
    return node.pods(Role.OTHER).stream()
        .map(pod -> FakeNode.card(Objects.requireNonNull(pod.device)));
  }

  @Property(tries = 40, seed = "7")
  void noLaterPodGetsAFencedCardWhateverBefallsTheFence(
      @ForAll long seed, @ForAll boolean dra, @ForAll boolean shared) {
    int replicas = shared ? 2 : 1;
    FakeNode node = new FakeNode(seed, dra ? Route.RULES : Route.PLUGIN, CARDS, replicas);
    node.rest();
    while (!node.marks.shut()) {
      node.requestsLeft = 2;
      passUnlessKilled(node);
    }
    Set<String> early = node.pods.stream().map(pod -> pod.name).collect(toSet());
    early.addAll(node.given.keySet());

    for (int round = 0; round < 6; round++) {
      mishap(node);
      node.requestsLeft = node.random.nextInt(60);
      passUnlessKilled(node);
    }
    node.podsEnd = false;
    node.rest();
    node.pods.removeIf(pod -> pod.role == Role.OTHER);
    node.now = node.now.plusSeconds(300);
    assertThat(pass(node, PAIR).gap()).isNull();

    assertThat(cardsAtWork(node)).hasSize(2 * replicas).containsOnly("GPU-0", "GPU-1");
    node.given.keySet().removeAll(early);
    assertThat(node.given.values()).map(FakeNode::card).containsOnly("GPU-0", "GPU-1");
    assertThat(node.refusedWork).isZero();

    node.podsEnd = true;
    node.writes = 0;
    pass(node, PAIR);
    reconciler(node).keepStanding();
    assertThat(node.writes).isZero();

    node.podsEnd = false;
    node.unhealthy.clear();
    pass(node, Target.NOTHING);
    assertThat(node.marks).isEqualTo(NodeMarks.NONE);
    assertThat(cardsAtWork(node)).hasSize(CARDS * replicas);
  }

  private static void passUnlessKilled(FakeNode node) {
    try {
      pass(node, PAIR);
    } catch (FakeNode.Killed e) {
      // The next pass finds what this one left.
    }
    node.requestsLeft = Integer.MAX_VALUE;
  }

  private static void mishap(FakeNode node) {
    node.rest();
    switch (node.route == Route.PLUGIN ? node.random.nextInt(5) : 4) {
      case 0 -> node.pods(Role.PLACEHOLDER).stream().limit(1).forEach(pod -> pod.deleted = true);
      case 1 -> {
        node.kubeletDown = true;
        reconciler(node).keepStanding();
        node.pods(Role.PLACEHOLDER).forEach(pod -> pod.stage = Stage.ENDED);
        // A kubelet that starts has no plugin yet, and refuses what was bound meanwhile.
        node.pods.removeIf(pod -> pod.stage == Stage.BOUND);
        node.kubeletDown = false;
      }
      case 2 ->
          node.devices.stream()
              .filter(it -> it.id().startsWith("GPU-2"))
              .forEach(node.unhealthy::add);
      case 3 -> {
        node.pluginDown = true;
        pass(node, PAIR);
        node.unhealthy.clear();
        node.pluginDown = false;
      }
      default -> reconciler(node).keepStanding();
    }
  }

  @Test
  void theTaintStaysWhileAPodHoldsAFencedCard() {
    FakeNode node = new FakeNode(1, Route.PLUGIN, CARDS, 1);
    node.podsEnd = false;
    node.rest();
    assertThat(pass(node, PAIR).gap())
        .matches("a pod holds a fenced GPU \\(default/\\S+, default/\\S+\\)");
    assertThat(node.marks.tainted()).isTrue();
  }

  @Test
  void releasingOneCardLeavesTheOtherFenced() {
    for (Route route : List.of(Route.PLUGIN, Route.RULES)) {
      FakeNode node = fenced(route);
      new Reconciler(node, true, false, why -> assertThat(why).as("a taint").isNull())
          .run(fencing("GPU-2"), node.marks);
      assertThat(cardsAtWork(node)).containsExactlyInAnyOrder("GPU-0", "GPU-1", "GPU-3");
    }
  }

  @Test
  void aFailedNodeIsTaintedAndGetsNoPlaceholder() {
    FakeNode node = new FakeNode(1, Route.PLUGIN, CARDS, 1);
    assertThat(pass(node, new Target("the fabric is down", PAIR.cards())).gap()).contains("fabric");
    assertThat(node.marks.tainted()).isTrue();
    assertThat(node.pods(Role.PLACEHOLDER)).isEmpty();
  }

  @Test
  void aRuleThatIsMissingOrIgnoredIsNoFence() {
    assertThat(pass(fenced(Route.NO_RULES), PAIR).gap())
        .isEqualTo("the cluster has no DeviceTaintRule");
    FakeNode node = fenced(Route.IGNORED_RULES);
    node.writes = 0;
    assertThat(pass(node, PAIR).gap()).isEqualTo("the scheduler ignores DeviceTaintRules");
    assertThat(node.marks.tainted()).isTrue();
    assertThat(node.writes).isZero();
  }

  @Test
  void aCardThatTheDriverHasDroppedGetsItsRuleBeforeItIsBack() {
    FakeNode node = new FakeNode(1, Route.RULES, 3, 1);
    pass(node, fencing("GPU-3"));
    assertThat(node.rules).map(Device::id).containsExactly("gpu-3");
    assertThat(node.marks.tainted()).isFalse();
  }

  @Test
  void aDrainIsNotFoughtAndNeedsNoVerdicts() {
    FakeNode node = fenced(Route.PLUGIN);
    node.theirCordon = true;
    node.pods(Role.PLACEHOLDER).forEach(pod -> pod.deleted = true);
    reconciler(node).keepStanding();
    assertThat(node.pods(Role.PLACEHOLDER)).isEmpty();
    pass(node, PAIR);
    assertThat(node.pods(Role.PLACEHOLDER)).isEmpty();
    assertThat(node.marks.tainted()).isTrue();

    node.theirCordon = false;
    assertThat(pass(node, PAIR).gap()).isNull();
  }

  @Test
  void withoutVerdictsNoTaintIsLifted() {
    FakeNode node = fenced(Route.PLUGIN);
    node.marks = new NodeMarks(true, false, node.marks.memo());
    reconciler(node).keepStanding();
    assertThat(node.marks.tainted()).isTrue();
  }

  @Test
  void aNodeWithoutAPluginIsOpenUntilOneIsBound() {
    FakeNode node = fenced(Route.PLUGIN);
    node.pluginDown = true;
    reconciler(node).keepStanding();
    assertThat(node.marks.tainted()).isTrue();

    node.now = node.now.plus(Planner.PLUGIN_PATIENCE);
    reconciler(node).keepStanding();
    assertThat(node.marks.shut()).isFalse();

    node.add(Role.PLUGIN, Stage.RUNNING);
    reconciler(node).keepStanding();
    assertThat(node.marks.tainted()).isTrue();
    assertThat(node.pods(Role.PLACEHOLDER)).hasSize(2);
  }

  @Test
  void aCordonStandsInForTheTaintWhileAPodOfTheOperatorWaits() {
    Target failed = new Target("the driver is broken", List.of());
    for (boolean theirs : List.of(false, true)) {
      FakeNode node = new FakeNode(1, Route.PLUGIN, CARDS, 1);
      node.theirCordon = theirs;
      node.operatorWaits = true;
      pass(node, failed);
      assertThat(List.of(node.marks.tainted(), node.marks.cordoned()))
          .containsExactly(false, !theirs);

      node.operatorWaits = false;
      pass(node, failed);
      assertThat(List.of(node.marks.tainted(), node.marks.cordoned())).containsExactly(true, false);
    }
  }

  @Test
  void ourCordonStaysWhileAnotherReliesOnItWhateverBecomesOfTheFence() {
    for (Snapshot.Phase phase : EnumSet.complementOf(EnumSet.of(Snapshot.Phase.IN_SERVICE))) {
      FakeNode node = new FakeNode(1, Route.PLUGIN, CARDS, 1);
      node.operatorWaits = true;
      pass(node, new Target("the driver is broken", List.of()));
      node.operatorWaits = false;
      node.phase = phase;
      for (Target target : List.of(PAIR, Target.NOTHING)) {
        pass(node, target);
        node.writes = 0;
        reconciler(node).keepStanding();
        pass(node, target);
        assertThat(node.marks.cordoned()).as("%s, %s", phase, target).isTrue();
        assertThat(node.writes).isZero();
      }

      node.phase = Snapshot.Phase.IN_SERVICE;
      pass(node, Target.NOTHING);
      assertThat(node.marks).isEqualTo(NodeMarks.NONE);
    }
  }

  @Test
  void theFenceIsMadeUnderTheTaintAndWithoutVerdictsBeforeTheOperatorUncordons() {
    for (Snapshot.Phase phase : List.of(Snapshot.Phase.RETURNING, Snapshot.Phase.SET_ASIDE)) {
      FakeNode node = fenced(Route.PLUGIN);
      node.operatorWaits = true;
      node.theirCordon = true;
      node.phase = Snapshot.Phase.LEAVING;
      node.pods.clear();
      reconciler(node).runWithoutVerdicts();
      assertThat(node.marks.shut()).isFalse();
      assertThat(node.pods).isEmpty();

      node.phase = phase;
      reconciler(node).keepStanding();
      assertThat(node.marks.tainted()).isTrue();
      reconciler(node).runWithoutVerdicts();
      assertThat(node.marks.shut()).isFalse();
      assertThat(node.pods(Role.PLACEHOLDER)).hasSize(2);
    }
  }

  @Test
  void refusedPlaceholdersAreTriedAgainLessAndLessOften() {
    FakeNode node = new FakeNode(1, Route.PLUGIN, CARDS, 1);
    node.marks = new NodeMarks(true, false, null);
    node.refusesPlaceholders = true;
    assertThat(pass(node, PAIR).gap()).isEqualTo("the kubelet refuses the placeholders");
    node.writes = 0;
    pass(node, PAIR);
    assertThat(node.writes).isZero();

    node.refusesPlaceholders = false;
    node.now = node.now.plusSeconds(8);
    assertThat(pass(node, PAIR).gap()).isNull();
    assertThat(node.pods(Role.PLACEHOLDER)).hasSize(2);
  }

  @Test
  void withoutAnImageTheNodeStaysTainted() {
    FakeNode node = new FakeNode(1, Route.PLUGIN, CARDS, 1);
    node.marks = new NodeMarks(true, false, null);
    Plan plan = new Reconciler(node, false, false, why -> {}).run(PAIR, node.marks);
    assertThat(plan.gap()).contains("kubernetes.placeholder-image");
  }

  @Test
  void aPlaceholderIsNoJobButAPodThatIsBoundMayBe() {
    FakeNode node = fenced(Route.PLUGIN);
    assertThat(Occupancy.busy(node.look(), PAIR.refs())).containsOnly("GPU-0", "GPU-1");

    node.theirCordon = true;
    node.pods.removeIf(pod -> pod.role == Role.OTHER);
    Snapshot idle = node.look();
    assertThat(Occupancy.busy(idle, PAIR.refs())).isEmpty();

    NodePod bound =
        new NodePod(
            "a",
            "b",
            Role.OTHER,
            Stage.BOUND,
            false,
            Map.of(FakeNode.GPUS, 1),
            false,
            idle.now(),
            0);
    List<NodePod> pods = Stream.concat(idle.pods().stream(), Stream.of(bound)).toList();
    Snapshot look =
        new Snapshot(
            idle.now(),
            idle.marks(),
            true,
            idle.phase(),
            idle.advertised(),
            110,
            pods,
            idle.kubelet(),
            idle.dra());
    assertThat(Occupancy.busy(look, PAIR.refs())).containsOnly("GPU-0", "GPU-1");
  }
}
