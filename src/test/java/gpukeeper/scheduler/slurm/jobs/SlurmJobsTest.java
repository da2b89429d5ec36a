package gpukeeper.scheduler.slurm.jobs;

import static gpukeeper.testing.Unchecked.io;
import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.Meters;
import gpukeeper.gpu.Parts;
import gpukeeper.gpu.Tick;
import gpukeeper.jobs.Accountant;
import gpukeeper.jobs.FaultAttribution;
import gpukeeper.jobs.JobFiles;
import gpukeeper.jobs.JobRecorder;
import gpukeeper.jobs.JobUsage;
import gpukeeper.util.Clock;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.LongStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SlurmJobsTest {
  private static final long TENTH = 100_000_000;

  /** The first card is /dev/nvidia1. */
  private static final List<GpuRef> GPUS =
      List.of(
          new GpuRef("GPU-a", 0, null, 1, List.of()),
          new GpuRef("GPU-b", 1, null, 0, List.of("MIG-b1")));

  /** Every card draws 100 W at half load, with 1 GiB in use. */
  private static final class Node implements Meters, Clock {
    long nanos;
    long sampledSince;

    @Override
    public List<Tick> ticksAfter(String uuid, long after) {
      return LongStream.rangeClosed(Math.max(sampledSince, after) / TENTH + 1, nanos / TENTH)
          .mapToObj(tenth -> new Tick(tenth * TENTH, 0.1, 100, 0.5, 1 << 30, Double.NaN))
          .toList();
    }

    @Override
    public Parts parts(String uuid) {
      return Parts.NONE;
    }

    @Override
    public double memoryBytes(String uuid) {
      return 16L << 30;
    }

    @Override
    public void readProcessesClosely(Set<String> uuids) {}

    @Override
    public Instant now() {
      return Instant.ofEpochSecond(1_800_000_000).plusNanos(nanos);
    }

    @Override
    public long nanos() {
      return nanos;
    }
  }

  private final class Daemon {
    final FaultAttribution faults = new FaultAttribution(node, node, Duration.ofSeconds(30));
    final Accountant accountant =
        new Accountant(
            node,
            faults,
            Duration.ofMillis(100),
            Duration.ofHours(1),
            node,
            "node1",
            pid -> Optional.empty());
    final SlurmJobs slurm = new SlurmJobs(accountant, folder, folder, node);
    final JobRecorder books = new JobRecorder(accountant, new JobFiles(folder), "boot");

    Daemon() {
      faults.update(List.of());
    }

    List<JobUsage> after(int seconds) {
      for (int i = 0; i < seconds; i++) {
        node.nanos += 10 * TENTH;
        io(
            () -> {
              slurm.round(() -> GPUS);
              return true;
            });
        io(
            () -> {
              books.round(() -> List.of("GPU-a", "GPU-b"));
              return true;
            });
      }
      return accountant.state().jobs();
    }
  }

  @TempDir Path folder;
  private final Node node = new Node();

  @BeforeEach
  void configure() throws IOException {
    Files.writeString(folder.resolve("slurm.conf"), "NodeName=n1 Gres=gpu:2");
    Files.writeString(folder.resolve("gres.conf"), "Name=gpu File=/dev/nvidia[0-1]");
    SafeFiles.makeFolder(folder.resolve("slurm"));
  }

  private Path start(int job, String lines) throws IOException {
    return Files.writeString(
        folder.resolve("slurm/" + job + "-" + node.now().toEpochMilli() + ".job"),
        "node=n1\nuser=alice\nconf=" + folder.resolve("slurm.conf") + "\n" + lines + "\n");
  }

  private void end(Path record) throws IOException {
    Files.writeString(record, "end=" + node.now().toEpochMilli() + "\n", APPEND);
  }

  private Path figures(Path record) {
    return folder.resolve("slurm-usage").resolve(record.getFileName());
  }

  @Test
  void chargesTheCardOfThatMinorAndAnswersTheEpilog() throws IOException {
    Daemon daemon = new Daemon();
    Path record = start(7, "gpus=1\nid=5_2");
    JobUsage job = daemon.after(10).get(0);
    assertThat(List.of(job.id(), job.owner(), job.gpus()))
        .containsExactly("5_2", "alice", List.of("GPU-a"));
    end(record);
    daemon.after(5);
    assertThat(figures(record))
        .hasContent(
            "gpus=1 usage=0.50 memory_mb=1024 energy_j=1000 seen=100% seconds=10.0 held=1.00"
                + " each=0.50 card_mb=16384 v=2");
    Files.delete(record);
    assertThat(daemon.after(10)).hasSize(1);
    assertThat(figures(record)).doesNotExist();
  }

  @Test
  void aRestartKeepsTheJobsCardsAndSaysWhatWasNotSeen() throws IOException {
    Path record = start(7, "gpus=1");
    new Daemon().after(10);
    Files.writeString(folder.resolve("gres.conf"), "Name=gpu File=/dev/nvidia[1,0]");
    node.nanos += 100 * TENTH;
    end(record);
    node.sampledSince = node.nanos;
    assertThat(new Daemon().after(5).get(0).gpus()).containsExactly("GPU-a");
    assertThat(figures(record)).content().containsPattern("energy_j=2000 seen=(49|50)%");
  }

  @Test
  void aJobThatWasNeverSeenHasNoFigures() throws IOException {
    Path record = start(7, "gpus=0,1");
    node.nanos += 100 * TENTH;
    end(record);
    node.sampledSince = node.nanos;
    new Daemon().after(5);
    assertThat(figures(record)).content().matches("gpus=2 seen=0% seconds=10.0( held=2.00)? v=2\n");
  }

  @Test
  void jobsThatEndedUnseenAreRecordedOnceThoughADaemonDiesOnFindingThem() throws IOException {
    int jobs = 250;
    for (int job = 0; job < jobs; job++) {
      Path record = start(job, "gpus=0");
      node.nanos += TENTH;
      end(record);
    }
    node.nanos += 100 * TENTH;
    new Daemon().slurm.round(() -> GPUS);
    new Daemon().after(20);
    assertThat(new JobFiles(folder).read(2 * jobs, warning -> {}).jobs())
        .extracting(JobUsage::id)
        .hasSize(jobs)
        .doesNotHaveDuplicates();
    assertThat(folder.resolve("slurm-usage").toFile().list()).hasSize(jobs);
  }

  @Test
  void aJobWithoutAnEpilogEndsWhenItsGpuIsGivenAwayButShardsGoOn() throws IOException {
    Daemon daemon = new Daemon();
    start(1, "gpus=0\nshares=no");
    start(2, "gpus=1\nshares=yes");
    daemon.after(5);
    start(3, "gpus=0\nshares=no");
    start(4, "gpus=1\nshares=yes");
    assertThat(daemon.after(5))
        .filteredOn(job -> job.end() == null)
        .extracting(JobUsage::id)
        .containsExactlyInAnyOrder("2", "3", "4");
  }

  @Test
  void takesAMigInstanceByItsUuid() throws IOException {
    start(1, "gpus=5\nvisible=MIG-b1");
    assertThat(new Daemon().after(1).get(0).gpus()).containsExactly("MIG-b1");
  }

  @Test
  void guessesNoCardAndTriesAgain() throws IOException {
    Daemon daemon = new Daemon();
    Files.delete(folder.resolve("gres.conf"));
    start(1, "gpus=0");
    assertThat(daemon.after(2)).isEmpty();
    configure();
    assertThat(daemon.after(12)).hasSize(1);
  }

  @Test
  void believesNoFolderThatAJobCouldWrite() throws IOException {
    start(1, "gpus=0");
    Files.setPosixFilePermissions(
        folder.resolve("slurm"), PosixFilePermissions.fromString("rwxrwxrwx"));
    Daemon daemon = new Daemon();
    assertThatThrownBy(() -> daemon.after(2)).hasMessageContaining("could forge its records");
    assertThat(daemon.accountant.state().jobs()).isEmpty();
  }

  @Property(seed = "1", tries = 200)
  void anyValueStaysOnItsLineAndAHalfWrittenEndIsNone(@ForAll String text) {
    String value = text.replace('\n', ' ');
    String lines = "node=n\nuser=" + value + "\ngpus=" + value + "\nend=18";
    JobRecord record = JobRecord.parse("1-2.job", lines).orElseThrow();
    assertThat(record.value("user")).isEqualTo(value);
    assertThat(record.indices()).allMatch(index -> index >= 0);
    assertThat(record.end()).isNull();
  }
}
