package gpukeeper.scheduler.slurm.fence;

import static gpukeeper.scheduler.slurm.Cards.card;
import static gpukeeper.scheduler.slurm.Cards.conf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpukeeper.enforce.GpuVerdict;
import gpukeeper.scheduler.slurm.CardIndices;
import gpukeeper.scheduler.slurm.Cards;
import gpukeeper.scheduler.slurm.GresConf;
import gpukeeper.util.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.LongRange;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;

/** What we write for Slurm reads back as it was meant. */
class FenceTextsTest {
  @Property(seed = "1", tries = 100)
  void aPlaceholderIsKnownByItsComment(
      @ForAll @Size(min = 1, max = 20) Set<@IntRange(max = 1023) Integer> keeps,
      @ForAll @LongRange(max = 1L << 32) long after,
      @ForAll String why) {
    Placeholder placeholder = new Placeholder(keeps, after);
    assertThat(Placeholder.of(placeholder.comment(Text.oneLine(why, 400)))).isEqualTo(placeholder);
    assertThat(Placeholder.of("x" + why).keeps()).isEmpty();
  }

  @Property(seed = "1", tries = 100)
  void aFenceRecordReadsBack(
      @ForAll String verdicts,
      @ForAll Set<@IntRange(max = 1023) Integer> gpus,
      @ForAll boolean scriptless,
      @ForAll boolean idle) {
    FenceRecord record =
        new FenceRecord(
            "b",
            Text.oneLine(verdicts, 400),
            Placeholder.list(gpus, ","),
            !idle,
            scriptless,
            List.of(3L, 1L << 32),
            idle);
    assertThat(FenceRecord.parse(record.text())).contains(record);
    assertThat(record.indices()).isEqualTo(gpus);
    assertThat(FenceRecord.parse(record.text().replace("version=1", "version=2"))).isEmpty();
  }

  @Test
  void versionOneOfTheFenceRecordOpens() throws IOException {
    assertThat(FenceRecord.parse(Files.readString(Path.of("src/test/resources/slurm/fence-v1"))))
        .contains(new FenceRecord("boot-1", "-", "2,4", false, true, List.of(7L, 8L), false));
  }

  @Property(seed = "1", tries = 30)
  void thePermanentFenceDeniesExactlyTheChosenCards(
      @ForAll @Size(min = 1, max = 9) Set<@IntRange(max = 9) Integer> out,
      @ForAll @IntRange(max = 9) int shift)
      throws IOException {
    List<GpuVerdict> gpus =
        IntStream.range(0, 10).mapToObj(n -> card(n, n, (n + shift) % 10)).toList();
    PermanentFence fence =
        PermanentFence.of(
            "node1",
            conf(IntStream.range(0, 10).boxed().toList()),
            gpus,
            out.stream().map(n -> "GPU-" + n).collect(Collectors.toSet()));

    GresConf written = readBack(fence);
    CardIndices cards = CardIndices.of(written, true, gpus);
    assertThat(cards.size()).isEqualTo(written.count()).isEqualTo(10 - out.size());
    for (int n = 0; n < 10; n++) {
      assertThat(cards.inReach(gpus.get(n))).isEqualTo(!out.contains(n));
      assertThat(written.renames(gpus.get(n).ref())).isEqualTo(out.contains(n));
    }
    assertThat(fence.text().lines()).allMatch(line -> line.startsWith("#"));
  }

  private static GresConf readBack(PermanentFence fence) throws IOException {
    Path dir = Files.createTempDirectory("fence");
    Path slurm =
        Files.writeString(dir.resolve("slurm.conf"), "NodeName=node1 Gres=" + fence.nodeGres());
    Path gres = Files.write(dir.resolve("gres.conf"), fence.gresConf());
    try {
      return GresConf.read(slurm, "node1");
    } finally {
      for (Path path : List.of(slurm, gres, dir)) {
        Files.delete(path);
      }
    }
  }

  @Test
  void aCardWithoutADeviceFileIsNotListed() {
    List<GpuVerdict> gpus = List.of(card(0), card(1, null, 1, "missing"), card(2, 1, 2));
    PermanentFence fence =
        PermanentFence.of("node1", conf(List.of(0, 1, 2)), gpus, Set.of("GPU-1"));
    assertThat(fence.gresConf()).last().asString().endsWith("Type=a100 File=/dev/nvidia[0,2]");
    assertThat(fence.nodeGres()).isEqualTo("gpu:a100:2");
  }

  @Test
  void noLinesAreGuessed() {
    GresConf twoTypes =
        new GresConf("", Map.of("a100", 1, "a40", 1), conf(List.of(0, 1)).devices());
    List<GpuVerdict> movedUp = List.of(card(0, null, 0, "missing"), card(1, 0, 0));
    assertThatThrownBy(() -> PermanentFence.of("node1", twoTypes, movedUp, Set.of("GPU-0")))
        .hasMessageContaining("have moved to other device files");
    assertThatThrownBy(
            () -> PermanentFence.of("node1", conf(List.of()), Cards.healthy(2), Set.of("GPU-1")))
        .hasMessageContaining("cannot be worked out");
  }
}
