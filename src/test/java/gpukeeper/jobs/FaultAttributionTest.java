package gpukeeper.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.jobs.Job.Holding;
import gpukeeper.jobs.JobFault.Health;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FaultAttributionTest {
  @TempDir Path folder;
  private SimulatedNode node;

  @BeforeEach
  void startTwoJobs() {
    node = new SimulatedNode(folder);
    node.start("a", "A");
    node.start("b", "B");
    node.pass(5);
  }

  /** As the job's one record on the disk has them, once all is over. */
  private List<JobFault> recorded(String id) {
    node.end(id);
    return recordedAfterItsEnd(id);
  }

  private List<JobFault> recordedAfterItsEnd(String id) {
    node.pass(70);
    List<JobUsage> runs = new JobFiles(folder).readFinished(10, warning -> {});
    assertThat(runs).filteredOn(run -> run.id().equals(id)).hasSize(1);
    return new JobsState(runs, List.of()).runsOf(id).get(0).faults();
  }

  @Test
  void aFaultStaysOnTheHoldersRecordThroughItsEndAndARestart() {
    JobFault fault = node.fails("A");
    assertThat(node.usage("a").faults()).containsExactly(fault);
    node.pass(3);
    node.clearFaults();
    node.killDaemon();
    node.startDaemon();
    assertThat(recorded("a")).containsExactly(fault);
    assertThat(recorded("b")).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"0.01, 1", "1.9, 1", "2.1, 0", "20, 0"})
  void aVerdictCountsForAMomentAfterTheEnd(double seconds, int faults) {
    node.end("a");
    node.pass(seconds);
    assertThat(node.accountant.isJudged("a") && faults > 0).isFalse();
    node.fails("A");
    assertThat(recordedAfterItsEnd("a")).hasSize(faults);
  }

  @Test
  void aSampleJustAfterAnEstimatedEndDoesNotClearACardThatHangs() {
    node.end("a");
    node.pass(0.3);
    node.gpu("A").silent = true;
    node.pass(30);
    JobFault fault = node.fails("A");
    assertThat(recordedAfterItsEnd("a")).containsExactly(fault);
  }

  @Test
  void aCardThatHangsKeepsTheAccountOpenUntilItsVerdict() {
    node.gpu("A").silent = true;
    node.pass(1);
    node.end("a");
    node.pass(29);
    assertThat(node.accountant.finalUsage("a")).isEmpty();
    JobFault fault = node.fails("A");
    node.pass(2);
    assertThat(node.accountant.finalUsage("a").orElseThrow().faults()).containsExactly(fault);
  }

  @Test
  void aSilenceWithoutAVerdictIsNoFault() {
    node.gpu("A").silent = true;
    assertThat(recorded("a")).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"10, true, 1", "10, false, 1", "600, true, 0", "600, false, 0"})
  void aFaultThatANewDaemonFindsHitAJobThatEndedJustBefore(int down, boolean listed, int faults) {
    node.killDaemon();
    node.gpu("A").silent = !listed;
    node.end("a");
    if (!listed) {
      node.vanish("a");
    }
    node.pass(down);
    node.startDaemon();
    node.fails("A");
    assertThat(recordedAfterItsEnd("a")).hasSize(faults);
  }

  @Test
  void aJobThatIsGivenAFailedCardIsHitButNotByAnOlderBlemish() {
    node.end("a");
    node.pass(5);
    JobFault failure = node.fails("A");
    node.raises(new JobFault("A", "xid-63", node.now(), Health.DEGRADED), false);
    node.pass(5);
    node.start("next", "A");
    node.pass(5);
    JobFault hot = node.raises(new JobFault("A", "overheated", node.now(), Health.DEGRADED), false);
    assertThat(recorded("next")).containsExactly(failure, hot);
    assertThat(node.accountant.failuresOf(List.of(new Holding("A")))).containsExactly(failure);
    assertThat(node.accountant.failuresOf(List.of(new Holding("B")))).isEmpty();
  }

  @Test
  void aReplacedDriverHitsOnlyTheJobsThatStartUnderIt() {
    JobFault fault =
        node.raises(new JobFault("A", "driver-mismatch", node.now(), Health.FAILED), true);
    assertThat(recorded("a")).isEmpty();
    node.start("next", "A");
    node.pass(1);
    assertThat(recorded("next")).containsExactly(fault);
  }

  @Test
  void everyJobOnTheCardIsHitOnceWhateverItsShare() {
    node.start("share", "A");
    node.start("mig", node.nanos(), List.of(new Holding("A", "MIG-1"), new Holding("A", "MIG-2")));
    node.pass(2);
    JobFault fault = node.fails("A");
    for (String id : List.of("a", "share", "mig")) {
      assertThat(recorded(id)).containsExactly(fault);
    }
  }
}
