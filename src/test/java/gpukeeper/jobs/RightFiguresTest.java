package gpukeeper.jobs;

import static gpukeeper.jobs.SimulatedNode.MIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import gpukeeper.gpu.GpuProcess;
import gpukeeper.gpu.MigInstance;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Readings;
import gpukeeper.jobs.AccountTotals.Payer;
import gpukeeper.jobs.AccountTotals.Use;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.assertj.core.data.Percentage;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A job's bill when the card, the daemon or the clock misbehaves, and on odd cards. */
class RightFiguresTest {
  private static final Percentage EXACTLY = withinPercentage(0.1);

  enum Gap {
    CARD_STALLS,
    DAEMON_STALLS,
    DAEMON_RESTARTS
  }

  @TempDir Path folder;
  private SimulatedNode node;
  private SimulatedNode.Gpu card;

  @BeforeEach
  void start() {
    node = new SimulatedNode(folder);
    card = node.gpu("A");
    node.pass(5);
  }

  private void run(String id, double watts) {
    node.start(id, "A");
    card.draws(watts, 1, 1000);
  }

  private void stop(String id) {
    node.end(id);
    card.idles();
  }

  private JobUsage finish(String id) {
    stop(id);
    return recordOf(id);
  }

  private JobUsage recordOf(String id) {
    node.pass(50);
    return node.accountant.finalUsage(id).orElseThrow();
  }

  private void open(Gap gap) {
    card.silent = gap == Gap.CARD_STALLS;
    if (!card.silent) {
      node.killDaemon();
    }
  }

  private void close(Gap gap) {
    card.silent = false;
    if (gap == Gap.DAEMON_RESTARTS) {
      node.startDaemon();
    }
    node.wakeDaemon();
  }

  @Test
  void aJobThatHeldAnIdleCardLongBeforeItWasKnownPaysTheIdleDraw() {
    long granted = node.nanos();
    double idleWatts = card.watts;
    node.pass(300);
    node.start("1", granted, List.of(new Job.Holding("A")));
    card.draws(400, 1, 1000);
    node.pass(100);
    JobUsage job = finish("1");

    assertThat(job.seconds()).isEqualTo(400);
    assertThat(job.complete()).isTrue();
    assertThat(job.usage()).isCloseTo(0.25, withinPercentage(1));
    assertThat(job.energyJoules()).isCloseTo(300 * idleWatts + 100 * 400, EXACTLY);
  }

  @Test
  void oldTimeInWhichTheCardWorkedIsNotTakenForIdle() {
    long granted = node.nanos();
    card.draws(400, 1, 1000);
    node.pass(100);
    card.idles();
    node.pass(100);
    node.start("1", granted, List.of(new Job.Holding("A")));
    assertThat(finish("1").coverage()).isBetween(0.49, 0.51);
  }

  @ParameterizedTest
  @EnumSource
  void theCounterCoversAGapOnce(Gap gap) {
    run("1", 300);
    node.pass(4);
    open(gap);
    node.pass(8);
    close(gap);
    node.pass(4);
    JobUsage job = finish("1");

    assertThat(job.energyJoules()).isCloseTo(16 * 300, EXACTLY);
    assertThat(job.powerMeanWatts()).isCloseTo(300, EXACTLY);
    assertThat(job.powerPeakWatts()).isCloseTo(300, EXACTLY);
    assertThat(job.coverage()).isBetween(0.35, 0.5);
  }

  @ParameterizedTest
  @EnumSource
  void whatAJobDrewInAGapIsCountedAndNotEstimated(Gap gap) {
    run("1", 100);
    node.pass(4);
    open(gap);
    card.watts = 600;
    node.pass(20);
    card.watts = 100;
    close(gap);
    node.pass(4);
    JobUsage job = finish("1");

    assertThat(job.energyJoules()).isCloseTo(8 * 100 + 20 * 600, EXACTLY);
    assertThat(job.powerPeakWatts()).isGreaterThanOrEqualTo(job.powerMeanWatts());
  }

  @ParameterizedTest
  @EnumSource
  void jobsThatFollowEachOtherInAGapDivideIt(Gap gap) {
    run("1", 600);
    node.pass(10);
    open(gap);
    node.pass(4);
    stop("1");
    node.pass(5);
    run("2", 400);
    node.pass(6);
    stop("2");
    run("3", 100);
    node.pass(5);
    close(gap);
    node.pass(5);

    assertThat(finish("3").energyJoules()).isCloseTo(10 * 100, EXACTLY);
    assertThat(recordOf("1").energyJoules()).isCloseTo(14 * 600, EXACTLY);
    assertThat(recordOf("2").energyJoules()).isCloseTo(6 * 400, EXACTLY);
    assertThat(recordOf("2").usage()).isNull();
  }

