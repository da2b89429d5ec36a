package gpukeeper.scheduler.slurm.jobs;

import static gpukeeper.testing.Unchecked.io;
import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpukeeper.gpu.EnergyCount;
import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.Meters;
import gpukeeper.gpu.Parts;
import gpukeeper.gpu.Reading;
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
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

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
    long calendarAhead;

    @Override
    public List<Tick> ticksAfter(String uuid, long after) {
      return LongStream.rangeClosed(Math.max(sampledSince, after) / TENTH + 1, nanos / TENTH)
          .mapToObj(tenth -> new Tick(tenth * TENTH, 0.1, 100, 0.5, 1 << 30))
          .toList();
    }

    @Override
    public Parts parts(String uuid) {
      return Parts.NONE;
    }

    @Override
    public List<EnergyCount> countsAfter(String uuid, long nanos) {
      return List.of();
    }

    @Override
    public double latest(String uuid, Reading reading) {
      return reading == Reading.MEMORY_TOTAL ? 16L << 30 : Double.NaN;
    }

    @Override
    public void readProcessesClosely(Set<String> uuids) {}

    @Override
    public Instant now() {
      return Instant.ofEpochSecond(1_800_000_000 + calendarAhead).plusNanos(nanos);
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
    final SlurmJobs slurm = new SlurmJobs(accountant, folder, folder, node, boot);
    final JobRecorder books =
        new JobRecorder(accountant, new JobFiles(folder), boot, node, Duration.ofDays(400));

    Daemon() {
      faults.update(List.of());
    }

    List<JobUsage> after(int seconds) {
      for (int i = 0; i < seconds; i++) {
        node.nanos += 10 * TENTH;
        list();
        record();
      }
      return accountant.state().jobs();
    }

    void list() {
      io(
          () -> {
            Files.writeString(
                folder.resolve("proc/uptime"),
                "%d.%02d 0\n".formatted(ticks() / 100, ticks() % 100));
            slurm.round(() -> GPUS);
            return true;
          });
    }

    void record() {
      io(() -> books.round(() -> List.of("GPU-a", "GPU-b")));
    }
  }

  @TempDir Path folder;
  private final Node node = new Node();
  private String boot = "boot-1";

  /** The boot's clock, which has another zero than the samples'. */
  private long ticksAtZero = 100_000;

  @BeforeEach
  void configure() throws IOException {
    Files.writeString(folder.resolve("slurm.conf"), "NodeName=n1 Gres=gpu:2");
    Files.writeString(folder.resolve("gres.conf"), "Name=gpu File=/dev/nvidia[0-1]");
    SafeFiles.makeFolder(folder.resolve("slurm"));
    Files.createDirectories(folder.resolve("proc/self"));
  }

  private long ticks() {
    return ticksAtZero + node.nanos / (TENTH / 10);
  }

  private void passUnsampled(int seconds) {
    node.nanos += seconds * 10L * TENTH;
    node.sampledSince = node.nanos;
  }

  private void reboot() {
    passUnsampled(300);
    boot = "boot-2";
    ticksAtZero -= ticks();
    passUnsampled(20);
  }

  private Path stepd(int pid, String step) throws IOException {
    Path process = Files.createDirectories(folder.resolve("proc/" + pid));
    Files.writeString(process.resolve("status"), "Uid:\t0\t0\t0\t0\n");
    Files.writeString(process.resolve("cmdline"), "slurmstepd: [" + step + "]\0");
    return Files.writeString(process.resolve("stat"), pid + " (slurmstepd) S" + " 1".repeat(30));
  }

  private Path fixture(String name) throws IOException {
    return Files.writeString(
        folder.resolve("slurm/7-" + node.now().toEpochMilli() + ".job"),
        Files.readString(Path.of("src/test/resources/slurm", name))
            .replace("/etc/slurm", folder.toString()));
  }

  private List<JobUsage> stored() throws IOException {
    return new JobFiles(folder).read(1000, warning -> {}).jobs();
  }

  private Path start(int job, String lines) throws IOException {
    return Files.writeString(
        folder.resolve("slurm/" + job + "-" + node.now().toEpochMilli() + ".job"),
        "node=n1\nuser=alice\nconf=%s\nboot=%s\nbegan=%d\n%s\n"
            .formatted(folder.resolve("slurm.conf"), boot, ticks(), lines));
  }

  private void end(Path record) throws IOException {
    endBetween(record, ticks(), ticks());
  }

  private void endBetween(Path record, long ended, long gone) throws IOException {
    String lines = "endboot=%s\nended=%d\ngone=%d\nend=%d\n";
    Files.writeString(record, lines.formatted(boot, ended, gone, node.millis()), APPEND);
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
    new Daemon().list();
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

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12})
  void aKillAtAnyTurnAfterTheEndLeavesOneRecordAndItsFigures(int turns) throws IOException {
    Daemon dying = new Daemon();
    Path record = start(7, "gpus=1");
    dying.after(10);
    end(record);
    for (int turn = 0; turn < turns; turn++) {
      node.nanos += 5 * TENTH;
      (turn % 2 == 0 ? (Runnable) dying::list : (Runnable) dying::record).run();
    }
    new Daemon().after(40);
    assertThat(stored()).extracting(JobUsage::seconds).containsExactly(10.0);
    assertThat(figures(record)).content().contains(" seconds=10.0 ");
  }

  @ParameterizedTest
  @ValueSource(ints = {3600, -3600})
  void settingTheCalendarChangesNoBill(int step) throws IOException {
    Path record = start(7, "gpus=1");
    new Daemon().after(10);
    node.calendarAhead = step;
    Daemon daemon = new Daemon();
    daemon.after(15);
    end(record);
    daemon.after(5);
    assertThat(stored()).extracting(JobUsage::seconds).containsExactly(25.0);
  }

  @ParameterizedTest
  @ValueSource(ints = {3600, -3600})
  void aJobThatNoDaemonSawHasItsLengthThoughTheCalendarWasSet(int step) throws IOException {
    Path record = start(7, "gpus=1");
    passUnsampled(17);
    node.calendarAhead = step;
    end(record);
    new Daemon().after(5);
    assertThat(figures(record)).content().contains("seen=0% seconds=17.0 ");
  }

  @Test
  void theLaterJobOnAGpuIsTheLaterByTheBootsClock() throws IOException {
    Daemon daemon = new Daemon();
    start(1, "gpus=0\nshares=no");
    daemon.after(5);
    node.calendarAhead = -3600;
    start(2, "gpus=0\nshares=no");
    assertThat(daemon.after(5))
        .filteredOn(job -> job.end() == null)
        .extracting(JobUsage::id)
        .containsExactly("2");
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 3600, -3600})
  void jobsOfAnEarlierBootEndWithIt(int step) throws IOException {
    Path over = start(1, "gpus=0");
    Path open = start(2, "gpus=1");
    Path closedLater = start(3, "gpus=1");
    passUnsampled(17);
    end(over);
    reboot();
    node.calendarAhead = step;
    end(closedLater);
    new Daemon().after(10);
    assertThat(figures(over)).content().contains("seen=0% seconds=17.0 ");
    assertThat(figures(open)).content().contains("seen=0% seconds=0.0 ");
    assertThat(figures(closedLater)).content().contains("seen=0% seconds=0.0 ");
  }

  @Test
  void aJobThatRunsAcrossTheUpgradeIsAccountedFor() throws IOException {
    Path record = fixture("record-v1.job");
    Daemon daemon = new Daemon();
    daemon.after(10);
    end(record);
    daemon.after(5);
    assertThat(figures(record)).content().contains("energy_j=1000 seen=100% seconds=10.0 ");
  }

  @Test
  void aRecordOfVersion1EndsByTheCalendar() throws IOException {
    Path record = fixture("record-v1.job");
    passUnsampled(10);
    Files.writeString(record, "end=" + node.millis() + "\n", APPEND);
    new Daemon().after(5);
    assertThat(figures(record)).content().contains("seconds=10.0 ");
  }

  @Test
  void aRecordOfVersion2SaysWhoseJobItWasAndWhere() throws IOException {
    fixture("record-v2.job");
    passUnsampled(20);
    JobUsage job = new Daemon().after(5).get(0);
    assertThat(List.of(job.id(), job.account(), job.partition(), job.globalId(), job.seconds()))
        .containsExactly("5_2", "physics", "main", "rig:7", 12.0);
  }

  @ParameterizedTest
  @ValueSource(strings = {"7.batch", "7.extern", "sEKNKTV3WPV500.batch"})
  void aJobWithoutAnEpilogEndsWithItsLastStep(String lasting) throws IOException {
    Daemon daemon = new Daemon();
    Path record = start(7, "gpus=1\nsluid=sEKNKTV3WPV500");
    Path first = stepd(40, lasting);
    Path second = stepd(41, "7.0");
    stepd(42, "70.batch");
    daemon.after(6);
    Files.delete(first);
    daemon.after(3);
    Files.delete(second);
    daemon.after(60);
    assertThat(figures(record)).content().contains("energy_j=1000 seen=100% seconds=10.0 ");
  }

  @ParameterizedTest
  @CsvSource({"'40', true", "'40\t7', false", "'40\t40', false"})
  void aStepOfASlurmInAContainerEndsNoJob(String pids, boolean ends) throws IOException {
    Daemon daemon = new Daemon();
    start(7, "gpus=1");
    Path step = stepd(40, "7.batch");
    Files.writeString(step.resolveSibling("status"), "Uid:\t0\t0\t0\t0\nNSpid:\t" + pids + "\n");
    daemon.after(5);
    Files.delete(step);
    assertThat(daemon.after(60).get(0).end() != null).isEqualTo(ends);
  }

  @Test
  void anAllocationGoesOnBetweenItsSteps() throws IOException {
    Daemon daemon = new Daemon();
    start(7, "gpus=1");
    Path step = stepd(40, "7.0");
    daemon.after(5);
    Files.delete(step);
    assertThat(daemon.after(60).get(0).end()).isNull();
  }

  @Test
  void anEndThatIsLearntLateIsStillTheEnd() throws IOException {
    Daemon daemon = new Daemon();
    Path record = start(7, "gpus=1");
    daemon.after(60);
    endBetween(record, ticks() - 5000, ticks() - 5000);
    daemon.after(10);
    assertThat(figures(record))
        .content()
        .contains("usage=0.50 memory_mb=1024 energy_j=1000 seen=100% seconds=10.0 held=1.00 ");
  }

  @Test
  void anEndThatNobodySawIsBilledToTheLastSignOfLife() throws IOException {
    Path record = start(7, "gpus=1");
    new Daemon().after(10);
    passUnsampled(90);
    endBetween(record, ticks() - 8000, ticks());
    JobUsage job = new Daemon().after(5).get(0);
    assertThat(job.seconds()).isEqualTo(20);
    assertThat(job.coverage()).isLessThanOrEqualTo(0.5);
  }

  @Test
  void aDaemonThatDiesBetweenStoringJobsAndAnsweringThemDoublesNone() throws IOException {
    int jobs = 250;
    for (int job = 0; job < jobs; job++) {
      Path record = start(job, "gpus=0");
      node.nanos += TENTH;
      end(record);
    }
    passUnsampled(60);
    Daemon dying = new Daemon();
    while (stored().isEmpty()) {
      dying.after(1);
    }
    assertThat(folder.resolve("slurm-usage")).doesNotExist();
    new Daemon().after(30);
    assertThat(stored()).extracting(JobUsage::id).hasSize(jobs).doesNotHaveDuplicates();
  }

  @Test
  void aJobIsNotAnsweredWhileItsRecordIsOnItsWayToTheDisk() throws IOException {
    Path record = start(7, "gpus=1");
    passUnsampled(10);
    end(record);
    passUnsampled(10);
    Daemon dying = new Daemon();
    do {
      node.nanos += 10 * TENTH;
      dying.list();
    } while (dying.accountant.advance(() -> List.of("GPU-a", "GPU-b")).isEmpty());
    dying.list();
    new Daemon().after(40);
    assertThat(stored()).extracting(JobUsage::seconds).containsExactly(10.0);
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
    String lines = "node=n\nuser=" + value + "\ngpus=" + value + "\nbegan=" + value + "\nend=18";
    JobRecord record = JobRecord.parse("1-2.job", lines).orElseThrow();
    assertThat(record.value("user")).isEqualTo(value);
    assertThat(record.indices()).allMatch(index -> index >= 0);
    assertThat(record.ticks("began").orElse(0)).isNotNegative();
    assertThat(record.end()).isNull();
  }
}
