package gpukeeper.jobs;

import static gpukeeper.jobs.SimulatedNode.MIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import gpukeeper.gpu.GpuProcess;
import gpukeeper.gpu.MigInstance;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Readings;
import gpukeeper.testing.Folders;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AccountantTest {
  @TempDir Path folder;
  private SimulatedNode node;

  @BeforeEach
  void start() {
    node = new SimulatedNode(folder);
  }

  @Test
  void deletedRecordsAreWrittenAgainFromMemory() {
    for (String id : List.of("1.0", "2.0")) {
      node.start(id, "A");
      node.pass(3);
      node.end(id);
      node.pass(10);
    }
    node.start("3.0", "B");
    node.pass(5);
    Folders.delete(folder);
    node.pass(3);
    assertThat(new JobFiles(folder).read(10, warning -> {}).jobs())
        .extracting(JobUsage::id)
        .containsExactly("3.0", "2.0", "1.0");
  }

  @ParameterizedTest
  @ValueSource(doubles = {0.45, 3, 20, 120})
  void aJobOfAnyLengthGetsItsExactFigures(double seconds) {
    node.pass(0.03);
    node.start("1.0", "A", "B");
    node.gpu("A").draws(300, 0.75, 29261);
    node.gpu("B").draws(200, 0.75, 1000);
    node.pass(seconds);
    node.end("1.0");
    node.gpu("A").idles();
    node.gpu("B").idles();
    node.pass(10);

    JobUsage job = node.usage("1.0");
    assertThat(job.usage()).isEqualTo(1.5);
    assertThat(job.energyJoules()).isCloseTo(500 * seconds, within(0.01));
    assertThat(job.powerMeanWatts()).isEqualTo(500);
    assertThat(job.powerPeakWatts()).isEqualTo(500);
    assertThat(job.memoryPeakBytes()).isEqualTo(29261 * MIB);
    assertThat(job.seconds()).isEqualTo(seconds);
    assertThat(job.complete()).isTrue();
    assertThat(job.shared()).isFalse();
  }

  @ParameterizedTest
  @ValueSource(doubles = {0, 1})
  void aLoadThatWasReadBeforeAJobIsNotThatJobs(double before) {
    node.gpu("A").load = before;
    node.start("1.0", "A");
    node.pass(0.25);
    node.gpu("A").load = 0.75;
    node.pass(3.75);
    node.end("1.0");
    node.gpu("A").idles();
    node.pass(10);
    assertThat(node.usage("1.0").usage()).isEqualTo(0.75);
  }

  @Test
  void aRunningJobIsCurrentToTheMomentHoweverOftenItIsAsked() {
    node.start("1.0", "A");
    node.gpu("A").draws(300, 1, 10);
    node.pass(1);
    for (int step = 1; step <= 200; step++) {
      node.pass(0.03);
      assertThat(node.usage("1.0").energyJoules()).isCloseTo(300 * (1 + step * 0.03), within(0.01));
    }
  }

  @Test
  void thePeakPowerIsThatOfTheGpusTogether() {
    node.start("1.0", "A", "B");
    for (int turn = 0; turn < 20; turn++) {
      node.gpu("A").watts = turn % 2 == 0 ? 300 : 100;
      node.gpu("B").watts = turn % 2 == 0 ? 100 : 300;
      node.pass(0.5);
    }
    assertThat(node.usage("1.0").powerPeakWatts()).isEqualTo(400);
  }

  @Test
  void oneJobsPeakDoesNotLeakIntoTheNext() {
    node.start("1.0", "A");
    node.gpu("A").draws(700, 1, 70000);
    node.pass(5);
    node.end("1.0");
    node.start("2.0", "A");
    node.pass(0.4);
    node.gpu("A").draws(100, 0.1, 500);
    node.pass(5);
    node.end("2.0");
    node.gpu("A").draws(700, 1, 70000);
    node.pass(10);

    assertThat(node.usage("2.0").memoryPeakBytes()).isEqualTo(500 * MIB);
    assertThat(node.usage("2.0").powerPeakWatts()).isEqualTo(100);
    assertThat(node.usage("1.0").memoryPeakBytes()).isEqualTo(70000 * MIB);
  }

  @Test
  void aRestartKeepsTheTotalsAndSaysWhatItMissed() {
    node.start("1.0", "A");
    node.gpu("A").draws(400, 0.5, 9000);
    node.pass(10);
    node.gpu("A").memoryMib = 100;
    node.pass(30);
    node.killDaemon();
    node.pass(20);
    node.startDaemon();
    node.pass(40);
    node.end("1.0");
    node.pass(10);

    JobUsage job = node.usage("1.0");
    assertThat(job.usage()).isEqualTo(0.5);
    assertThat(job.energyJoules()).isCloseTo(40_000, withinPercentage(0.01));
    assertThat(job.memoryPeakBytes()).isEqualTo(9000 * MIB);
    assertThat(job.complete()).isFalse();
    assertThat(job.coverage()).isBetween(0.77, 0.8);
  }

  @Test
  void theTotalsOutlastADaemonThatDiesBeforeItKnowsTheJobsGpus() {
    long start = node.nanos();
    node.start("1.0", "A");
    node.gpu("A").draws(400, 0.5, 9000);
    node.pass(10);
    node.gpu("A").memoryMib = 100;
    node.startDaemon();
    node.start("1.0", start, List.of());
    node.pass(3);
    node.startDaemon();
    node.start("1.0", start, List.of(new Job.Holding("A")));
    node.pass(3);

    assertThat(node.usage("1.0").memoryPeakBytes()).isEqualTo(9000 * MIB);
  }

  @Test
  void aJobThatEndsWhileNoDaemonRunsIsRecordedOnceAsSeenInPart() {
    node.start("1.0", "A");
    node.gpu("A").draws(400, 0.5, 9000);
    node.pass(10);
    node.killDaemon();
    node.vanish("1.0");
    for (int restart = 0; restart < 2; restart++) {
      node.pass(5);
      node.startDaemon();
      node.pass(10);
    }

    assertThat(new JobFiles(folder).read(10, null).jobs())
        .singleElement()
        .satisfies(
            job -> {
              assertThat(job.end()).isNotNull();
              assertThat(job.complete()).isFalse();
              assertThat(job.usage()).isEqualTo(0.5);
            });
  }

  @Test
  void aRebootEndsEveryJob() {
    node.start("1.0", "A");
    node.pass(10);
    node.reboot();
    node.pass(60);
    node.startDaemon();

    assertThat(node.accountant.state().running()).isEmpty();
    assertThat(node.usage("1.0").complete()).isFalse();
  }

  @Test
  void aGpuThatWasNeverSeenLeavesNoFigureRatherThanALowOne() {
    node.gpu("B").silent = true;
    node.pass(1);
    node.start("1.0", "A", "B");
    node.gpu("A").draws(300, 1, 10);
    node.pass(10);

    JobUsage job = node.usage("1.0");
    assertThat(job.usage()).isNull();
    assertThat(job.energyJoules()).isNull();
    assertThat(job.coverage()).isCloseTo(0.5, within(0.01));
  }

  @Test
  void aJobThatIsFoundLateIsChargedFromItsStart() {
    long start = node.nanos();
    node.gpu("A").draws(300, 1, 10);
    node.pass(25);
    node.start("1.0", start, List.of(new Job.Holding("A")));
    node.pass(5);

    assertThat(node.usage("1.0").energyJoules()).isCloseTo(9000, within(0.01));
    assertThat(node.usage("1.0").complete()).isTrue();
  }

  @Test
  void jobsThatShareAGpuAreChargedByProcess() {
    node.owners.putAll(Map.of(11L, "1.0", 22L, "2.0"));
    node.gpu("A").draws(400, 0.8, 5000);
    node.gpu("A").processes =
        List.of(new GpuProcess(11, 4000.0 * MIB, 0.6), new GpuProcess(22, 1000.0 * MIB, 0.2));
    node.start("1.0", "A");
    node.start("2.0", "A", "A");
    node.pass(20);

    assertThat(node.readClosely).containsExactly("A");
    assertThat(node.usage("1.0").usage()).isEqualTo(0.6);
    assertThat(node.usage("2.0").usage()).isEqualTo(0.2);
    assertThat(node.usage("1.0").energyJoules()).isCloseTo(6000, within(0.01));
    assertThat(node.usage("2.0").memoryPeakBytes()).isEqualTo(1000 * MIB);
    assertThat(node.usage("2.0").shared()).isTrue();
  }

  @Test
  void withoutProcessFiguresTheySplitEvenlyAndMemoryIsNotGuessed() {
    node.gpu("A").draws(400, 0.8, 5000);
    node.start("1.0", "A");
    node.start("2.0", "A");
    node.pass(10);

    assertThat(node.usage("1.0").usage()).isEqualTo(0.4);
    assertThat(node.usage("1.0").memoryPeakBytes()).isNull();
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3, 4, 5, 6, 7, 8})
  void sharersNeverPayMoreThanTheGpuUsed(long seed) {
    Random random = new Random(seed);
    SimulatedNode.Gpu gpu = node.gpu("A");
    gpu.draws(300, 1, 0);
    double before = gpu.trueJoules;
    for (int job = 0; job < 12; job++) {
      node.owners.put((long) job, job + ".0");
      node.start(job + ".0", "A");
      gpu.processes =
          node.owners.keySet().stream()
              .map(pid -> new GpuProcess(pid, 1, random.nextDouble()))
              .toList();
      node.pass(random.nextInt(300) / 100.0);
      if (job >= 2) {
        node.end(job - 2 + ".0");
        node.owners.remove(job - 2L);
      }
      node.pass(random.nextInt(300) / 100.0);
    }

    double charged =
        node.accountant.state().jobs().stream().mapToDouble(JobUsage::energyJoules).sum();
    assertThat(charged).isBetween(0.7 * (gpu.trueJoules - before), gpu.trueJoules - before + 0.1);
  }

  @Test
  void aMigInstancePaysForItsShareOfTheCard() {
    node.gpu("A").draws(400, Double.NaN, 0);
    node.gpu("A").instances = List.of(instance("MIG-1", 10), instance("MIG-2", 30));
    node.start("1.0", node.nanos(), List.of(new Job.Holding("A", "MIG-1")));
    node.pass(10);

    JobUsage job = node.usage("1.0");
    assertThat(job.gpus()).containsExactly("MIG-1");
    assertThat(job.powerMeanWatts()).isEqualTo(100);
    assertThat(job.usage()).isEqualTo(0.9);
    assertThat(job.memoryPeakBytes()).isEqualTo(5);
  }

  @Test
  void aJobIsIdleOnAnUnknownInstanceAndKeepsItsTotalsWhenThatIsLearnt() {
    node.gpu("A").draws(400, Double.NaN, 0);
    node.gpu("A").instances = List.of(instance("MIG-1", 10), instance("MIG-2", 30));
    node.gpu("A").processes = List.of();
    long start = node.nanos();
    node.start("1.0", start, List.of(new Job.Holding("A", "gpu-0-mig-1g10gb-19-0")));
    node.pass(300);
    assertThat(node.usage("1.0").idleSeconds()).isCloseTo(300, within(2.0));
    assertThat(node.usage("1.0").energyJoules()).isNull();

    node.start("1.0", start, List.of(new Job.Holding("A", "MIG-1")));
    node.pass(300);
    JobUsage job = node.usage("1.0");
    assertThat(job.gpus()).containsExactly("MIG-1");
    assertThat(job.usage()).isCloseTo(0.45, within(0.01));
    assertThat(job.complete()).isTrue();
  }

  @Test
  void aProcessOfUnknownOwnerMayBeThatOfAJobOnAnUnknownInstance() {
    node.gpu("A").instances = List.of(instance("MIG-1", 10), instance("MIG-2", 30));
    node.gpu("A").processes = List.of(new GpuProcess(7, 1));
    node.start("1.0", node.nanos(), List.of(new Job.Holding("A", "gpu-0-mig-1g10gb-19-0")));
    node.pass(10);
    assertThat(node.usage("1.0").usage()).isNull();
  }

  private static MigInstance instance(String uuid, double memory) {
    return new MigInstance(
        uuid,
        "",
        (int) memory,
        0,
        Readings.of(
            Map.of(
                Reading.MEMORY_TOTAL,
                memory,
                Reading.MEMORY_USED,
                5.0,
                Reading.GRAPHICS_ACTIVE,
                0.9)));
  }

  @Test
  void aGpuThatIsHeldAndLeftIdleIsFlaggedUntilItWorks() {
    node.start("1.0", "A", "B");
    node.gpu("A").load = 1;
    node.pass(59);
    assertThat(node.usage("1.0").idleGpus()).isEmpty();
    node.pass(2);
    assertThat(node.usage("1.0").idleGpus()).containsExactly("B");
    node.gpu("B").load = 0.5;
    node.pass(1);
    assertThat(node.usage("1.0").idleGpus()).isEmpty();
  }

  @Test
  void aProcessIsAStrayUnlessItsJobHoldsThatGpu() {
    node.owners.put(11L, "1.0");
    node.start("1.0", "A");
    node.gpu("A").processes = List.of(new GpuProcess(11, 1), new GpuProcess(99, 7));
    node.gpu("B").processes = List.of(new GpuProcess(11, 2));
    node.pass(5);
    assertThat(node.accountant.state().strayProcesses()).isEmpty();
    node.pass(5);

    assertThat(node.accountant.state().strayProcesses())
        .containsExactly(
            new JobsState.Stray("A", 99, "miner", 7L), new JobsState.Stray("B", 11, "miner", 2L));
  }

  @Test
  void aJobWithoutGpusLeavesNoRecord() {
    node.start("1.0");
    node.pass(5);
    node.end("1.0");
    node.pass(10);

    assertThat(node.accountant.state().jobs()).isEmpty();
  }
}
