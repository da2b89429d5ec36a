package gpukeeper.enforce.brake;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.brake.Fleet.Claim;
import gpukeeper.health.Health;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Every node faults at once, and their passes are interleaved step by step, and killed. */
class BrakeSimulationTest {
  private static final NodeVerdicts SOUND = FakeCluster.withCard(Health.HEALTHY, false);

  @ParameterizedTest
  @CsvSource({
    "TURN, 1, 1, 5",
    "TURN, 9, 1, 100",
    "TURN, 20, 2, 100",
    "TURN, 500, 50, 2",
    "RULE_FENCE, 2, 1, 100",
    "RULE_FENCE, 20, 10, 100",
    "RULE_FENCE, 500, 250, 1"
  })
  void ofNodesThatRaceOnceSomeGetThroughAndTheNextPassesFillTheLimit(
      Claim claim, int nodes, int limit, int seeds) {
    for (int seed = 0; seed < seeds; seed++) {
      Race race = new Race(claim, nodes, seed, 0);
      race.onePassEach();
      assertThat(race.acting).as("seed " + seed).isBetween(1, limit);
      for (int pass = 0; pass < 3 && race.acting < limit; pass++) {
        race.onePassEach();
      }
      assertThat(race.acting).as("seed " + seed).isEqualTo(limit).isEqualTo(race.mostActing);
      assertThat(race.cluster.claims.get(claim)).hasSize(limit);
    }
  }

  @ParameterizedTest
  @CsvSource({"TURN, 5, 1, 40", "TURN, 20, 2, 20", "RULE_FENCE, 20, 10, 40", "TURN, 100, 10, 1"})
  void throughKillsAndFailedCommandsTheLimitHoldsAndEveryNodeIsServed(
      Claim claim, int nodes, int limit, int seeds) {
    for (int seed = 0; seed < seeds; seed++) {
      Race race = new Race(claim, nodes, seed, 0.03);
      for (int minute = 0; minute < 500 && !race.isOver(); minute++) {
        race.onePassEach();
        race.cluster.now = race.cluster.now.plus(FleetBrake.SHORTEST_TURN);
        race.racers.stream().filter(it -> it.acts && race.random.nextBoolean()).forEach(Racer::end);
      }
      assertThat(race.mostActing).as("seed " + seed).isBetween(1, limit);
      assertThat(race.isOver()).as("seed " + seed).isTrue();
    }
  }

  private static final class Race {
    final FakeCluster cluster;
    final Claim claim;
    final Random random;
    final double mishaps;
    final List<Racer> racers;
    int acting;
    int mostActing;

    Race(Claim claim, int nodes, int seed, double mishaps) {
      this.claim = claim;
      this.mishaps = mishaps;
      cluster = new FakeCluster(nodes);
      random = new Random(seed);
      racers = cluster.nodes.stream().map(node -> new Racer(this, node)).toList();
    }

    void onePassEach() {
      List<Racer> running = new ArrayList<>(racers);
      while (!running.isEmpty()) {
        int next = random.nextInt(running.size());
        if (running.get(next).advance()) {
          running.remove(next);
        }
        mostActing = Math.max(mostActing, acting);
      }
    }

    boolean isOver() {
      return racers.stream().allMatch(it -> it.served && it.node.disk.isEmpty())
          && cluster.claims.get(claim).isEmpty();
    }
  }

  /** Makes one more step of its pass, by running that again on the answers that it had so far. */
  private static final class Racer implements FakeCluster.Outside {

    final Race race;
    final FakeCluster.Node node;
    boolean acts;
    boolean served;
    private boolean withheld;
    private final List<Object> answers = new ArrayList<>();
    private int replayed;
    private boolean stepped;

    private static final class Stop extends Error {
      Stop() {
        super(null, null, false, false);
      }
    }

    Racer(Race race, FakeCluster.Node node) {
      this.race = race;
      this.node = node;
      node.outside = this;
    }

    /** Returns whether the pass is over. */
    boolean advance() {
      replayed = 0;
      stepped = false;
      try {
        if (race.random.nextDouble() >= race.mishaps) {
          pass(node.brake());
        }
      } catch (Stop untilItsNextStep) {
        return false;
      }
      answers.clear();
      return true;
    }

    private void pass(Brake brake) {
      if (race.claim == Claim.RULE_FENCE) {
        NodeVerdicts verdicts = served ? SOUND : FakeCluster.failedByRule().withholding(withheld);
        withheld = brake.limit(verdicts, new FakeCluster.Ledger()).byRule().withheld();
        // One that goes up while the cluster cannot be asked is outside the limit.
        boolean blind = answers.stream().anyMatch(EnforceException.class::isInstance) && !acts;
        act(!served && !withheld && !blind);
      } else if (!served && brake.takeTurn().isEmpty()) {
        act(true);
      } else {
        act(false);
        brake.endTurn();
      }
    }

    private void act(boolean now) {
      race.acting += Boolean.compare(now, acts);
      acts = now;
    }

    void end() {
      act(false);
      served = true;
    }

    @Override
    @SuppressWarnings("unchecked")
    public <T> T step(boolean ofScheduler, Supplier<T> effect) {
      if (replayed == answers.size()) {
        if (stepped) {
          throw new Stop();
        }
        stepped = true;
        boolean fails = ofScheduler && race.random.nextDouble() < race.mishaps;
        // A command that times out may have had its effect.
        T answer = fails && race.random.nextBoolean() ? null : effect.get();
        answers.add(fails ? new EnforceException("It timed out.") : answer);
      }
      Object answer = answers.get(replayed++);
      if (answer instanceof EnforceException failure) {
        throw failure;
      }
      return (T) answer;
    }
  }
}
