package gpukeeper.scheduler.slurm;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The fixtures are answers of real controllers, with one job running and one waiting for it. */
class SlurmAnswersTest {
  private static String fixture(String name) throws IOException {
    return Files.readString(Path.of("src/test/resources/slurm", name + ".json"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"24.11", "26.05"})
  void bothVersionsReadAlike(String version) throws IOException {
    assertThat(SlurmJson.node(fixture("node-" + version), "node1"))
        .contains(
            new SlurmNode(
                "node1",
                Set.of("MIXED"),
                "",
                List.of("main", "gpukeeper"),
                10,
                Set.of(0),
                Set.of(),
                false,
                31,
                31_984));
    assertThat(SlurmJson.node(fixture("node-" + version), "node2")).isEmpty();
    assertThat(SlurmJson.jobs(fixture("jobs-" + version), "node1"))
        .map(job -> List.of(job.id(), job.pending(), job.waitsFor(), job.gpus(), job.cores()))
        .containsExactlyInAnyOrder(
            List.of(1L, false, "None", Set.of(0), 1), List.of(2L, true, "Dependency", Set.of(), 0));
  }

  @Test
  void aJobOnSeveralNodesHasThisNodesGpus() throws IOException {
    String json =
        fixture("jobs-26.05")
            .replace("\"allocation\":[", "\"allocation\":[{\"name\":\"node0\",\"sockets\":[]},")
            .replace("[\"gpu:rtx8000:1(IDX:0)\"]", "[\"gpu:1(IDX:7)\",\"gpu:2(IDX:2-3)\"]");
    assertThat(SlurmJson.jobs(json, "node1"))
        .filteredOn(SlurmJob::spansNodes)
        .map(SlurmJob::gpus)
        .containsExactly(Set.of(2, 3));
  }

  @ParameterizedTest
  @ValueSource(strings = {"state", "gres_used", "alloc_cpus", "reason", "errors"})
  void aMissingFieldIsNotReadAsEmpty(String field) throws IOException {
    String json = fixture("node-24.11").replace('"' + field + '"', "\"renamed\"");
    assertThatThrownBy(() -> SlurmJson.node(json, "node1")).hasMessageContaining("missing");
  }

  @Test
  void anErrorIsNotAnEmptyQueue() {
    String json = "{\"jobs\": [], \"errors\": [{\"description\": \"timed out\"}]}";
    assertThatThrownBy(() -> SlurmJson.jobs(json, "node1")).hasMessageContaining("timed out");
  }

  @Property(seed = "1", tries = 100)
  void aDamagedAnswerIsReadOrRefused(
      @ForAll @IntRange(max = 1500) int at,
      @ForAll @IntRange(max = 40) int length,
      @ForAll @StringLength(max = 4) @Chars({'"', '{', '[', '9', ',', '-'}) String noise)
      throws IOException {
    String json =
        new StringBuilder(fixture("node-26.05")).replace(at, at + length, noise).toString();
    try {
      SlurmJson.node(json, "node1").ifPresent(node -> assertThat(node.freeCores()).isNotNegative());
    } catch (IOException refused) {
      assertThat(refused).hasMessageMatching("(not the JSON|a field|it reports).*");
    }
  }

  @Property(seed = "1", tries = 100)
  void indicesSurviveSlurmsSpelling(
      @ForAll @Size(max = 30) Set<@IntRange(max = 63) Integer> indices) {
    String list =
        new TreeSet<>(indices)
            .stream()
                .filter(i -> !indices.contains(i - 1) || !indices.contains(i + 1))
                .map(i -> (indices.contains(i - 1) ? "-" : ",") + i)
                .collect(joining());
    String text =
        "nic:1(IDX:99),gpu:1g.5gb:%d(IDX:%s),gpu:(null):0(IDX:N/A)"
            .formatted(indices.size(), list.isEmpty() ? "N/A" : list.substring(1));
    assertThat(GresText.gpuIndices(text)).isEqualTo(indices);
  }

  @Property(seed = "1", tries = 100)
  void anyTextStaysWithinBounds(
      @ForAll @StringLength(max = 30) @Chars({'9', '0', '-', ',', '(', ')', ':', '/'})
          String noise) {
    assertThat(GresText.gpuIndices("gpu:1(IDX:" + noise + ")")).allMatch(index -> index < 1024);
    assertThat(GresText.count("gpu:" + noise, "gpu")).isBetween(0, 1024);
    assertThat(GresText.shardedIndices("shard:1(" + noise + ")", 4)).isSubsetOf(0, 1, 2, 3);
    assertThat(Partition.parse("PartitionName=a PriorityTier=" + noise).get(0).tier())
        .isNotNegative();
  }

  @Test
  void countsAndShards() {
    assertThat(GresText.count("gpu:a100:2(S:0),gpu:v100:3(S:0-1),mps:200", "gpu")).isEqualTo(5);
    assertThat(GresText.shardedIndices("shard:a100:2(-/4,2/4,0/4)", 3)).containsExactly(1);
    assertThat(GresText.shardedIndices("shard:a100:2(2/4)", 3)).containsExactly(0, 1, 2);
    assertThat(GresText.shardedIndices("shard:0", 3)).isEmpty();
  }
}
