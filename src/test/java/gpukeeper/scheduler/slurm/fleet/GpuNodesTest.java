package gpukeeper.scheduler.slurm.fleet;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.fleet.FleetNode;
import gpukeeper.util.Text;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GpuNodesTest {
  private static final Instant NOW = Instant.ofEpochSecond(1_800_000_060);
  private static final Map<String, String> PUBLISHED =
      Map.of(
          "sound", " Extra={\"gpukeeper\":\"gpukeeper[v=1,gpus=4,in_service=4]@1800000000\"}",
          "bad",
              " Comment=rack 4\n"
                  + "State=DOWN"
                  + " gpukeeper[v=1,gpus=4,in_service=3;gpu=GPU-1,health=failed,remedy=reboot]@1800000000",
          "nothing", " Comment=rack 4");

  private static String row(String gres, String state, String boot, String rest) {
    return "NodeName=n1 Arch=x86_64 Gres=%s NodeAddr=n1 State=%s ThreadsPerCore=1 BootTime=%s Partitions=a%s\n"
        .formatted(gres, state, boot, rest);
  }

  private static String gist(FleetNode node) {
    String state = node.silence() == null ? "heard" : Text.word(node.silence());
    return node.summary() == null ? state : state + " " + node.inService();
  }

  @ParameterizedTest
  @CsvSource({
    "gpu:h100:4(S:0-1), MIXED, 1700000000, sound, heard 4",
    "gpu:4, MIXED, 1700000000, bad, heard 3",
    "gpu:4, IDLE+DRAIN, 1700000000, sound, heard 0",
    "gpu:4, IDLE, 1800000400, sound, stale 0",
    "gpu:4, IDLE+NOT_RESPONDING, None, sound, down 0",
    "gpu:4, DOWN, None, nothing, down",
    "gpu:4, IDLE, 1700000000, nothing, never-reported",
    "gpu:4, IDLE+CLOUD+POWERED_DOWN, None, sound, ''",
    "gpu:4, IDLE+CLOUD+POWERED_DOWN, None, bad, down 0",
    "gpu:4, DOWN+CLOUD+POWERED_DOWN+NOT_RESPONDING, None, sound, down 0",
    "(null), IDLE, 1700000000, nothing, ''",
    "'gpu:3,fenced:1', IDLE, 1700000000, sound, heard 3",
    "'gpu:3,fenced:1', IDLE, 1700000000, bad, heard 3",
    "fenced:4, IDLE, 1700000000, sound, heard 0"
  })
  void aNodeIsAsItsStateAndItsSummarySay(
      String gres, String state, String boot, String published, String expected) {
    List<FleetNode> nodes =
        GpuNodes.parse(row(gres, state, boot, PUBLISHED.getOrDefault(published, "")), NOW);
    assertThat(String.join(";", nodes.stream().map(GpuNodesTest::gist).toList()))
        .isEqualTo(expected);
  }

  @Property(seed = "1", tries = 200)
  void aSitesTextChangesNothing(@ForAll String text) {
    String row = row("gpu:2,gpu:a40:2", "IDLE", "1", " Comment=" + text + PUBLISHED.get("sound"));
    assertThat(GpuNodes.parse(row + row.replace("NodeName=n1", "NodeName=n2"), NOW))
        .map(node -> node.name() + " " + node.gpus() + " " + gist(node))
        .containsExactly("n1 4 heard 4", "n2 4 heard 4");
  }
}
