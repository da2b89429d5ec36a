package gpukeeper.scheduler.slurm.fence;

import static gpukeeper.scheduler.slurm.Cards.card;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.Standing;
import gpukeeper.scheduler.slurm.CardIndices;
import gpukeeper.scheduler.slurm.Cards;
import gpukeeper.scheduler.slurm.SlurmJob;
import gpukeeper.scheduler.slurm.fence.NodeRecord.Drain;
import gpukeeper.util.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.WithNull;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What healing is told of the node. Card 3 has no known index, and no job can get card 4. */
class NodeStandingTest {
  private static final NodeVerdicts VERDICTS =
      new NodeVerdicts("boot-2", List.of(), Cards.healthy(5));
  private static final CardIndices CARDS =
      new CardIndices(
          10,
          Map.of("GPU-0", List.of(0), "GPU-1", List.of(1), "GPU-2", List.of(2)),
          Map.of("GPU-3", "it cannot be matched"));

  private final SimulatedSlurm slurm = new SimulatedSlurm();

  private Standing standing() {
    slurm.verdicts = VERDICTS;
    return NodeStanding.of(new Target(VERDICTS, CARDS), slurm.look());
  }

  private static SlurmJob job(Set<Integer> gpus, Set<Integer> shards) {
    return new SlurmJob(
        1, false, "None", "", Instant.EPOCH, gpus, shards, 1, false, SimulatedSlurm.BATCH);
  }

  @Test
  void aPlaceholderIsNoJobButKeepsTheNodeFromGoingDown() {
    slurm.drain("gpukeeper: GPU 0 is lost");
    assertThat(standing())
        .isEqualTo(new Standing(Set.of(), Set.of("GPU-4"), true, false, null, null));
    slurm.ours.add(job(Set.of(0), Set.of()));
    assertThat(standing().busy()).isEmpty();
    assertThat(standing().empty()).isFalse();
  }

  @Test
  void aJobHasItsCardsItsShardsAndAnyCardInDoubt() {
    slurm.users.add(job(Set.of(0), Set.of(2)));
    assertThat(standing().busy()).containsExactlyInAnyOrder("GPU-0", "GPU-2", "GPU-3");
  }

  @Test
  void aCompletingJobMayHaveAnyCardThatNoPlaceholderHas() {
    slurm.ours.add(job(Set.of(0), Set.of()));
    slurm.flags.add("COMPLETING");
    assertThat(standing().busy()).containsExactlyInAnyOrder("GPU-1", "GPU-2", "GPU-3");
  }

  @Test
  void underMpsAJobMayHaveAnyCard() {
    slurm.mps = true;
    slurm.ours.add(job(Set.of(0), Set.of()));
    assertThat(standing().busy()).isEmpty();
    slurm.users.add(job(Set.of(), Set.of()));
    assertThat(standing().busy()).hasSize(4);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          true  | DOWN  | reboot requested : reboot issued : reboot timed out
          false | DRAIN | reboot requested : reboot issued
          false | DOWN  | Not responding
          false | DOWN  | new fans : reboot issued
          true  | DRAIN | gres/gpu count reported lower than configured (9 < 10) : Not responding
          false | DRAIN | gres/gpu count reported lower than configured (9 < 10), Low CPUs
          """)
  void onlyWhatAGoneCardExplainsIsTakenOver(boolean taken, String flag, String reason) {
    slurm.flags.add(flag);
    slurm.reason = reason;
    NodeVerdicts gone = new NodeVerdicts("b", List.of(), List.of(card(0, null, 0, "missing")));
    assertThat(NodeRecord.UNKNOWN.inService().takesOver(slurm.node(), gone, Instant.EPOCH))
        .isEqualTo(taken);
    assertThat(NodeRecord.UNKNOWN.takesOver(slurm.node(), gone, Instant.EPOCH)).isFalse();
  }

  @Test
  void aRebootIsOverWithTheBootThoughSlurmStillWaitsForIt() {
    slurm.drain("gpukeeper: GPU 0 is lost : reboot issued");
    slurm.flags.add("REBOOT_ISSUED");
    Instant now = slurm.now();
    NodeRecord asked = NodeRecord.UNKNOWN.askingForReboot("boot-1", null);
    assertThat(asked.rebooting(slurm.node(), "boot-1", now)).isTrue();
    assertThat(asked.seeing(slurm.node(), VERDICTS, now).rebooting(slurm.node(), "boot-2", now))
        .isFalse();

    slurm.resume();
    NodeRecord own = NodeRecord.UNKNOWN.askingForReboot("boot-2", now);
    assertThat(own.seeing(slurm.node(), VERDICTS, now).rebooting(slurm.node(), "boot-2", now))
        .isTrue();
    assertThat(own.rebooting(slurm.node(), "boot-2", now.plus(Duration.ofMinutes(10)))).isFalse();
  }

  @Property(seed = "1", tries = 50)
  void aNodeRecordReadsBack(
      @ForAll Drain drain,
      @ForAll @WithNull(0.2) String boot,
      @ForAll int seconds,
      @ForAll List<String> files)
      throws IOException {
    NodeRecord record = new NodeRecord(1, drain, boot, Instant.ofEpochSecond(seconds), files);
    assertThat(Json.parse(Json.compact(record), NodeRecord.class)).isEqualTo(record);
  }

  @Test
  void versionOneOpensAndADamagedRecordMakesNoDrainOurs(@TempDir Path dir) throws IOException {
    assertThat(NodeRecord.read(Path.of("src/test/resources/slurm/node-record-v1.json")))
        .isEqualTo(
            new NodeRecord(
                1,
                Drain.OURS,
                "boot-1",
                Instant.parse("2026-03-01T12:00:00Z"),
                List.of("/dev/nvidia9")));
    for (String text : List.of("", "{\"version\":1}", "{\"version\":2,\"drain\":\"ours\"}")) {
      assertThat(NodeRecord.read(Files.writeString(dir.resolve("file"), text)).drain())
          .isEqualTo(Drain.THEIRS);
    }
  }
}
