package gpukeeper.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import gpukeeper.testing.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.slf4j.LoggerFactory;

class JobRecorderTest {
  private final List<String> warnings = new ArrayList<>();
  private RecordingDaemon daemon;

  @BeforeEach
  void start(@TempDir Path dir) {
    daemon = new RecordingDaemon(dir);
  }

  private void assertEachIsStoredOnce(int jobs) {
    daemon.disk.free();
    daemon.endAll();
    daemon.pass(45);
    assertThat(daemon.notice).isNull();
    assertThat(daemon.owed).hasSize(jobs);
    assertThat(daemon.stored(warnings)).containsExactlyInAnyOrderElementsOf(daemon.owed);
    assertThat(daemon.shown()).hasSize(jobs);
    assertThat(warnings).isEmpty();
  }

  @Test
  void twelveJobsOnADiskThatFreesBytesByTheHandfulMakeTwelveRecords() {
    daemon.disk.fill(daemon.state, 0);
    daemon.runJobs(12);
    for (int i = 0; i < 5; i++) {
      daemon.disk.fill(daemon.state, 700);
      daemon.pass(1);
      assertThat(daemon.notice).contains("Cannot write the job records", "No space left");
      assertThat(daemon.shown()).hasSize(12).doesNotHaveDuplicates();
    }
    assertThat(daemon.stored(warnings)).hasSizeBetween(1, 11);
    assertEachIsStoredOnce(12);
  }

  @ParameterizedTest
  @ValueSource(strings = {"stop", "kill", "reboot"})
  void sixteenJobsOnAFullDiskOutlastA(String end) {
    daemon.runJobs(1);
    daemon.disk.fill(daemon.state, 100);
    daemon.runJobs(14);
    daemon.start(1);
    daemon.pass(2);
    switch (end) {
      case "stop" -> daemon.stop();
      case "kill" -> daemon.kill();
      default -> daemon.reboot();
    }
    for (int i = 0; i < 40; i++) {
      daemon.pass(1);
      assertThat(daemon.notice).contains("No space left", "written as soon as they can be");
    }
    assertEachIsStoredOnce(16);
  }

  @Test
  void aDiskThatWasFullFromTheStartHasNoReserveAndTheRunFolderServes() {
    Folders.delete(daemon.state);
    daemon.disk.fill(daemon.state, 0);
    daemon.runJobs(250);
    daemon.kill();
    assertEachIsStoredOnce(250);
  }

  @Test
  void whatNoFileTakesIsSaidToBeOnlyInMemory() {
    Folders.delete(daemon.state);
    daemon.disk.fill(daemon.state, 0);
    daemon.disk.fill(daemon.run, 0);
    daemon.runJobs(3);
    assertThat(daemon.notice).contains("only in memory");
    assertEachIsStoredOnce(3);
  }

  @Test
  void aFailedSyncIsWrittenAgainInPlace() {
    daemon.runJobs(1);
    daemon.disk.failSyncs(1);
    daemon.runJobs(3);
    assertEachIsStoredOnce(4);
    assertThat(daemon.disk.logLacksBytes()).isFalse();
  }

  @Test
  void aReserveThatFailsToBeClearedLeavesNoOldCopyToHideNewerJobs() {
    daemon.start(1);
    daemon.disk.fill(daemon.state, 0);
    daemon.pass(2);
    daemon.disk.free();
    daemon.disk.failSyncs(1);
    daemon.start(1);
    daemon.pass(1);
    assertThat(daemon.shown()).hasSize(2);
  }

  @Test
  void aJobThatEndsJustBeforeAStopIsClosedByTheNextDaemon() {
    daemon.start(2);
    daemon.endAll();
    daemon.tellOfJobs();
    daemon.stop();
    assertEachIsStoredOnce(2);
  }

  @Test
  void moreJobsThanTheAccountantRemembersAreNotClosedAgainFromAnOldFile() throws IOException {
    List<String> ids = daemon.start(300);
    daemon.pass(2);
    Path open = daemon.state.resolve("jobs-running.json");
    byte[] old = Files.readAllBytes(open);
    daemon.endAll();
    daemon.passUntilClosed(ids);
    StoredJobs.rotate(daemon.state);
    StoredJobs.rotate(daemon.state);
    Files.write(open, old);
    daemon.kill();
    assertEachIsStoredOnce(300);
  }