  @ParameterizedTest
  @EnumSource
  void aJobThatBeginsInAGapPaysWhatTheIdleCardDidNotDraw(Gap gap) {
    node.listsEveryJob = gap != Gap.CARD_STALLS;
    open(gap);
    node.pass(10);
    run("1", 600);
    node.pass(10);
    card.watts = 100;
    close(gap);
    node.pass(10);

    assertThat(finish("1").energyJoules()).isCloseTo(10 * 600 + 10 * 100, EXACTLY);
  }

  @Test
  void aSharerThatIsFoundLateDoesNotPayWhatTheOtherHasPaid() {
    long start = node.nanos();
    run("1", 300);
    node.pass(20);
    node.start("2", start, List.of(new Job.Holding("A")));
    node.pass(10);
    stop("2");

    assertThat(finish("1").energyJoules() + recordOf("2").energyJoules())
        .isCloseTo(30 * 300, EXACTLY);
  }

  @Test
  void sharersThatNoDaemonSawHoldOneGpuBetweenThem() {
    node.killDaemon();
    run("1", 300);
    node.pass(10);
    run("2", 300);
    node.pass(10);
    stop("1");
    stop("2");
    node.startDaemon();

    assertThat(recordOf("1").gpusHeld()).isEqualTo(0.75);
    assertThat(recordOf("2").gpusHeld()).isEqualTo(0.5);
    assertThat(recordOf("2").shared()).isTrue();
    assertThat(node.accountant.totals().get(new Payer("test", "physics")).held())
        .isCloseTo(20, EXACTLY);
  }

  @Test
  void aJobDoesNotPayForOneThatCameAndWentUnseen() {
    node.killDaemon();
    card.watts = 700;
    node.pass(60);
    run("1", 200);
    node.pass(20);
    node.startDaemon();
    node.pass(10);

    assertThat(finish("1").energyJoules()).isCloseTo(30 * 200, EXACTLY);
  }

