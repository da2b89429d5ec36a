package gpukeeper.scheduler.slurm;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpukeeper.scheduler.slurm.SlurmNode.GpuType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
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
                Instant.EPOCH,
                false,
                6818,
                "",
                List.of("main", "gpukeeper"),
                List.of(new GpuType("rtx8000", 10, 9)),
                Set.of(0),
                0,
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
    assertThat(GresText.sharded("shard:1(" + noise + ")", 4)).isBetween(0, 4);
    assertThat(GresText.types("gpu:" + noise, "gpu:" + noise + ",shard:" + noise))
        .allSatisfy(type -> assertThat(type.free()).isBetween(0, type.count()));
    assertThat(WaitingJob.parse("None|gres/gpu:" + noise + "|NO|", "NO"))
        .singleElement()
        .satisfies(job -> assertThat(job.gpus()).isBetween(0, 1024));
    assertThat(Partition.parse("PartitionName=a PriorityTier=" + noise).get(0).tier())
        .isNotNegative();
  }

  @Test
  void countsAndShards() {
    assertThat(GresText.count("gpu:a100:2(S:0),gpu:v100:3(S:0-1),mps:200", "gpu")).isEqualTo(5);
    assertThat(GresText.shardedIndices("shard:2(0/0,2/4,0/4)")).containsExactly(1);
    assertThat(GresText.sharded("shard:2", 3)).isEqualTo(3);
    assertThat(GresText.sharded("shard:0", 3)).isZero();

    String used = "gpu:a:0(IDX:N/A),gpu:b:1(IDX:3),shard:a:0(0/0,0/0),shard:b:1(1/2,-/2,0/2)";
    assertThat(GresText.sharded(used, 5)).isEqualTo(1);
    assertThat(GresText.types("gpu:a:2(S:0),gpu:b:3,shard:a:0,shard:b:6", used))
        .containsExactly(new GpuType("a", 2, 2), new GpuType("b", 3, 1));
    assertThat(GresText.types("gpu:4", "gpu:(null):1(IDX:0)"))
        .containsExactly(new GpuType("", 4, 3));
  }
}
