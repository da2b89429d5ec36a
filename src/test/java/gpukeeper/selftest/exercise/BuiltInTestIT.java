package gpukeeper.selftest.exercise;

import static gpukeeper.selftest.exercise.Bench.CARD;
import static gpukeeper.selftest.exercise.Bench.OTHER;
import static gpukeeper.selftest.exercise.Bench.PEER;
import static gpukeeper.testing.CudaStandIn.MIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import gpukeeper.health.TestResult;
import gpukeeper.health.TestResult.Outcome;
import gpukeeper.selftest.exercise.BuiltInTest.Progress;
import gpukeeper.selftest.exercise.BuiltInTest.Report;
import gpukeeper.testing.CudaStandIn.Part;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** One run of each outcome. {@code system/CardFaultsIT} has every fault. */
class BuiltInTestIT {
  @TempDir Path dir;

  @Test
  void aSoundCardPassesWithItsOwnSpeedsAndNoOtherCardIsOpened() {
    Bench bench = new Bench(dir);
    bench.card.slow(Part.TO_HOST, 0.25);
    bench.variables.put("CUDA_VISIBLE_DEVICES", OTHER);

    Report report = bench.runWithPeer();

    assertThat(report.problems()).isEmpty();
    assertThat(report.notes()).isEmpty();
    assertThat(report.result().outcome()).isEqualTo(Outcome.PASSED);
    assertThat(report.result().memoryBytes()).isEqualTo(7 * MIB);
    Map.of(
            TestResult.MEMORY, Part.MEMORY.speed,
            TestResult.ARITHMETIC, Part.ARITHMETIC.speed,
            TestResult.TO_HOST, Part.TO_HOST.speed / 4,
            TestResult.FROM_HOST, Part.FROM_HOST.speed,
            TestResult.TO_PEER, Part.TO_PEER.speed)
        .forEach(
            (name, speed) ->
                assertThat(report.result().speeds().get(name))
                    .as(name)
                    .isCloseTo((double) speed, withinPercentage(0.01)));
    assertThat(bench.progress.stream().map(Progress::part).distinct())
        .containsExactly("preparing", "arithmetic", "memory", "host copies", "peer copies");
    assertThat(bench.cuda.initialised()).containsOnly(CARD, PEER);
    assertThat(bench.cuda.contexts()).containsExactly(CARD, CARD, PEER);
    assertThat(bench.cuda.cached()).isEmpty();
  }

  @Test
  void aFlippedBitFailsAndIsLocated() {
    Bench bench = new Bench(dir);
    bench.card.stuckBit(6 * MIB + 0x28, 63, true);

    Report report = bench.run();

    assertThat(report.result().outcome()).isEqualTo(Outcome.FAILED);
    assertThat(report.problems())
        .containsExactly(
            "In the card's memory, 1 of 917504 words came back wrong, the first at offset"
                + " 0x600028, in the bits 0x8000000000000000.");
  }

  @Test
  void aCardInExclusiveUseIsNotBlamed() {
    Bench bench = new Bench(dir);
    bench.card.busy();

    Report report = bench.run();

    assertThat(report.result().outcome()).isEqualTo(Outcome.NOT_RUN);
    assertThat(report.problems()).singleElement().asString().contains("in exclusive use");
  }
}