  @ParameterizedTest
  @ValueSource(strings = {"absent", "reset", "glitch"})
  void whatNoCounterSawIsEstimatedAtTheMean(String counter) {
    card.hasCounter = !counter.equals("absent");
    run("1", 300);
    node.pass(40);
    card.silent = true;
    node.pass(8);
    card.counterZero = counter.equals("reset") ? card.trueJoules : -1e9;
    card.silent = false;
    node.pass(4);

    assertThat(finish("1").energyJoules()).isCloseTo(52 * 300, EXACTLY);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aLostCardHasNoLoadAndNoEnergy(boolean comesBack) {
    node.start("1", "A", "B");
    card.draws(300, 1, 1000);
    node.gpu("B").draws(200, 0.5, 1000);
    node.pass(12);
    card.silent = true;
    node.pass(0.2);
    node.fails("A");
    node.pass(50.8);
    card.silent = !comesBack;
    JobUsage job = finish("1");

    assertThat(job.energyJoules()).isCloseTo(12 * 300 + 63 * 200, EXACTLY);
    assertThat(job.usage()).isCloseTo(12.0 / 63 + 0.5, within(0.001));
    assertThat(job.eachGpu().get(0).energyJoules()).isCloseTo(12 * 300, EXACTLY);
    assertThat(job.coverage()).isEqualTo(1);
  }

  @Test
  void aLostCardStaysUnbilledThroughTheRebootThatFollows() {
    run("1", 300);
    node.pass(12);
    card.silent = true;
    node.fails("A");
    node.pass(51);
    node.reboot();
    node.clearFaults();
    card.silent = false;
    node.pass(100);
    node.startDaemon();

    assertThat(recordOf("1").energyJoules()).isCloseTo(12 * 300, EXACTLY);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aFailedCardThatWorksOnIsBilled(boolean hasCounter) {
    card.hasCounter = hasCounter;
    run("1", 300);
    node.pass(5);
    node.raises(new JobFault("A", "remap-failed", node.now(), JobFault.Health.FAILED), false);
    node.killDaemon();
    node.pass(10);
    node.startDaemon();
    node.pass(5);

    assertThat(finish("1").energyJoules()).isCloseTo(20 * 300, EXACTLY);
  }

  @Test
  void aJobThatIsNotListedYetShowsNoneOfTheRestartsEnergy() {
    run("1", 300);
    node.pass(20);
    node.killDaemon();
    node.schedulerAnswers = false;
    node.pass(30);
    node.startDaemon();
    node.pass(2);

    assertThat(node.usage("1").powerMeanWatts()).isCloseTo(300, EXACTLY);
  }

  @ParameterizedTest
  @ValueSource(longs = {3600, -3600})
  void aClockThatIsSetBeforeARestartChangesNoDuration(long step) {
    run("1", 300);
    node.pass(10);
    node.stepClock(Duration.ofSeconds(step));
    node.pass(3);
    node.startDaemon();
    node.pass(12);
    JobUsage job = finish("1");

    assertThat(job.seconds()).isEqualTo(25);
    assertThat(Duration.between(job.start(), job.end())).hasSeconds(25);
    assertThat(job.energyJoules()).isCloseTo(25 * 300, EXACTLY);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anEndThatNobodySawLowersTheCoverageByAllThatMayBeMissing(boolean stillListed) {
    long start = node.nanos();
    run("1", 300);
    node.pass(20);
    node.killDaemon();
    node.pass(80);
    if (stillListed) {
      node.endsUnseen("1", start);
    } else {
      node.vanish("1");
    }
    node.startDaemon();
    JobUsage job = recordOf("1");

    assertThat(job.seconds()).isBetween(18.0, 20.0);
    assertThat(job.coverage()).isBetween(0.18, 0.2);
    assertThat(job.energyJoules()).isCloseTo(job.seconds() * 300, EXACTLY);
  }

  @Test
  void sharesOfMigFollowTheGpuInstances() {
    card.draws(400, Double.NaN, 0);
    card.instances =
        List.of(
            instance("MIG-half", "MIG 3g.40gb", 1),
            instance("MIG-two", "MIG 2c.4g.40gb", 2),
            instance("MIG-one", "MIG 1c.4g.40gb", 2),
            instance("MIG-free", "MIG 1c.4g.40gb", 2));
    card.processes = List.of(new GpuProcess(2, 20 * MIB), new GpuProcess(3, 10 * MIB));
    node.owners.putAll(Map.of(2L, "MIG-two", 3L, "MIG-one"));
    List<String> jobs = List.of("MIG-half", "MIG-two", "MIG-one");
    jobs.forEach(id -> node.start(id, node.nanos(), List.of(new Job.Holding("A", id))));
    node.pass(5);
    card.silent = true;
    node.pass(8);
    card.silent = false;
    node.pass(5);

    assertThat(jobs).map(id -> node.usage(id).powerMeanWatts()).containsExactly(200.0, 100.0, 50.0);
    assertThat(jobs).map(id -> node.usage(id).usage()).containsExactly(0.8, 0.4, 0.2);
    assertThat(jobs).map(id -> node.usage(id).gpusHeld()).containsExactly(1.0, 0.5, 0.25);
    assertThat(jobs)
        .map(id -> node.usage(id).memoryPeakBytes() / MIB)
        .containsExactly(30L, 20L, 10L);
  }

  private static MigInstance instance(String uuid, String name, int gpuInstance) {
    Map<Reading, Double> figures =
        Map.of(
            Reading.MEMORY_TOTAL,
            40_000.0 * MIB,
            Reading.MEMORY_USED,
            30.0 * MIB,
            Reading.GRAPHICS_ACTIVE,
            0.8);
    return new MigInstance(uuid, name, gpuInstance, 0, Readings.of(figures));
  }

  @Test
  void whereTheKernelKeepsAnEarlierJobsPagesMemoryIsThatOfItsOwnProcesses() {
    card.coherent = true;
    node.start("1", "A");
    card.draws(300, 1, 90_000);
    card.processes = List.of(new GpuProcess(7, 500 * MIB));
    node.owners.put(7L, "1");
    node.pass(10);

    assertThat(node.readClosely).containsExactly("A");
    assertThat(finish("1").memoryPeakBytes()).isEqualTo(500 * MIB);
  }

  @Test
  void sharersWhoseProcessesCannotBeToldApartPayAlike() {
    card.processes = List.of(new GpuProcess(7, MIB, 0.6), new GpuProcess(8, MIB, 0.4));
    run("1", 300);
    run("2", 300);
    node.pass(10);

    assertThat(node.usage("1").powerMeanWatts()).isEqualTo(150);
    assertThat(node.usage("1").gpusHeld()).isEqualTo(0.5);
  }

  @Test
  void aRunningJobShowsItsLastFiveMinutesAndHowLongItHasIdled() {
    run("1", 300);
    node.pass(600);
    card.idles();
    node.pass(150);
    JobUsage job = node.usage("1");

    assertThat(job.usage()).isEqualTo(0.8);
    assertThat(job.recentUsage()).isCloseTo(0.5, within(0.03));
    assertThat(job.idleSeconds()).isCloseTo(150, within(0.2));
  }

  @Test
  void anAccountsTotalsNeverFallAndEndAsTheSumOfItsRecords() {
    Payer payer = new Payer("test", "physics");
    run("1", 300);
    node.pass(2);
    Use before = node.accountant.totals().get(payer);
    for (int second = 0; second < 40; second++) {
      card.silent = (second >= 10 && second < 18) || second >= 25;
      if (second == 35) {
        node.fails("A");
      }
      node.pass(1);
      Use now = node.accountant.totals().get(payer);
      assertThat(
              List.of(
                  now.held() - before.held(),
                  now.busy() - before.busy(),
                  now.joules() - before.joules()))
          .allMatch(rise -> rise >= 0);
      before = now;
    }
    JobUsage job = finish("1");

    Use all = node.accountant.totals().get(payer);
    assertThat(all.held()).isCloseTo(42, EXACTLY);
    assertThat(all.busy()).isCloseTo(27, EXACTLY);
    assertThat(all.joules()).isCloseTo(job.energyJoules(), EXACTLY);
    assertThat(job.energyJoules()).isCloseTo(27 * 300, EXACTLY);
  }
}
