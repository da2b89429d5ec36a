package gpukeeper.enforce;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.enforce.Findings.Change;
import gpukeeper.gpu.GpuRef;
import gpukeeper.health.Health;
import gpukeeper.health.Remedy;
import gpukeeper.testing.Nodes;
import gpukeeper.util.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What is news to the command of {@code enforce.on-change}, and when it is tried again. */
class ToldTest {
  private static final String ID = "GPU-5d1e7c40";
  private static final Cause XID = cause("xid-119", Health.FAILED);
  private static final Cause HOT = cause("hot", Health.DEGRADED);
  private static final Cause QUARANTINED = cause("quarantined", Health.HEALTHY);
  private static final Cause UNKNOWN = cause("unknown", Health.UNKNOWN);
  private static final Findings FAILED = new Findings(Map.of(ID, Map.of("xid-119", Health.FAILED)));

  private static Cause cause(String code, Health health) {
    return new Cause(code, health, Remedy.NOTHING, "");
  }

  private static NodeVerdicts card(Cause... causes) {
    GpuRef ref = new GpuRef(ID, 0, null, null, List.of());
    return new NodeVerdicts(
        "boot",
        List.of(),
        List.of(new GpuVerdict(ref, Health.UNKNOWN, false, false, List.of(causes))));
  }

  private static NodeVerdicts node(Cause... causes) {
    return new NodeVerdicts("boot", List.of(causes), List.of());
  }

  private static List<Change> news(Findings before, NodeVerdicts now) {
    return Findings.of(now, before, false).since(before);
  }

  @Test
  void faultsAndFencesAreNewsAndNoticesAndUnknownMomentsAreNot() {
    assertThat(news(Findings.NONE, card())).isEmpty();
    assertThat(news(Findings.NONE, card(UNKNOWN))).isEmpty();
    assertThat(news(Findings.NONE, node(UNKNOWN, cause("job-records", Health.HEALTHY)))).isEmpty();
    assertThat(news(FAILED, card(XID))).isEmpty();
    assertThat(news(FAILED, card(HOT)))
        .containsExactly(new Change(ID, List.of("hot"), List.of("xid-119")));
    assertThat(news(FAILED, node(cause("driver-silent", Health.FAILED))))
        .containsExactly(
            new Change(ID, List.of(), List.of("xid-119")),
            new Change("node", List.of("driver-silent"), List.of()));
  }

  @Test
  void nothingEndsWhileItCannotBeKnown() {
    assertThat(news(FAILED, card(UNKNOWN))).isEmpty();
    assertThat(news(FAILED, node(UNKNOWN))).isEmpty();
    assertThat(Findings.of(card(), FAILED, true)).isEqualTo(FAILED);
    assertThat(news(FAILED, card(UNKNOWN, QUARANTINED)))
        .containsExactly(new Change(ID, List.of("quarantined"), List.of()));
  }

  @Test
  void aCommandThatKeepsFailingIsTriedEverMoreRarelyButAtOnceForOtherNews() {
    Told told = Told.of(Findings.NONE);
    Instant now = Instant.EPOCH;
    List<Long> pauses = new ArrayList<>();
    for (int tries = 0; tries < 10; tries++) {
      Duration pause = told.waitBefore(FAILED, now).orElse(Duration.ZERO);
      pauses.add(pause.toMinutes());
      now = now.plus(pause);
      assertThat(told.waitBefore(FAILED, now)).isEmpty();
      told = told.offering(FAILED, now);
    }
    assertThat(pauses).containsExactly(0L, 0L, 1L, 2L, 4L, 8L, 16L, 32L, 60L, 60L);
    assertThat(told.waitBefore(Findings.of(card(XID, HOT), FAILED, false), now)).isEmpty();
    assertThat(told.waitBefore(FAILED, now.minus(Duration.ofDays(365))))
        .as("a clock set back")
        .isEmpty();
  }

  @Test
  void versionOneOpensWhole(@TempDir Path run) {
    Path folder = Path.of("src/test/resources/formats/state-1-on-change");
    Told told = new Told.Store(folder, run).read();
    assertThat(told.findings()).isEqualTo(FAILED);
    assertThat(folder.resolve("on-change.json")).hasContent(Json.compact(told));
  }

  @Test
  void theRunFolderStandsInUntilTheStateFolderCanBeWritten(@TempDir Path dir) throws IOException {
    Path state = Files.createFile(dir.resolve("state"));
    Told.Store store = new Told.Store(state, dir.resolve("run"));
    store.save(Told.of(FAILED));
    assertThat(store.read().findings()).isEqualTo(FAILED);
    Files.delete(state);
    store.save(Told.of(Findings.NONE));
    assertThat(store.read().findings()).isEqualTo(Findings.NONE);
  }

  @Provide
  Arbitrary<String> texts() {
    return Nodes.oddText();
  }

  @Property(seed = "1", tries = 100)
  void theFileGivesTheCommandOnlyPlainIdsAndCodes(@ForAll("texts") String text) {
    for (var byId :
        List.of(Map.of(text, Map.of("a", "failed")), Map.of(ID, Map.of(text, "failed")))) {
      String file = Json.compact(Map.of("version", 1, "findings", Map.of("by_id", byId)));
      Change change;
      try {
        change = Findings.NONE.since(Json.parse(file, Told.class).findings()).get(0);
      } catch (IOException refused) {
        assertThat(text).doesNotMatch("[a-z]{1,64}");
        continue;
      }
      assertThat(change.id() + change.ended().get(0)).matches("[\\w:./-]+");
    }
  }
}
