package gpukeeper.scheduler.htcondor.usage;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.jobs.Job;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.testing.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StartdHistoryTest {
  /** Of a starter that took two seconds to begin its job, and one to end. */
  static String ad(int cluster, long pid, long began, double seconds) {
    return """
    AccountingGroup = "physics.alice"
    AssignedGPUs = "GPU-a"
    ClusterId = %1$d
    CompletionDate = %5$d
    GlobalJobId = "ap#%1$d.0#1"
    JobDuration = %4$s
    JobPid = %2$d
    JobStartDate = %3$d
    ProcId = 0
    RemoteHost = "slot1_1@node1"
    RemoteWallClockTime = %6$d
    RequestGPUs = 1
    User = "alice@site"
    """
        .formatted(cluster, pid, began, seconds, began + (long) seconds + 1, (long) seconds + 3);
  }

  static Optional<HistoryEntry> entry(String ad) {
    return HistoryEntry.of(new ClassAd(ad), Instant.MAX);
  }

  private static String whole(int cluster) {
    return "Args = \"%s\"\n%s*** Offset = 0\n"
        .formatted("*".repeat(9000), ad(cluster, 87, cluster * 100L, 9.5));
  }

  private static List<String> ids(List<HistoryEntry> entries) {
    return entries.stream().map(entry -> entry.names().id()).toList();
  }

  @Test
  void anEntryTellsOfTheLastRun() {
    assertThat(entry(ad(7, 87, 1000, 9.5)))
        .contains(
            new HistoryEntry(
                new Job.Names("7.0", "alice", "slot1_1", "physics", "", "ap#7.0#1"),
                List.of("GPU-a"),
                87,
                Instant.ofEpochSecond(998),
                Instant.ofEpochSecond(1000),
                Duration.ofMillis(9500),
                Instant.ofEpochSecond(1011)));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "JobStartDate = 900",
        "JobDuration = 77",
        "JobDuration = -1",
        "JobPid = undefined",
        "CompletionDate = 1e300",
        "ProcId = \"x\""
      })
  void timesThatAreNotOfThisStarterAreNoRun(String line) {
    assertThat(entry(ad(7, 87, 1000, 9.5) + line)).isEmpty();
  }

  @Test
  void aJobThatAskedForNoGpuCannotNameOne() {
    assertThat(entry(ad(7, 87, 1000, 9.5) + "RequestGPUs = 0").orElseThrow().gpus()).isEmpty();
  }

  @Property(seed = "1", tries = 30)
  void eachEntryIsGivenOnceHoweverItsWritesFall(
      @ForAll @Size(max = 6) List<@IntRange(max = 12_000) Integer> pieces, @ForAll String damage)
      throws IOException {
    Path folder = Files.createTempDirectory("history");
    try {
      Path file = folder.resolve("history");
      StartdHistory history = new StartdHistory(file);
      String rest = whole(1) + whole(2) + whole(3);
      List<HistoryEntry> entries = new ArrayList<>(history.read(Instant.EPOCH));
      for (int piece : pieces) {
        int length = Math.min(piece, rest.length());
        Files.writeString(file, rest.substring(0, length), CREATE, APPEND);
        rest = rest.substring(length);
        entries.addAll(history.read(Instant.EPOCH));
      }
      Files.writeString(file, rest + damage + "\n***\n" + whole(4), CREATE, APPEND);
      entries.addAll(history.read(Instant.EPOCH));
      assertThat(ids(entries)).containsExactly("1.0", "2.0", "3.0", "4.0");
    } finally {
      Folders.delete(folder);
    }
  }

  @Test
  void aRotationLosesNoneAndRepeatsNone(@TempDir Path folder) throws IOException {
    Path file = Files.writeString(folder.resolve("history"), whole(1) + whole(2));
    StartdHistory history = new StartdHistory(file);
    Instant since = Instant.ofEpochSecond(200);
    assertThat(ids(history.read(since))).containsExactly("2.0");
    Files.writeString(file, whole(3), APPEND);
    Files.move(file, folder.resolve("history.20260304T050607"));
    Files.writeString(file, whole(4));
    assertThat(ids(history.read(since))).containsExactly("3.0", "4.0");
    assertThat(ids(new StartdHistory(file).read(since))).containsExactly("2.0", "3.0", "4.0");
  }
}
