package gpukeeper.scheduler.slurm.jobs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.util.Optional;

/** What Slurm's prolog and epilog write down. */
public final class JobRecordFuzz {
  private static final String FILE = "7-1767225600000.job";

  private JobRecordFuzz() {}

  public static void fuzzerTestOneInput(byte[] input) {
    String text = new String(input, UTF_8);
    Optional<JobRecord> parsed = JobRecord.parse(FILE, text);
    assertThat(JobRecord.parse(FILE, text + "end=1")).as("with a torn line").isEqualTo(parsed);
    parsed.ifPresent(
        record -> {
          StringBuilder written = new StringBuilder();
          record.values().forEach((name, value) -> written.append(name + "=" + value + "\n"));
          assertThat(JobRecord.parse(FILE, written.toString())).contains(record);
          assertThat(record.id()).isNotEmpty();
          assertThat(record.ticks("began").orElse(0)).isNotNegative();
          assertThat(record.indices()).allMatch(index -> index >= 0 && index < 10_000);
          assertThat(record.uuids()).noneMatch(uuid -> uuid.contains(","));
          assertThat(record.end() == null || !record.end().isBefore(Instant.EPOCH)).isTrue();
        });
  }
}
