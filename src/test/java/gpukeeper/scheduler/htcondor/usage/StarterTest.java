package gpukeeper.scheduler.htcondor.usage;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.jobs.Job;
import gpukeeper.scheduler.htcondor.usage.SlotsFile.Claim;
import gpukeeper.scheduler.htcondor.usage.SlotsFile.Knobs;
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

  private static final long CONDOR = 64;
  private static final String CONTAINER = "HTCJob7_0_slot1_PID50";
  private static final Job.Names NAMES = new Job.Names("7.0", "alice", "slot1", "", "", "");

  private boolean processGroups = true;
  private FakeProc proc;
  private Starter starter;

  @BeforeEach
  void start(@TempDir Path root) throws IOException {
    proc = new FakeProc(root);
    starter =
        new Starter(
            proc.table,
            new Claim(STARTER, 1000, NAMES, List.of("CUDA0")),
            proc.start(STARTER, 40, STARTER, 0, "condor_starter", "condor_starter"),
            CONDOR,
            List.of("htcondor/6.0/50-10/51-11"));
  }

  /** Each run's start and end, in ticks. */
  private List<String> lookAt(long now) throws IOException {
    proc.setTime(now);
    starter.lookAtRun(now, ticks -> ticks);
    if (starter.running() == null) {
      starter.lookForRun(
          proc.table.search(any -> true),
          new Knobs(Set.of(HOOK), processGroups, "engine", ""),
          now);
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
    return run.start()
        + ".."
        + (run.isRunning() ? "" : run.end())
        + (run.goneBy() > run.end() ? " or " + run.goneBy() : "");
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
    starter.guessRun(ticks -> ticks);
    assertThat(runs()).containsExactly("1000..1900");
  }

  @Test
  void aRestartedDaemonFindsTheSameRun() throws IOException {
    child(51, "job");
    lookAt(1100);
    String key = Objects.requireNonNull(starter.running()).key();
    starter = new Starter(proc.table, starter.claim(), starter.process(), CONDOR, List.of(key));
    assertThat(lookAt(90_000)).containsExactly("1000..");
    assertThat(keys()).containsExactly(key);
  }

  @Test
  void aRestartedDaemonKeepsTheRunsInOrder() {
    List<String> newestFirst =
        List.of("htcondor/7.0/50-1000/52-10000", "htcondor/7.0/50-1000/51-9000");
    starter = new Starter(proc.table, starter.claim(), starter.process(), CONDOR, newestFirst);
    assertThat(keys()).containsExactly(newestFirst.get(1), newestFirst.get(0));
  }

  @Test
  void aRunEndsBeforeTheNextBegins() throws IOException {
    child(51, "job");
    lookAt(1100);
    proc.end(51);
    proc.setTime(1110);
    child(52, "job");
    assertThat(lookAt(1150)).containsExactly("1000..1110", "1110..");
  }

  @Test
  void anEndDuringALongPauseIsOnlyBounded() throws IOException {
    child(51, "job");
    lookAt(1100);
    proc.end(51);
    assertThat(lookAt(9000)).containsExactly("1000..1100 or 9000");
  }

  @Test
  void withoutSessionsTheHelpersAreStillNotTheJob() throws IOException {
    processGroups = false;
    proc.start(51, STARTER, 1, 0, "condor_starter", "condor_starter");
    proc.start(52, STARTER, 1, CONDOR, "engine", "/bin/sh", "/site/engine", "pull", "image");
    assertThat(lookAt(9000)).isEmpty();
    proc.setStatus(STARTER, "SigBlk", "fffffffe7ffbfa07");
    proc.start(53, STARTER, 1, 1000, "apptainer", "apptainer", "test", "image");
    assertThat(lookAt(19_000)).isEmpty();
    proc.end(53);
    proc.setStatus(STARTER, "SigBlk", "0000000000000000");

    proc.start(54, STARTER, 1, 1000, "condor_starter", "docker", CONTAINER);
    assertThat(lookAt(19_200)).as("a job that poses as a helper").containsExactly("19000..");
    proc.end(54);
    proc.start(55, STARTER, 1, 1000, "bash", "/bin/bash", "-p", HOOK);
    assertThat(lookAt(19_210)).containsExactly("19000..19205");
    assertThat(lookAt(30_000)).isEmpty();
  }

  @Test
  void aDockerJobIsItsContainer() throws IOException {
    proc.start(51, STARTER, 51, CONDOR, "wrapper", "/site/real", "create", "--name", CONTAINER);
    assertThat(lookAt(9000)).isEmpty();
    proc.end(51);
    proc.start(52, STARTER, 52, CONDOR, "docker", "docker", "start", "-a", CONTAINER);
    proc.start(60, 1, 60, 0, "containerd-shim");
    proc.start(70, 1, 70, 1001, "bash");
    inContainer(61, 60, "dir_500");
    inContainer(71, 70, "dir_50");
    inContainer(72, 1, "dir_50");
    assertThat(lookAt(9080)).isEmpty();
    inContainer(62, 60, "dir_50");
    proc.start(63, 62, 62, 1000, "train");
    assertThat(lookAt(9090)).containsExactly("9080..");

    inContainer(64, 60, "dir_50");
    Starter.Run run = Objects.requireNonNull(starter.running());
    JobProcesses processes = new JobProcesses(proc.table, List.of(run), Set.of());
    assertThat(List.of(60L, 61L, 62L, 63L, 64L, 71L, 72L))
        .filteredOn(pid -> processes.jobOf(pid).equals(Optional.of(run.key())))
        .containsExactly(62L, 63L, 64L);
    proc.end(62);
    assertThat(lookAt(9100)).containsExactly("9080..9095");
    assertThat(lookAt(20_000)).isEmpty();
  }

  @Test
  void aContainerThatIsNotFoundIsTimedByItsCommand() throws IOException {
    proc.start(52, STARTER, 52, 0, "sudo", "sudo", "docker", "start", "-a", CONTAINER);
    assertThat(lookAt(1100)).isEmpty();
    assertThat(lookAt(1300)).containsExactly("1000..");
  }

  private void inContainer(long pid, long parent, String sandbox) throws IOException {
    proc.start(pid, parent, pid, 1000, "docker-init");
    proc.setMounts(pid, pid + " 8:1 /execute/" + sandbox + " /work");
  }
}
