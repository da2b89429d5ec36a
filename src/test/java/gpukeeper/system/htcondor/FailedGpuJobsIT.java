package gpukeeper.system.htcondor;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import gpukeeper.system.rig.CondorPool;
import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.GatedJobs;
import gpukeeper.testing.Docs;
import gpukeeper.testing.StandInGpu;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What a job learns of its GPU's failure, and the docs' two ways to retry it. Nothing fences. */
@Execution(ExecutionMode.CONCURRENT)
@Order(1)
class FailedGpuJobsIT {
  private static final String FOR_A_JOB = Docs.block("htcondor.md", "on_exit_remove");
  private static final String FOR_THE_SCHEDD = Docs.block("htcondor.md", "JOB_TRANSFORM_NAMES");
  private static final String FILES = "log = log.$(Cluster).0\nerror = err.$(Cluster).0";
  private static final String ONCE_UNTIL_TOLD =
      "requirements = NumJobStarts == 0 || MY.Again =?= true";

  /** A job that takes over another's claim gets its GPUs, whatever it asked for. */
  private static final String ON_NO_GPU =
      "requirements = TARGET.PartitionableSlot =?= true || size(TARGET.AssignedGPUs ?: \"\") == 0";

  private AccountedPool site;
  private CondorPool pool;
  private GatedJobs gates;
  private String card;

  @Test
  void onHtcondor23(@TempDir Path shared) throws IOException {
    aJobIsToldAndRetriedOnlyForItsOwnGpusFailure(DebianRoot.TRIXIE, shared);
  }

  @Test
  @Tag("long")
  void onHtcondor25(@TempDir Path shared) throws IOException {
    aJobIsToldAndRetriedOnlyForItsOwnGpusFailure(DebianRoot.FORKY, shared);
  }

  private void aJobIsToldAndRetriedOnlyForItsOwnGpusFailure(DebianRoot root, Path shared)
      throws IOException {
    gates = new GatedJobs(shared, "$_CONDOR_AssignedGPUs");
    try (AccountedPool started = new AccountedPool(root, shared, 2, "PERIODIC_EXPR_INTERVAL = 1")) {
      site = started;
      pool = site.pool;
      site.setUp();
      site.startDaemon("bob");

      String victim = aJobThatDiesBeforeTheVerdictIsTold();
      String evicted = anEvictedJobIsToldInItsLog();
      String stubborn = submit("/bin/false", 0, true, FOR_A_JOB, "max_retries = 1");
      aJobThatIsHeldForItsMissingOutputIsReleased(FOR_A_JOB);
      assertThat(outcome(stubborn)).isEqualTo("undefined 2");
      pool.configure("60-retry.conf", FOR_THE_SCHEDD);
      aJobThatIsHeldForItsMissingOutputIsReleased("");
      theScheddRetriesABoundedNumberOfTimes();
      noOtherPostCmdIsLetThrough();

      gpukeeper("release", card);
      site.await("the release", () -> pool.get(19400, "/health").status() == 200);
      startAgain(victim, "victim");
      // 0 is said only of a run that the daemon has seen.
      site.await("its second record", () -> site.records(victim).size() == 2);
      site.watchFor(victim, 1);
      assertThat(failByItself(victim, "victim")).isEqualTo("0 2");

      pool.run("rm", "/etc/condor/config.d/50-gpukeeper.conf").text();
      pool.reconfigure();
      startAgain(evicted, "evicted");
      assertThat(failByItself(evicted, "evicted")).as("without gpukeeper").isEqualTo("undefined 1");
    }
  }

