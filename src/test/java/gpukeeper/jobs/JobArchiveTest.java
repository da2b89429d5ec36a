package gpukeeper.jobs;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import gpukeeper.testing.Cli;
import gpukeeper.testing.Folders;
import gpukeeper.testing.SimulatedClock;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class JobArchiveTest {
  private static final Duration KEEP = Duration.ofDays(400);

  private final List<String> warnings = new ArrayList<>();
  private final SimulatedClock clock = new SimulatedClock();
  @TempDir Path folder;

  private List<JobUsage> all() {
    return StoredJobs.find(folder, JobQuery.ALL, warnings);
  }

  private static Path archive(Path folder, List<JobUsage> jobs) throws IOException {
    StoredJobs.append(folder, jobs);
    StoredJobs.rotate(folder);
    StoredJobs.rotate(folder);
    return ArchiveFile.allIn(folder).get(0).compressed();
  }

  private static List<JobUsage> newestFirst(int jobs) {
    return IntStream.range(0, jobs)
        .mapToObj(i -> StoredJobs.ofBusyNode(jobs - 1 - i, List.of()))
        .toList();
  }

  @Test
  void noJobIsDroppedAsTheLogFillsAndGzipReadsTheArchive() throws IOException {
    for (int day = 0; day < 9; day++) {
      StoredJobs.append(folder, StoredJobs.ofBusyNode(1000 * day, 1000 * (day + 1)));
      StoredJobs.tidy(folder);
    }

    assertThat(all()).isEqualTo(newestFirst(9000));
    assertThat(warnings).isEmpty();
    assertThat(ArchiveFile.allIn(folder)).hasSizeGreaterThan(1);
    Cli lines =
        Cli.run(
            new ProcessBuilder("sh", "-c", "zcat -f jobs-archive/* jobs.jsonl.1 jobs.jsonl")
                .directory(folder.toFile()));
    assertThat(lines.err()).isEmpty();
    assertThat(lines.out().lines().toList())
        .isEqualTo(StoredJobs.ofBusyNode(0, 9000).stream().map(JobLine::of).toList());
  }

  private void run(JobArchive archive, int days) throws IOException {
    for (int day = 0; day < days; day++) {
      clock.advance(Duration.ofDays(1));
      archive.deleteOld();
      archive.rotateIfDue();
    }
  }

  private JobArchive startDaemon(Duration keep) {
    return new JobArchive(folder, new Disk(), clock, keep);
  }

  @Test
  void aQuietNodesJobStaysForItsTimeAndAFifthMoreAtMostAcrossRestarts() throws IOException {
    StoredJobs.append(folder, StoredJobs.ofBusyNode(0, 1));
    for (int restart = 0; restart < 8; restart++) {
      run(startDaemon(KEEP), 50);
    }
    assertThat(all()).hasSize(1);
    run(startDaemon(KEEP), 81);
    assertThat(all()).isEmpty();
  }

  @Test
  void aCalendarThatIsYearsAheadDeletesNothing() throws IOException {
    StoredJobs.append(folder, StoredJobs.ofBusyNode(0, 1));
    JobArchive archive = startDaemon(KEEP);
    run(archive, 100);
    clock.step(Duration.ofDays(3650));
    run(archive, 100);
    StoredJobs.append(folder, StoredJobs.ofBusyNode(1, 2));
    run(startDaemon(KEEP), 100);
    assertThat(all()).hasSize(2);
  }

  @Test
  void aWrongOrLostCountOfHoursDeletesNothing() throws IOException {
    StoredJobs.append(folder, StoredJobs.ofBusyNode(0, 1));
    run(startDaemon(KEEP), 100);
    for (String age : List.of("rubbish", "{\"version\":1,\"hours\":99999999}")) {
      Files.writeString(folder.resolve("jobs-age.json"), age);
      run(startDaemon(KEEP), 1);
      assertThat(all()).hasSize(1);
    }
  }

  @Test
  void aShorterKeepFreesSpaceAtOnce() throws IOException {
    StoredJobs.append(folder, StoredJobs.ofBusyNode(0, 1));
    run(startDaemon(KEEP), 120);
    startDaemon(Duration.ofDays(30)).deleteOld();
    assertThat(all()).isEmpty();
  }

  @Test
  void aKillAtEachStepOfARotationLeavesEachJobOnce() throws IOException {
    int kills = 0;
    for (boolean killed = true; killed; kills++) {
      Folders.delete(folder);
      StoredJobs.append(folder, StoredJobs.ofBusyNode(0, 100));
      StoredJobs.rotate(folder);
      StoredJobs.append(folder, StoredJobs.ofBusyNode(100, 110));
      FaultyDisk disk = new FaultyDisk();
      disk.killAfter(kills);
      try {
        StoredJobs.rotate(folder, disk);
        killed = false;
      } catch (FaultyDisk.Killed expected) {
        assertThat(all()).isEqualTo(newestFirst(110));
        StoredJobs.rotate(folder);
      }
      assertThat(all()).isEqualTo(newestFirst(110));
      assertThat(ArchiveFile.folderIn(folder).toFile().list()).allMatch(it -> it.endsWith(".gz"));
    }
    assertThat(kills).isGreaterThan(10);
    assertThat(warnings).isEmpty();
  }

  @Test
  void aDiskThatFillsWhileCompressingCostsNoJobAndKeepsNoDraft() throws IOException {
    StoredJobs.append(folder, StoredJobs.ofBusyNode(0, 200));
    StoredJobs.rotate(folder);
    FaultyDisk disk = new FaultyDisk();
    disk.fill(folder, 10_000);
    assertThatIOException().isThrownBy(() -> StoredJobs.rotate(folder, disk));
    assertThat(ArchiveFile.folderIn(folder).toFile().list()).hasSize(1);
    assertThat(all()).isEqualTo(newestFirst(200));

    StoredJobs.tidy(folder);
    assertThat(ArchiveFile.allIn(folder).get(0).plain()).doesNotExist();
    assertThat(all()).isEqualTo(newestFirst(200));
  }

  @Test
  void aReaderSeesEachJobOnceWhileLogsMove() throws Exception {
    StoredJobs.append(folder, StoredJobs.ofBusyNode(0, 1));
    FutureTask<Void> daemon =
        new FutureTask<>(
            () -> {
              for (int job = 1; job < 10; job++) {
                StoredJobs.append(folder, StoredJobs.ofBusyNode(job, job + 1));
                StoredJobs.rotate(folder);
              }
              return null;
            });
    new Thread(daemon).start();
    do {
      List<JobUsage> seen = all();
      assertThat(seen).isNotEmpty().isEqualTo(newestFirst(seen.size()));
    } while (!daemon.isDone());
    daemon.get();
  }

  @Test
  void damagedLinesAndThoseOfANewerVersionAreCompressedByteForByte() throws IOException {
    Path log = folder.resolve("jobs.jsonl");
    StoredJobs.append(folder, StoredJobs.ofBusyNode(0, 50));
    Files.writeString(log, "{\"version\":99,\"job\":{\"id\":\"77.0\"}}\n", APPEND);
    Files.write(log, new byte[] {(byte) 0xff, 0, '\r', '\n', '{'}, APPEND);
    byte[] before = Files.readAllBytes(log);

    try (InputStream in = new GZIPInputStream(Files.newInputStream(archive(folder, List.of())))) {
      assertThat(in.readAllBytes()).isEqualTo(before);
    }
    assertThat(StoredJobs.find(folder, JobQuery.runsOf("77"), warnings)).isEmpty();
    assertThat(warnings).singleElement().asString().contains("1 line(s)", "newer gpukeeper");
  }

  @Test
  void damageAnywhereInAnArchiveCostsOneBlockAndIsReported() throws IOException {
    Path file = archive(folder, StoredJobs.ofBusyNode(0, 150));
    byte[] whole = Files.readAllBytes(file);
    Set<JobUsage> jobs = Set.copyOf(newestFirst(150));
    Random random = new Random(1);
    String text = new String(whole, ISO_8859_1);
    int second = text.indexOf(GzipBlock.START, 1);
    for (int i = 0; i < 150; i++) {
      byte[] damaged = whole.clone();
      damaged[i < 50 ? second + i : random.nextInt(whole.length)] ^= (byte) 0xff;
      Files.write(file, damaged);
      warnings.clear();
      assertThat(all()).hasSizeBetween(110, 149).allMatch(jobs::contains);
      assertThat(warnings).singleElement().asString().contains(file + " is damaged");
    }
    for (int length : List.of(0, 5, second, second + 100, whole.length - 1)) {
      Files.write(file, Arrays.copyOf(whole, length));
      warnings.clear();
      assertThat(StoredJobs.find(folder, JobQuery.runsOf("1000000"), warnings))
          .hasSize(length < second ? 0 : 1);
      assertThat(warnings).singleElement().asString().contains("cut short");
    }
  }

  @Test
  void anArchiveThatASiteUnpacksOrCompressesAnewIsStillRead() throws IOException {
    Path file = archive(folder, StoredJobs.ofBusyNode(0, 100));
    assertThat(Cli.run(new ProcessBuilder("gunzip", file.toString())).status()).isZero();
    assertThat(all()).isEqualTo(newestFirst(100));

    Path plain = ArchiveFile.allIn(folder).get(0).plain();
    try (OutputStream out = new GZIPOutputStream(Files.newOutputStream(file))) {
      Files.copy(plain, out);
    }
    Files.delete(plain);
    assertThat(StoredJobs.find(folder, JobQuery.runsOf("1000007"), warnings)).hasSize(1);
    assertThat(warnings).isEmpty();
  }

  @Test
  void theJobsOfAFaultAreFoundInLogAndArchive() throws IOException {
    Instant time = Instant.parse("2026-05-01T10:00:00.250Z");
    List<JobFault> faults = List.of(new JobFault("A", "xid-79", time, JobFault.Health.FAILED));
    List<JobUsage> hit =
        List.of(StoredJobs.ofBusyNode(101, faults), StoredJobs.ofBusyNode(100, faults));
    StoredJobs.append(folder, StoredJobs.ofBusyNode(0, 100));
    archive(folder, hit.subList(1, 2));
    StoredJobs.append(folder, hit.subList(0, 1));

    assertThat(StoredJobs.find(folder, JobQuery.hitAt(Set.of(time)), warnings)).isEqualTo(hit);
    assertThat(StoredJobs.find(folder, JobQuery.hitAt(Set.of(time.plusMillis(1))), warnings))
        .isEmpty();
  }

  @Property(seed = "1", tries = 40)
  void theIndexFindsAJobOfAnyIdAndOwner(@ForAll @Size(min = 1, max = 5) List<String> names)
      throws IOException {
    List<String> ids = new ArrayList<>(List.of("12", "12.0", "12_3", "123", "12+1", "id", ""));
    names.forEach(name -> ids.add(new String(name.getBytes(UTF_8), UTF_8)));
    List<JobUsage> jobs = new ArrayList<>();
    for (String id : ids) {
      jobs.add(JobUsages.with("key", "" + jobs.size(), "id", id, "owner", id));
    }
    Path dir = Files.createTempDirectory("jobs");
    try {
      archive(dir, jobs);
      for (String id : ids) {
        assertThat(StoredJobs.find(dir, JobQuery.runsOf(id), warnings))
            .containsExactlyInAnyOrderElementsOf(new JobsState(jobs, List.of()).runsOf(id));
      }
      assertThat(warnings).isEmpty();
    } finally {
      Folders.delete(dir);
    }
  }
}
