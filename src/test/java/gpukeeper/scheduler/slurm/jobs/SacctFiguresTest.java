package gpukeeper.scheduler.slurm.jobs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import gpukeeper.jobs.JobFault;
import gpukeeper.jobs.JobUsage;
import gpukeeper.jobs.JobUsage.OfGpu;
import gpukeeper.jobs.JobUsages;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.DoubleRange;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;

class SacctFiguresTest {
  private static final long MIB = 1 << 20;

  @Test
  void writesWhatTheFixtureOfItsFormatHolds() throws IOException {
    JobUsage sound =
        JobUsages.with(
            "gpus",
            List.of("GPU-a", "GPU-b"),
            "usage",
            1.5,
            "memory_peak_bytes",
            30210 * MIB,
            "energy_joules",
            912400.2,
            "seconds",
            1520.31,
            "gpus_held",
            2,
            "each_gpu",
            List.of(
                new OfGpu("GPU-a", 0.9, 100 * MIB, 40960 * MIB, null),
                new OfGpu("GPU-b", 0.6, 30210 * MIB, 81559 * MIB, null)));
    Instant time = Instant.parse("2027-01-02T03:04:05.6Z");
    JobUsage hit =
        JobUsages.with(
            "gpus",
            List.of("GPU-a", "GPU-b"),
            "memory_peak_bytes",
            600 * MIB,
            "shared",
            true,
            "coverage",
            0.499,
            "seconds",
            63,
            "gpus_held",
            1.5,
            "faults",
            List.of(new JobFault("GPU-0123abcd-ef", "xid-79", time, JobFault.Health.FAILED)),
            "each_gpu",
            List.of(
                new OfGpu("GPU-a", 0.75, 600 * MIB, 40960 * MIB, null),
                new OfGpu("GPU-b", null, null, 81559 * MIB, null)));
    assertThat(Files.readAllLines(Path.of("src/test/resources/slurm/sacct-comments-v2.txt")))
        .startsWith(
            "gpukeeper[node=n1 run=0 " + SacctFigures.of(sound) + "]",
            "gpukeeper[node=n1 run=1 " + SacctFigures.of(hit) + "]");
  }

  @Test
  void smallSharesAreNotRoundedUp() {
    assertThat(SacctFigures.of(JobUsages.with("shared", true, "usage", 0.004, "gpus_held", 0.125)))
        .contains(" usage=0.004 ", " held=0.125 ");
  }

  @Property(seed = "1", tries = 200)
  void figuresReadBackAsPlainNumbers(
      @ForAll @DoubleRange(max = 1e12) double joules,
      @ForAll @DoubleRange(max = 1e8) double seconds,
      @ForAll @Size(min = 1, max = 56) List<@DoubleRange(max = 1) Double> loads) {
    List<OfGpu> each = loads.stream().map(it -> new OfGpu("GPU-a", it, null, null, null)).toList();
    String text =
        SacctFigures.of(
            JobUsages.with("energy_joules", joules, "seconds", seconds, "each_gpu", each));
    assertThat(text).matches("gpus=1( [a-z_]+=[-0-9.,]+%?)*");
    Map<String, String> words =
        Stream.of(text.split(" ", -1))
            .map(word -> word.split("=", 2))
            .collect(Collectors.toMap(word -> word[0], word -> word[1]));
    assertThat(Double.valueOf(words.getOrDefault("energy_j", ""))).isCloseTo(joules, within(0.51));
    assertThat(Double.valueOf(words.getOrDefault("seconds", ""))).isCloseTo(seconds, within(0.051));
    assertThat(Stream.of(words.getOrDefault("each", "").split(",", -1)).map(Double::valueOf))
        .containsExactlyElementsOf(loads);
  }
}