  @ParameterizedTest
  @EnumSource(DebianRoot.class)
  @Tag("long")
  void aJobWaitsForALateVerdict(DebianRoot root, @TempDir Path shared) throws IOException {
    gates = new GatedJobs(shared, "$_CONDOR_AssignedGPUs");
    try (AccountedPool started = new AccountedPool(root, shared, 3, "")) {
      site = started;
      pool = site.pool;
      site.setUp();
      site.startDaemon("bob");
      String hung = submit(gates.command("hung"), 1, true);
      String unwatched = submit(gates.command("unwatched"), 1, false);
      String vacated = submit(gates.command("vacated"), 1, true, ONCE_UNTIL_TOLD);
      List.of(hung, unwatched, vacated).forEach(job -> site.watchFor(job, 3));

      pool.run("condor_vacate_job", "-fast", vacated).text();
      site.await("the eviction", () -> queued(vacated, "JobStatus").equals("1"));
      pool.writeProgram(
          "/usr/local/bin/twice", "#!/bin/sh\n[ ! -e saved ] || exit 0\nsleep 2 >saved\nexit 85\n");
      assertThat(outcome(submit("/usr/local/bin/twice", 1, true, "checkpoint_exit_code = 85")))
          .isEqualTo("0 1");

      String cancelled = submit(gates.command("cancelled"), 1, true);
      site.watchFor(cancelled, 1);
      pool.run("condor_rm", cancelled).text();
      assertThat(outcome(cancelled)).isEqualTo("0 0");

      card = gates.awaitStart("hung");
      gpu(card).everyCall().hangs();
      gates.end("hung", 1);
      assertThat(outcome(hung)).isEqualTo("1 1");
      assertThat(file("err", hung)).containsPattern(GatedJobs.sentence(card, "silent"));
      gpu(card).everyCall().recovers();

      card = gates.awaitStart("unwatched");
      site.killDaemon();
      gpu(card).fallsOffTheBus();
      site.launchDaemon("bob");
      gates.end("unwatched", 1);
      assertThat(outcome(unwatched)).isEqualTo("1 1");
      assertThat(file("err", unwatched)).containsPattern(GatedJobs.sentence(card, "[a-z]+"));
    }
  }

  private String aJobThatDiesBeforeTheVerdictIsTold() {
    String victim = submit(gates.command("victim"), 1, true, FOR_A_JOB, ONCE_UNTIL_TOLD);
    String buggy = submit(gates.command("buggy"), 1, true, FOR_A_JOB);
    card = gates.awaitStart("victim");
    StandInGpu failing = gpu(card);
    gpu(gates.awaitStart("buggy")).raisesXid(31);
    site.watchFor(victim, 1);
    gates.end("buggy", 1);
    assertThat(outcome(buggy)).isEqualTo("0 1");
    gates.end("victim", 1);
    failing.raisesXid(48);
    // As a fence would.
    pool.reconfigure();

    site.await("the requeue", () -> queued(victim, "JobStatus").equals("1"));
    assertThat(queued(victim, "GPUsFaultUsage")).isEqualTo("1");
    assertThat(file("err", victim)).matches("its own words\n" + sentence());
    assertThat(file("log", victim)).containsPattern(sentence());
    assertThat(faults(victim)).singleElement().asString().contains(failing.uuid(), "xid-48");
    site.await("history", () -> gpukeeper("history").contains("It hit job " + victim + " (alice)"));

    assertThat(file("err", buggy) + file("log", buggy)).doesNotContain("gpukeeper:");
    assertThat(faults(buggy)).isEmpty();
    return victim;
  }

  private String anEvictedJobIsToldInItsLog() {
    String job = submit(gates.command("evicted"), 2, true, FOR_A_JOB, ONCE_UNTIL_TOLD);
    gates.awaitStart("evicted");
    site.watchFor(job, 1);
    pool.run("condor_vacate_job", job).text();
    site.await("the eviction", () -> queued(job, "JobStatus").equals("1"));
    assertThat(file("log", job)).containsPattern(sentence());
    assertThat(queued(job, "GPUsFaultUsage")).isEqualTo("1");
    return job;
  }

