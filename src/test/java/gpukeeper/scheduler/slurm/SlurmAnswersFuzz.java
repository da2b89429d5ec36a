package gpukeeper.scheduler.slurm;

import static gpukeeper.fuzz.Expectations.assertOneLine;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;

/** What {@code scontrol} and {@code squeue} print. */
public final class SlurmAnswersFuzz {

  private SlurmAnswersFuzz() {}

  public static void fuzzerTestOneInput(byte[] input) {
    String text = new String(input, UTF_8);
    try {
      SlurmJson.node(text, "node1").ifPresent(SlurmAnswersFuzz::check);
    } catch (IOException refusal) {
      assertOneLine(refusal.getMessage(), 300);
    }
    try {
      SlurmJson.jobs(text, "node1").forEach(SlurmAnswersFuzz::check);
    } catch (IOException refusal) {
      assertOneLine(refusal.getMessage(), 300);
    }
    int gpus = GresText.count(text, "gpu");
    assertThat(gpus).isBetween(0, 1024);
    assertThat(GresText.gpuIndices(text)).allMatch(index -> index < 1024);
    assertThat(GresText.sharded(text, gpus)).isBetween(0, gpus);
    for (Partition partition : Partition.parse(text)) {
      assertThat(partition.tier()).isNotNegative();
      assertThat(partition.preemptable() && partition.get("PreemptMode").isEmpty()).isFalse();
    }
  }

  private static void check(SlurmNode node) {
    assertOneLine(node.reason(), 1000);
    assertThat(node.freeGpus()).isLessThanOrEqualTo(node.gpus());
    assertThat(node.freeCores()).isNotNegative();
    assertThat(node.freeMegabytes()).isNotNegative();
  }

  private static void check(SlurmJob job) {
    assertOneLine(job.comment(), 1000);
    assertOneLine(job.waitsFor(), 60);
    assertThat(job.pending() && (job.cores() > 0 || !job.gpus().isEmpty())).isFalse();
  }
}