  @Test
  void aFolderThatIsDeletedAsJobsEndOrWaitGetsEachOnce() {
    daemon.runJobs(2);
    daemon.disk.fill(daemon.state, 0);
    daemon.runJobs(2);
    daemon.start(2);
    daemon.pass(2);
    daemon.endAll();
    daemon.pass(1);
    Folders.delete(daemon.state);
    assertEachIsStoredOnce(6);
    assertThat(daemon.state.resolve("jobs.reserve")).isNotEmptyFile();
  }

  @Test
  void aFolderThatIsOutOfReachForAWhileGetsNoJobAgain() throws IOException {
    daemon.runJobs(3);
    Path away = Files.move(daemon.state, daemon.state.resolveSibling("away"));
    Files.createFile(daemon.state);
    daemon.runJobs(1);
    Files.delete(daemon.state);
    Files.move(away, daemon.state);
    assertEachIsStoredOnce(4);
  }

  @Test
  void aLogThatASiteTakesAwayIsNotWrittenAgain() throws IOException {
    daemon.runJobs(3);
    Files.delete(daemon.state.resolve("jobs.jsonl"));
    List<String> later = daemon.runJobs(1);
    assertThat(daemon.stored(warnings)).isEqualTo(later);
  }

  @Test
  void anArchiveThatCannotBeWrittenIsANoticeAndStopsNoRecord() throws IOException {
    daemon.runJobs(1);
    StoredJobs.rotate(daemon.state);
    Path obstacle = Files.createFile(daemon.state.resolve("jobs-archive"));
    daemon.pass(30);
    daemon.runJobs(1);
    assertThat(daemon.notice).contains("Cannot archive the job records");
    Files.delete(obstacle);
    assertEachIsStoredOnce(2);
  }

  @Test
  void jobsBeyondWhatMayWaitGoToTheDaemonsLog() throws IOException {
    Logger logger = (Logger) LoggerFactory.getLogger(WaitingJobs.class);
    ListAppender<ILoggingEvent> log = new ListAppender<>();
    log.start();
    logger.addAppender(log);
    logger.setAdditive(false);
    try {
      WaitingJobs waiting = new JobFiles(daemon.state).newQueue();
      waiting.add(StoredJobs.ofBusyNode(0, 14_000));
      assertThat(waiting.overflowed()).isTrue();
      waiting.store();
    } finally {
      logger.detachAppender(log);
      logger.setAdditive(true);
    }
    assertThat(log.list).hasSize(14_000 - daemon.stored(warnings).size());
    assertThat(log.list.get(log.list.size() - 1).getFormattedMessage())
        .endsWith(JobLine.of(StoredJobs.ofBusyNode(13_999, List.of())));
  }

  @Property(seed = "13", tries = 20, shrinking = ShrinkingMode.OFF)
  void eachJobIsStoredOnceThroughFullDisksFailedSyncsAndKills(@ForAll long seed)
      throws IOException {
    Path dir = Files.createTempDirectory("jobs");
    try {
      RecordingDaemon node = new RecordingDaemon(dir);
      Random random = new Random(seed);
      node.runJobs(1);
      int rotations = 0;
      for (int step = 0; step < 60; step++) {
        switch (random.nextInt(14)) {
          case 0, 1, 2 -> node.start(random.nextInt(1, 6));
          case 3, 4 -> node.endAll();
          case 5 -> node.disk.fill(node.state, random.nextInt(3000));
          case 6 -> node.disk.fill(node.run, random.nextInt(3000));
          case 7 -> node.disk.free();
          case 8 -> node.disk.failSyncs(random.nextInt(1, 4));
          case 9, 10 -> node.disk.killAfter(random.nextInt(15));
          case 11 -> node.stop();
          case 12 -> node.reboot();
          default -> {
            if (++rotations < 9) {
              node.archiveClock.advance(RecordingDaemon.KEEP.dividedBy(10));
              node.pass(30);
            }
          }
        }
        node.pass(random.nextInt(4));
        assertThat(node.shown())
            .as("at step %d", step)
            .doesNotHaveDuplicates()
            .containsAll(node.owed);
      }
      node.disk.free();
      node.disk.killAfter(-1);
      node.endAll();
      node.pass(45);

      assertThat(node.stored(warnings)).doesNotHaveDuplicates().containsAll(node.owed);
      assertThat(node.notice).isNull();
      assertThat(new JobFiles(node.state, node.run).readSpared(warnings::add)).isEmpty();
      // Only a kill between a torn write and the spare files can leave a line that nobody finishes.
      assertThat(warnings).allMatch(warning -> warning.contains("line(s)"));
    } finally {
      Folders.delete(dir);
    }
  }
}
