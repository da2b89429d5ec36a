package gpukeeper.scheduler.htcondor.usage;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.jobs.Job;
import gpukeeper.scheduler.htcondor.usage.SlotsFile.Claim;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StarterTest {
  private static final long STARTER = 50;
  private static final String HOOK = "/site/hook";

  private FakeProc proc;
  private Starter starter;

  @BeforeEach
  void start(@TempDir Path root) throws IOException {
    proc = new FakeProc(root);
    starter =
        new Starter(
            new Claim(STARTER, 1000, "slot1", "7.0", "alice", List.of("CUDA0")),
            proc.start(STARTER, 40, STARTER, 0, "condor_starter", "condor_starter"),
            List.of("htcondor/6.0/50-10/51-11"));
  }

  /** Each run's start and end, in ticks. */
  private List<String> lookAt(long now) throws IOException {
    proc.setTime(now);
    starter.lookAtRun(proc.table, now, ticks -> ticks);
    if (starter.runningKey() == null) {
      starter.lookForRun(proc.table.search(any -> true), proc.table, Set.of(HOOK), now);
    }
    return runs();
  }

  private List<String> runs() {
    return starter.takeRuns(ticks -> ticks).stream().map(StarterTest::span).toList();
  }

  /** Those of the runs whose usage it asks the accountant for. */
  private List<String> keys() {
    List<String> asked = new ArrayList<>();
    starter.usage(
        key -> {
          asked.add(key);
          return Optional.empty();
        });
    return asked;
  }

  private static String span(Job run) {
    return run.start() + ".." + (run.isRunning() ? "" : run.end());
  }

  private void child(long pid, String... words) throws IOException {
    proc.start(pid, STARTER, pid, 1000, "program", words);
  }

  @Test
  void onlyTheJobsOwnProcessIsTimed() throws IOException {
    proc.start(51, STARTER, STARTER, 1000, "curl_plugin", "curl_plugin");
    child(52, "/bin/sh", HOOK);
    assertThat(lookAt(1100)).isEmpty();
    proc.rewrite(52, "what-the-hook-became");
    assertThat(lookAt(1200)).isEmpty();
    proc.end(52);

    child(53, "job");
    assertThat(lookAt(1250)).containsExactly("1200..");
    child(54, "left-behind");
    lookAt(1500);
    proc.end(53);
    child(55, "/bin/sh", HOOK);
    assertThat(lookAt(1510)).containsExactly("1200..1505");
    assertThat(lookAt(1520)).isEmpty();
    assertThat(keys()).containsExactly("htcondor/7.0/50-1000/53-1200");
  }

  @Test
  void aLongJobThatPosesAsAHookIsChargedFromItsStart() throws IOException {
    child(51, HOOK);
    assertThat(lookAt(4000)).isEmpty();
    assertThat(lookAt(5000)).containsExactly("1000..");
  }

  @Test
  void aShortJobThatPosesAsAHookIsChargedAtTheEnd() throws IOException {
    child(51, HOOK);
    lookAt(1900);
    proc.end(51);
    assertThat(lookAt(2000)).isEmpty();
    starter.close(ticks -> ticks);
    assertThat(runs()).containsExactly("1000..1900");
  }

  @Test
  void aRestartedDaemonFindsTheSameRun() throws IOException {
    child(51, "job");
    lookAt(1100);
    String key = Objects.requireNonNull(starter.runningKey());
    starter = new Starter(starter.claim(), starter.process(), List.of(key));
    assertThat(lookAt(90_000)).containsExactly("1000..");
    assertThat(keys()).containsExactly(key);
  }
}
