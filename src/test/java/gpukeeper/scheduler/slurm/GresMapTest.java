package gpukeeper.scheduler.slurm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.PciAddress;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class GresMapTest {
  /** In bus order, with the minors of a node on which the first card is /dev/nvidia2. */
  private static final List<GpuRef> CARDS =
      List.of(card("a", 2, true), card("b", 3, true), card("c", 0, true), card("d", 1, true));

  private static final List<GpuRef> B_MISSING =
      List.of(card("a", 2, true), card("b", 3, false), card("c", 0, true), card("d", 1, true));

  @TempDir Path folder;

  private static GpuRef card(String id, int minor, boolean present) {
    String address = "0000:%02x:00.0".formatted((int) id.charAt(0));
    return new GpuRef(
        id, present ? minor : null, PciAddress.parse(address).orElseThrow(), minor, List.of());
  }

  private static GresConf conf(Path folder, String slurm, String gres) throws IOException {
    Files.writeString(folder.resolve("gres.conf"), gres);
    return GresConf.read(Files.writeString(folder.resolve("slurm.conf"), slurm), "n07");
  }

  private GresMap map(String nodeGres, String gres, List<GpuRef> cards) throws IOException {
    return GresMap.of(conf(folder, "NodeName=n[01-09] Gres=" + nodeGres, gres), cards);
  }

  private static String order(GresMap map) {
    return IntStream.range(0, map.size())
        .mapToObj(index -> map.cardAt(index).orElse("?"))
        .collect(Collectors.joining());
  }

  @Test
  void filesNameCardsByMinor() throws IOException {
    GresMap map = map("gpu:4", "Name=gpu File=/dev/nvidia[0-3]", CARDS);
    assertThat(order(map)).isEqualTo("cdab");
    assertThat(map.indicesOf("a")).containsExactly(2);
    assertThat(map.cardAt(4)).isEmpty();
  }

  @Test
  void aCardUnderAnotherNameHasNoIndex() throws IOException {
    String gres = "Name=fenced File=/dev/nvidia1\nName=gpu File=/dev/nvidia[0,2-3]";
    GresMap map = map("gpu:3,fenced:1", gres, CARDS);
    assertThat(order(map)).isEqualTo("cab");
    assertThat(map.indicesOf("d")).isEmpty();
    assertThat(map.doubt()).isEmpty();
  }

  @Test
  void typesFollowSlurmConfAndAreCutToItsCounts() throws IOException {
    String gres =
        "Name=gpu Type=T4 File=/dev/nvidia[0-1]\nName=gpu Type=2080 File=/dev/nvidia[2-3]";
    assertThat(order(map("gpu:2080:2,gpu:t4:no_consume:1", gres, CARDS))).isEqualTo("abc");
  }

  @Test
  void readsIncludesDefaultsCommentsAndContinuedLines() throws IOException {
    Files.writeString(folder.resolve("hpc.nodes"), "NodeName=DEFAULT Gres=gpu:3\nNodeName=n07");
    Files.writeString(folder.resolve("more"), "name = GPU \\\n file=\"/dev/nvidia3\" # spare");
    String gres =
        """
        NodeName=n[1-9] Name=gpu File=/dev/nvidia2
        NodeName=login,n[06-07] Name=gpu File=/dev/nvidia[0-1]
        #Name=gpu File=/dev/nvidia2
        Include more
        """;
    GresConf conf = conf(folder, "ClusterName=HPC\ninclude %c.nodes", gres);
    assertThat(conf.count()).isEqualTo(3);
    assertThat(order(GresMap.of(conf, CARDS))).isEqualTo("bcd");
  }

  @Test
  void followsALinkToTheDevice() throws IOException {
    Path link =
        Files.createSymbolicLink(
            folder.resolve("slot1"), Files.createFile(folder.resolve("nvidia3")));
    assertThat(order(map("gpu:1", "Name=gpu File=" + link, CARDS))).isEqualTo("b");
  }

  @Test
  void detectionOrdersByBusThroughNvmlAndByFileWithout() throws IOException {
    assertThat(order(map("gpu:4", "AutoDetect=nvml", CARDS))).isEqualTo("abcd");
    assertThat(order(map("gpu:4", "AutoDetect=nvidia", CARDS))).isEqualTo("cdab");
    assertThat(order(map("gpu:3", "AutoDetect=nvml", CARDS))).isEqualTo("acd");
    String listed = "AutoDetect=nvml\nName=gpu File=/dev/nvidia[1,3]";
    assertThat(order(map("gpu:2", listed, CARDS))).isEqualTo("bd");
    assertThat(order(map("gpu:2", "NodeName=n07 AutoDetect=off\n" + listed, CARDS)))
        .isEqualTo("db");
  }

  @Test
  void theCountTellsWhetherDetectionSawAMissingCard() throws IOException {
    assertThat(order(map("gpu:4", "AutoDetect=nvml", B_MISSING))).isEqualTo("abcd");
    assertThat(order(map("gpu:3", "AutoDetect=nvml", B_MISSING))).isEqualTo("acd");
    assertThat(map("gpu:2", "AutoDetect=nvml", B_MISSING).doubt().orElseThrow())
        .contains("gives the node 2 GPUs");
  }

  @Test
  void aMissingCardsMinorBelongsToTheCardThatHasItNow() throws IOException {
    List<GpuRef> cards = List.of(card("a", 0, false), card("b", 0, true), card("c", 1, true));
    GresMap map = map("gpu:3", "Name=gpu File=/dev/nvidia[0-2]", cards);
    assertThat(order(map)).isEqualTo("bc?");
    assertThat(map.doubt()).isPresent();
  }

  @Test
  void everyMigInstanceIsAnIndex() throws IOException {
    List<GpuRef> cards =
        List.of(
            new GpuRef("a", 0, CARDS.get(0).address(), 2, List.of("MIG-1", "MIG-2")), CARDS.get(2));
    assertThat(order(map("gpu:1g.5gb:2,gpu:a100:1", "AutoDetect=nvml", cards))).isEqualTo("aac");
    String gres = "Name=gpu MultipleFiles=/dev/nvidia-caps/nvidia-cap[21-22],/dev/nvidia2\n";
    assertThat(map("gpu:2", gres + gres, cards).indicesOf("a")).containsExactly(0, 1);
  }

  @Test
  void saysWhatIsWrongWithAFile() {
    assertThatThrownBy(() -> map("gpu:1", "Name=gpu File=/dev/nvidia[0-", CARDS))
        .hasMessageContaining("bracket");
    assertThatThrownBy(() -> map("gpu:1", "Include gres.conf", CARDS))
        .hasMessageContaining("includes itself");
    assertThatThrownBy(() -> map("gpu:1", "Include gone", CARDS))
        .hasMessageContaining("gone: no such file");
  }

  @Provide
  Arbitrary<List<Integer>> orders() {
    return Arbitraries.shuffle(IntStream.range(0, 12).boxed().toList());
  }

  @Property(seed = "1", tries = 50)
  void anyOrderOfFilesAndMinorsMapsBack(
      @ForAll("orders") List<Integer> minors, @ForAll("orders") List<Integer> files)
      throws IOException {
    List<GpuRef> cards = new ArrayList<>();
    minors.forEach(minor -> cards.add(card("" + (char) ('a' + cards.size()), minor, true)));
    String list = files.stream().map(String::valueOf).collect(Collectors.joining(","));
    GresMap map =
        GresMap.of(
            inOwnFolder("NodeName=n07 Gres=gpu:12", "Name=gpu File=/dev/nvidia[" + list + "]"),
            cards);
    for (GpuRef card : cards) {
      assertThat(map.indicesOf(card.id())).containsExactly(files.indexOf(card.minor()));
    }
  }

  @Property(seed = "1", tries = 200)
  void anyFileListIsReadOrRefusedWithItsCause(
      @ForAll @StringLength(max = 12) @Chars({'n', '0', '7', '[', ']', '-', ',', '\\', '"', '#'})
          String text) {
    try {
      GresConf conf = inOwnFolder("", "Name=gpu File=" + text);
      assertThat(conf.gpuFiles()).noneMatch(file -> file.contains("[") || file.contains(","));
    } catch (IOException refused) {
      assertThat(refused).hasMessageContaining("gres.conf: '");
    }
  }

  private static GresConf inOwnFolder(String slurm, String gres) throws IOException {
    Path folder = Files.createTempDirectory("gres");
    try {
      return conf(folder, slurm, gres);
    } finally {
      for (String name : List.of("slurm.conf", "gres.conf", "")) {
        Files.delete(folder.resolve(name));
      }
    }
  }
}