  /** It begins with two holds to its name, so that the bound comes after one release. */
  private void aJobThatIsHeldForItsMissingOutputIsReleased(String lines) {
    String job =
        submit(
            "/bin/false", 2, true, "transfer_output_files = result.dat", lines, "MY.NumHolds = 2");
    site.await(
        "its last hold",
        () -> pool.run("condor_reschedule").status() == 0 && queued(job, "NumHolds").equals("4"));
    assertThat(queued(job, "GPUsFaultUsage")).isEqualTo("1");
    assertThat(queued(job, "PeriodicRelease")).isEqualTo("false");
    pool.run("condor_rm", job).text();
  }

  /** These get the failed card, and are over too soon to be seen running. */
  private void theScheddRetriesABoundedNumberOfTimes() {
    String doomed = submit("/bin/false", 2, false);
    String lucky = submit("/bin/true", 2, true, "error = out.$(Cluster).0");
    String noGpu = submit("/bin/false", 0, true, "on_exit_remove = NumJobCompletions > 1");
    String ownRule = submit("/bin/true", 2, true, "on_exit_remove = NumJobCompletions > 1");
    assertThat(outcome(doomed)).isEqualTo("1 4");
    assertThat(file("err", doomed)).matches(sentence());
    assertThat(file("log", doomed)).containsPattern(sentence());
    site.await("its records", () -> site.records(doomed).size() == 4);
    assertThat(faults(doomed)).hasSize(1);
    assertThat(outcome(lucky)).isEqualTo("1 1");
    assertThat(file("out", lucky)).matches(sentence());
    assertThat(outcome(noGpu)).isEqualTo("undefined 2");
    assertThat(outcome(ownRule)).isEqualTo("1 2");
  }

  /** 23.9 allows any by itself. */
  private void noOtherPostCmdIsLetThrough() {
    if (pool.run("condor_config_val", "GPUKEEPER_UPDATE_AD").text().equals("sandbox")) {
      for (String kind : List.of("Pre", "Post")) {
        String own = "+%1$sCmd = \"/bin/bash\"\n+%1$sArguments = \"-c 'touch /tmp/own'\"";
        // The prepare hook replaces only a GPU job's PostCmd.
        outcome(submit("/bin/true", kind.equals("Pre") ? 1 : 0, true, own.formatted(kind)));
      }
      assertThat(pool.run("test", "-e", "/tmp/own").status()).isOne();
    }
  }

  private void startAgain(String job, String name) {
    gates.reset(name);
    pool.run("condor_qedit", job, "Again", "true").text();
    pool.run("condor_reschedule").text();
    gates.awaitStart(name);
  }

  private String failByItself(String job, String name) {
    gates.end(name, 1);
    return outcome(job);
  }

  private String submit(String command, int gpus, boolean transfer, String... more) {
    String slot = gpus == 0 ? ON_NO_GPU : "";
    return site.submit(command, gpus, transfer, FILES, slot, String.join("\n", more));
  }

  private String sentence() {
    return GatedJobs.sentence(card, "xid-48");
  }

  private StandInGpu gpu(String id) {
    return site.nvml.gpus().stream().filter(gpu -> gpu.uuid().startsWith(id)).findAny().get();
  }

  private String outcome(String job) {
    pool.awaitHistory(job, AccountedPool.PATIENCE);
    return pool.run(
            "condor_history", "-limit", "1", job, "-af", "GPUsFaultUsage", "NumJobCompletions")
        .text();
  }

  private String queued(String job, String attribute) {
    return pool.run("condor_q", job, "-af", attribute).text();
  }

  private String file(String kind, String job) {
    return pool.run("cat", "/home/alice/" + kind + "." + job).text();
  }

  private List<JsonElement> faults(String job) {
    return site.record(job).getAsJsonArray("faults").asList();
  }

  private String gpukeeper(String... words) {
    String line = "gpukeeper " + String.join(" ", words) + " --run-dir \"$0\" --state-dir $1";
    return pool.runAs("bob", "sh", "-c", line, AccountedPool.RUN_DIR, AccountedPool.STATE_DIR)
        .text();
  }
}
