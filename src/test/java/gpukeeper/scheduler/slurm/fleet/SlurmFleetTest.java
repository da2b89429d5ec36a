package gpukeeper.scheduler.slurm.fleet;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.Nodes;
import gpukeeper.util.Text;
import java.time.Instant;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;

class SlurmFleetTest {
  /** As Slurm 24.11 prints it. */
  private static String row(String name, String end) {
    return "ReservationName="
        + name
        + " StartTime=1798882004 EndTime=1798972004 Duration=1-01:00:00 Nodes=(null) NodeCnt=0"
        + " CoreCnt=0 Features=(null) PartitionName=(null) Flags=ANY_NODES TRES=(null) Users=root"
        + " Groups=(null) Accounts=(null) Licenses=(null) State=ACTIVE BurstBuffer=0"
        + " MaxStartDelay=(null)"
        + end
        + "\n";
  }

  @Provide
  Arbitrary<String> text() {
    return Nodes.oddText();
  }

  @Property(seed = "1", tries = 200)
  void aReasonStaysText(@ForAll("text") String typed) {
    String reason = Text.oneLine(typed, 200) + " Comment=x " + row("gpukeeper-turn-a", "").strip();
    String listing =
        row("works", " Comment=" + reason)
            + row("gpukeeper-pause", " Comment=" + reason)
            + row("gpukeeper-turn-b.1", "");
    Instant end = Instant.ofEpochSecond(1798972004);
    assertThat(Reservation.parse(listing))
        .containsExactly(
            new Reservation("gpukeeper-pause", end, reason),
            new Reservation("gpukeeper-turn-b.1", end, ""));
  }

  @Property(seed = "1", tries = 100)
  void aClaimKeepsTheCountOfNodes(@ForAll short count) {
    String listing = row("gpukeeper-turn-a", " Comment=" + Reservation.counting(count));
    assertThat(Reservation.parse(listing).get(0).gpuNodes().orElse(-1))
        .isEqualTo(Math.max(-1, count));
  }

  @Test
  void eachNodeWithGpusCountsOnceUnlessItIsSwitchedOff() {
    String rows =
        """
        a[01-10]|gpu:a100:4(S:0-1)|idle|
        a[09-11]|gpu:a100:4(S:0-1)|mixed+drain|
        b1|shard:8,gpu:2|down+not_responding|
        cpu[1-99]|(null)|idle|
        f1|fenced:2,gpumem:1|idle|
        cloud[1-500]|gpu:8|idle+cloud+powered_down|
        """;
    assertThat(SlurmFleet.gpuNodesIn(rows)).isEqualTo(12);
  }
}
