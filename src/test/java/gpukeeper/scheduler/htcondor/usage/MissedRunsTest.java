package gpukeeper.scheduler.htcondor.usage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.when;

import gpukeeper.jobs.Accountant;
import gpukeeper.jobs.Job;
import gpukeeper.jobs.Job.Holding;
import gpukeeper.jobs.JobUsage;
import gpukeeper.jobs.JobUsages;
import gpukeeper.jobs.JobsState;
import gpukeeper.scheduler.htcondor.usage.SlotsFile.Claim;
import gpukeeper.util.Clock;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The node booted at Unix time 0, and the daemon starts at 2000. */
class MissedRunsTest {
  private static final long SECOND = 1_000_000_000;
  private static final String KEY = "htcondor/7.0/50-99800/87-100025";
  private static final Job.Names NAMES =
      new Job.Names("7.0", "alice", "slot1_1", "physics", "", "ap#7.0#1");
  private static final Clock CLOCK =
      new Clock() {
        @Override
        public Instant now() {
          return Instant.ofEpochSecond(2000);
        }

        @Override
        public long nanos() {
          return 2000 * SECOND;
        }
      };

  private final Accountant accountant = mock(Accountant.class);
  private final MissedRuns missed = new MissedRuns(accountant, CLOCK);

  /** Job 7.0, which began at 1000.25. */
  private static JobUsage record(Object... more) {
    Stream<Object> fields =
        Stream.of(
            "scheduler",
            "htcondor",
            "key",
            KEY,
            "id",
            "7.0",
            "owner",
            "alice",
            "slot",
            "slot1_1",
            "account",
            "physics",
            "global_id",
            "ap#7.0#1",
            "gpus",
            List.of("GPU-a"),
            "start",
            Instant.ofEpochMilli(1_000_250),
            "end",
            null);
    return JobUsages.with(Stream.concat(fields, Stream.of(more)).toArray());
  }

  private void stored(JobUsage... records) {
    when(accountant.state()).thenReturn(new JobsState(List.of(records), List.of()));
    missed.since();
  }

  /** Each run's id, start, end and latest end. */
  private List<String> complete(List<Job> seen, String... ads) {
    return missed
        .complete(
            seen,
            Stream.of(ads).map(ad -> StartdHistoryTest.entry(ad).orElseThrow()).toList(),
            ids -> ids.stream().map(Holding::new).toList(),
            ticks -> ticks * SECOND / 100)
        .stream()
        .filter(run -> !run.isRunning())
        .map(
            run ->
                "%s %s %s %s"
                    .formatted(
                        run.names().id(), run.start() / 1e9, run.end() / 1e9, run.goneBy() / 1e9))
        .toList();
  }

  @Test
  void theHistoryGivesTheTrueEnd() {
    stored(record());
    assertThat(complete(List.of(), StartdHistoryTest.ad(7, 87, 1000, 300.5)))
        .containsExactly("7.0 1000.25 1300.75 1300.75");
  }

  @Test
  void outsideAContainerTheTimeTellsTheRun() {
    stored(record());
    assertThat(complete(List.of(), StartdHistoryTest.ad(7, 5, 1000, 300.5)))
        .containsExactly("7.0 1000.25 1300.75 1300.75");
  }

  @Test
  void withoutAnEntryTheEndIsOnlyBounded() {
    stored(record());
    assertThat(complete(List.of())).containsExactly("7.0 1000.25 1000.25 2000.0");
    assertThat(complete(List.of())).isEmpty();
  }

  @Test
  void aDurationAcrossAStepOfTheClockIsNotBelieved() {
    stored(record());
    assertThat(complete(List.of(), StartdHistoryTest.ad(7, 87, 1000, 3900.5)))
        .containsExactly("7.0 1000.25 1000.25 2000.0");
  }

  @Test
  void aRunEndedBeforeTheNextBegan() {
    stored(record());
    Job next = Job.running("htcondor", KEY + "0", NAMES, List.of(), 1500 * SECOND);
    assertThat(complete(List.of(next))).containsExactly("7.0 1000.25 1000.25 1500.0");
  }

  @Test
  void aJobThatWasNeverSeenGetsOneRecordAfterItsGpusLastJob() {
    stored(record("end", Instant.ofEpochMilli(1_300_750)));
    assertThat(
            complete(
                List.of(),
                StartdHistoryTest.ad(6, 80, 500, 9),
                StartdHistoryTest.ad(7, 87, 1000, 300.5),
                StartdHistoryTest.ad(8, 90, 1300, 0.125),
                StartdHistoryTest.ad(8, 90, 1300, 0.125),
                StartdHistoryTest.ad(7, 95, 1400, 10)))
        .containsExactly("8.0 1300.875 1301.0 1301.0", "7.0 1400.5 1410.5 1410.5");
  }

  @Test
  void aFirstDaemonLeavesThePastAlone() {
    stored();
    assertThat(complete(List.of(), StartdHistoryTest.ad(7, 87, 1000, 300.5))).isEmpty();
  }

  @Test
  void theSlotKnowsTheGpusOfAJobThatAskedForNone() {
    stored();
    missed.remember(new Claim(50, 199_950, NAMES, List.of("GPU-b")));
    assertThat(complete(List.of(), StartdHistoryTest.ad(7, 87, 2000, 0) + "RequestGPUs = 0"))
        .hasSize(1);
  }

  @Test
  void anAttemptDoesNotGetTheGpusOfTheNext() {
    stored(record("end", Instant.ofEpochSecond(1300)));
    missed.remember(new Claim(50, 149_950, NAMES, List.of("GPU-b")));
    List<HistoryEntry> attempts =
        Stream.of(StartdHistoryTest.ad(7, 90, 1400, 10), StartdHistoryTest.ad(7, 95, 1500, 10))
            .map(ad -> StartdHistoryTest.entry(ad).orElseThrow())
            .toList();
    assertThat(
            missed.complete(
                List.of(),
                attempts,
                ids -> ids.stream().map(Holding::new).toList(),
                ticks -> ticks * SECOND / 100))
        .flatExtracting(Job::gpus)
        .containsExactly(new Holding("GPU-a"), new Holding("GPU-b"));
  }
}
