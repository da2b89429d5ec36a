package gpukeeper.jobs;

import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.DoubleRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class JobFilesTest {
  private final List<String> warnings = new ArrayList<>();

  private static JobUsage finished(String id, String owner, double joules) {
    return JobUsages.with(
        "key",
        "key " + id,
        "id",
        id,
        "owner",
        owner,
        "end",
        Instant.EPOCH,
        "energy_joules",
        joules,
        "faults",
        List.of(new JobFault("A", "lost", Instant.EPOCH, JobFault.Health.FAILED)));
  }

  @Test
  void formatVersionOneOpensWhole(@TempDir Path folder) throws IOException {
    for (String name : List.of("jobs.jsonl", "jobs-running.json")) {
      try (InputStream fixture = getClass().getResourceAsStream("/jobs-v1/" + name)) {
        Files.copy(fixture, folder.resolve(name));
      }
    }
    JobsState stored = new JobFiles(folder).read(10, warnings::add);

    assertThat(warnings).isEmpty();
    assertThat(stored.strayProcesses()).containsExactly(new JobsState.Stray("A", 99, "miner", 7L));
    assertThat(stored.runsOf("12"))
        .containsExactly(
            new JobUsage(
                "htcondor",
                "htcondor-4711-1767225600",
                "12.0",
                "alice",
                "slot1_1",
                List.of("GPU-a0223334-4445-5667-899a-abbccddeeff0"),
                Instant.parse("2026-01-01T00:00:00Z"),
                Instant.parse("2026-01-01T00:02:00Z"),
                120,
                1,
                true,
                0.75,
                30682382336L,
                36000.0,
                300.0,
                341.5,
                false,
                List.of(),
                List.of(),
                "",
                "",
                "",
                "",
                null,
                null,
                null,
                List.of()));

    JobUsage resumed = new SimulatedNode(folder).usage("13.0");
    assertThat(resumed.usage()).isEqualTo(0.5);
    assertThat(resumed.energyJoules()).isEqualTo(20000);
    assertThat(resumed.powerPeakWatts()).isEqualTo(250);
    assertThat(resumed.host()).isEqualTo("node1");
    assertThat(resumed.memoryPeakBytes()).isEqualTo(1048576);
  }

  @Test
  void formatVersionTwoKeepsFaultsAndFollowsVersionOneInTheLog(@TempDir Path folder)
      throws IOException {
    for (String name : List.of("jobs.jsonl", "jobs-running.json")) {
      try (InputStream fixture = getClass().getResourceAsStream("/jobs-v2/" + name)) {
        Files.copy(fixture, folder.resolve(name));
      }
    }
    JobsState stored = new JobFiles(folder).read(10, warnings::add);

    assertThat(warnings).isEmpty();
    assertThat(stored.runsOf("11").get(0).faults()).isEmpty();
    assertThat(stored.runsOf("12").get(0).faults())
        .containsExactly(
            new JobFault(
                "GPU-a0223334-4445-5667-899a-abbccddeeff0",
                "xid-79",
                Instant.parse("2026-01-01T00:02:00.250Z"),
                JobFault.Health.FAILED));
    assertThat(new SimulatedNode(folder).usage("13.0").faults())
        .extracting(JobFault::code)
        .containsExactly("xid-63");
  }

  @Test
  void runningJobsOfVersionThreeGoOnFromTheBootsClockAndTheCardsCounter(@TempDir Path folder)
      throws IOException {
    SimulatedNode node = new SimulatedNode(folder);
    // It began at 900 s and had 18,000 J at 990 s, when the counter stood at 1 MJ. It is now 1002
    // s.
    try (InputStream fixture =
        getClass().getResourceAsStream("/jobs-running-v3/jobs-running.json")) {
      Files.write(folder.resolve("jobs-running.json"), fixture.readAllBytes());
    }
    node.gpu("A").draws(100, 0.5, 1);
    node.gpu("A").counterZero = node.gpu("A").trueJoules - 1_006_000;
    node.start("13.0", "A");
    node.startDaemon();
    node.pass(8);

    JobUsage resumed = node.usage("13.0");
    assertThat(resumed.seconds()).isEqualTo(110);
    assertThat(resumed.energyJoules()).isEqualTo(18_000 + 6_000 + 800);
    assertThat(resumed.account()).isEqualTo("physics");
  }

  @Property(seed = "1", tries = 50)
  void anyNameAndFigureReadsBack(
      @ForAll String id,
      @ForAll String owner,
      @ForAll @DoubleRange(min = 0, max = 1e15) double joules)
      throws IOException {
    Path folder = Files.createTempDirectory("jobs");
    JobUsage job = finished(id.replaceAll("\\p{Cs}", ""), owner, joules);
    StoredJobs.append(folder, List.of(job));
    List<JobUsage> read = new JobFiles(folder).read(10, warnings::add).jobs();
    Files.delete(folder.resolve("jobs.jsonl"));
    Files.delete(folder);

    assertThat(read).containsExactly(job);
  }

  @Test
  void aBareNumberFindsEveryPartOfItsJob() {
    List<JobUsage> jobs =
        Stream.of("15", "15.0", "15_3", "15+1", "150").map(id -> JobUsages.with("id", id)).toList();

    assertThat(new JobsState(jobs, List.of()).runsOf("15")).isEqualTo(jobs.subList(0, 4));
  }

  @Test
  void aTornLineCostsOnlyItselfAndIsReported(@TempDir Path folder) throws IOException {
    StoredJobs.append(folder, List.of(finished("1", "alice", 1)));
    Files.writeString(folder.resolve("jobs.jsonl"), "{\"version\":1,\"job\":{\"sch", APPEND);
    StoredJobs.append(folder, List.of(finished("2", "alice", 1)));

    assertThat(new JobFiles(folder).read(10, warnings::add).jobs())
        .extracting(JobUsage::id)
        .containsExactly("2", "1");
    assertThat(warnings).singleElement().asString().contains("1 line(s)", "jobs.jsonl");
  }

  @Test
  void aLineThatIsBeingWrittenIsNoDamage(@TempDir Path folder) throws IOException {
    StoredJobs.append(folder, List.of(finished("1", "alice", 1)));
    Files.writeString(folder.resolve("jobs.jsonl"), "{\"version\":3,\"job\":{\"sch", APPEND);

    assertThat(new JobFiles(folder).read(10, warnings::add).jobs()).hasSize(1);
    assertThat(warnings).isEmpty();
  }

  @Test
  void aLogOfAnySizeIsReadAndMegabytesOfRubbishCostNoJob(@TempDir Path folder) throws IOException {
    StoredJobs.append(folder, List.of(finished("1", "alice", 1)));
    Files.write(folder.resolve("jobs.jsonl"), new byte[20 << 20], APPEND);
    StoredJobs.append(folder, List.of(finished("2", "alice", 1)));

    assertThat(new JobFiles(folder).read(10, warnings::add).jobs())
        .extracting(JobUsage::id)
        .containsExactly("2", "1");
    assertThat(warnings).singleElement().asString().contains("1 line(s)");
  }

  @Test
  void formatVersionThreeOpensWholeFromLogArchiveAndReserve(@TempDir Path folder)
      throws IOException {
    StoredJobs.copyFixture("jobs-log-v3", folder);
    List<JobUsage> stored = new JobFiles(folder).read(1000, warnings::add).jobs();

    assertThat(warnings).isEmpty();
    assertThat(stored)
        .extracting(JobUsage::id)
        .isEqualTo(IntStream.range(0, 53).mapToObj(i -> "" + (1_000_052 - i)).toList());
    assertThat(StoredJobs.find(folder, JobQuery.runsOf("1000000"), warnings))
        .singleElement()
        .satisfies(
            job -> {
              assertThat(List.of(job.host(), job.account(), job.partition(), job.globalId()))
                  .containsExactly("gpu017.example.org", "group29", "gpu", "cluster#1000000");
              assertThat(job.gpusHeld()).isEqualTo(1.0);
              assertThat(job.eachGpu().get(0).energyJoules()).isEqualTo(51594.691);
            });
  }

  /** A daemon of the released version wrote them, and each log is cut to its last three lines. */
  @Test
  void theReleasedFormatsJobsAreKeptThroughEveryRotation(@TempDir Path folder) throws IOException {
    StoredJobs.copyFixture("jobs-v1-rotated", folder);
    List<JobUsage> before = new JobFiles(folder).readFinished(1000, warnings::add);
    for (int i = 0; i < 3; i++) {
      StoredJobs.append(folder, List.of(finished("new" + i, "alice", 1)));
      StoredJobs.rotate(folder);
    }

    assertThat(before).hasSize(6);
    assertThat(new JobFiles(folder).readFinished(1000, warnings::add))
        .hasSize(9)
        .endsWith(before.toArray(JobUsage[]::new));
    assertThat(warnings).isEmpty();
  }
}
