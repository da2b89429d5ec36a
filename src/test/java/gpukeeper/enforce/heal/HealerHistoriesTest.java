package gpukeeper.enforce.heal;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.health.Scenario;
import gpukeeper.health.TestResult.Outcome;
import gpukeeper.health.detect.Rules;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Seeded days of faults, jobs, pauses and kills. {@code -Dheal.histories=N} runs more of them. */
class HealerHistoriesTest {
  private static final int BUDGET = 4;

  private static final class Killed extends RuntimeException {}

  private final Set<String> unproved = new HashSet<>();
  private HealedNode node;
  private Random random;

  static IntStream seeds() {
    return IntStream.range(0, Integer.getInteger("heal.histories", 15));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void noJobIsHarmedNoCardReturnsUntestedAndTheBudgetHolds(int seed, @TempDir Path folder) {
    random = new Random(seed);
    node = new HealedNode(folder);
    node.policy = new HealPolicy(true, BUDGET, List.of("true"), Rules.DEFAULTS);
    node.cards.gate(random.nextBoolean());
    node.resetTogether = random.nextInt(3) == 0 ? List.of(0, 1) : List.of();
    node.cards.logsXid(3, 119, "GSP timeout").seconds(2);
    assertThat(node.run()).startsWith("reset 3");
    node.before = this::check;
    for (int step = 0; step < 60; step++) {
      somethingHappens();
      int known = node.done.size();
      try {
        node.run();
      } catch (Killed killed) {
        // The next pass goes on.
      }
      if (node.rebooting || node.done.subList(known, node.done.size()).contains("power cycle")) {
        node.boots();
        node.cards.seconds(2);
      }
    }
    assertThat(node.done)
        .filteredOn(step -> step.matches("reset .*|reboot|power cycle"))
        .hasSizeBetween(1, BUDGET);
  }

  private void somethingHappens() {
    Scenario cards = node.cards;
    int place = random.nextInt(4);
    switch (random.nextInt(12)) {
      case 0, 1 -> cards.logsXid(place, 119, "GSP timeout");
      case 2 -> cards.gpu(place).fallsOff();
      case 3 -> node.braked = random.nextInt(3) == 0 ? "the fleet is paused" : null;
      case 4 -> node.outcome = random.nextBoolean() ? Outcome.PASSED : Outcome.FAILED;
      case 5 -> node.resetFails = random.nextBoolean() ? "No" : null;
      case 6, 7 -> {
        if (!node.orders.drain() && !node.fenced.contains(node.id(place))) {
          node.busy.add(node.id(place));
        }
      }
      default -> node.busy.remove(node.id(place));
    }
    cards.seconds(2).after(Duration.ofSeconds(random.nextInt(600)));
  }

  private void check(String step) {
    if (random.nextInt(25) == 0) {
      throw new Killed();
    }
    String card = step.substring(step.indexOf(' ') + 1);
    if (step.startsWith("reset ") || step.startsWith("test ")) {
      assertThat(node.fenced).contains(card);
      assertThat(node.busy).doesNotContain(card);
    }
    if (step.startsWith("reset ") || step.equals("reboot") || step.equals("RUN")) {
      assertThat(node.hasTurn).isTrue();
    }
    if (step.equals("reboot") || step.equals("RUN")) {
      assertThat(node.busy).isEmpty();
      node.file.read().orElseThrow().attempts().forEach(attempt -> unproved.add(attempt.card()));
    } else if (step.startsWith("reset ")) {
      unproved.add(card);
    } else if (step.startsWith("test ") && node.outcome == Outcome.PASSED) {
      unproved.remove(card);
    } else if (step.equals("fence")) {
      assertThat(unproved).allMatch(id -> node.cards.verdict(id).fenced());
    }
  }
}
