package gpukeeper.jobs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import gpukeeper.jobs.TroubledNode.Card;
import gpukeeper.jobs.TroubledNode.Run;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Bills under stalls, restarts, detaches, clock steps, losses, sharing and full disks. */
class BillsPropertyTest {
  /** A card that is lost takes the counter along, so samples stand for its last moments. */
  private static final double LAST_MOMENTS_JOULES = 500;

  static LongStream seeds() {
    return LongStream.rangeClosed(1, Long.getLong("bills.seeds", 20));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void eachJobHasOneRecordWithItsOwnEnergy(long seed, @TempDir Path folder) {
    TroubledNode node = new TroubledNode(new SimulatedNode(folder), seed);
    node.play(400);

    List<JobUsage> records = new JobFiles(folder).read(1000, warning -> {}).jobs();
    assertThat(records)
        .map(JobUsage::id)
        .isNotEmpty()
        .containsExactlyInAnyOrderElementsOf(node.runs.stream().map(run -> run.id).toList());
    Map<String, Double> billed =
        records.stream()
            .collect(
                Collectors.toMap(
                    JobUsage::id, it -> Objects.requireNonNullElse(it.energyJoules(), 0.0)));
    for (Run run : node.runs) {
      assertThat(billed.get(run.id))
          .as(run.id)
          .isCloseTo(run.joules, within(0.02 * run.joules + run.leeway));
    }
    for (Card card : node.cards) {
      assertThat(
              node.runs.stream()
                  .filter(run -> run.card == card)
                  .mapToDouble(run -> billed.get(run.id))
                  .sum())
          .as("the jobs on " + card.uuid)
          .isLessThanOrEqualTo(card.joules + (card.lost ? LAST_MOMENTS_JOULES : 0));
    }
  }
}
