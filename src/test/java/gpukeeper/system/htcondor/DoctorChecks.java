package gpukeeper.system.htcondor;

import static gpukeeper.system.htcondor.AccountedPool.PATIENCE;
import static gpukeeper.system.htcondor.AccountedPool.RUN_DIR;
import static gpukeeper.system.htcondor.AccountedPool.STATE_DIR;

import gpukeeper.system.rig.CondorPool;
import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.Outcome;
import gpukeeper.testing.Diagnosis;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/**
 * The faults that differ between the versions, one after another on one real pool. Each run of
 * doctor is a JVM, so faults that do not hide each other share one.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
abstract class DoctorChecks {
  static final String STOCK = "STARTD_CRON_GPUs_MONITOR_";
  static final String FAULT = "90-fault.conf";
  static final String QUOTED_RUN_DIR = "'" + RUN_DIR.replace("'", "'\\''") + "'";
  static final String SET_UP = "gpukeeper setup htcondor --run-dir " + QUOTED_RUN_DIR;

  private final DebianRoot root;
  private Path shared;
  AccountedPool site;
  CondorPool pool;
  String shortJob = "";

  DoctorChecks(DebianRoot root) {
    this.root = root;
  }

  @BeforeAll
  void start(@TempDir Path folder) throws IOException {
    shared = folder;
    site = new AccountedPool(root, folder, 2, STOCK + "PERIOD = 1");
    pool = site.pool;
    shortJob = finished(site.submit("/bin/true", 1, false));
  }

  @AfterAll
  void stop() {
    site.close();
  }

  @Test
  @Order(8)
  void soundPoolWithGpukeeperIsQuiet() throws IOException {
    pool.run("rm", "-f", "/etc/condor/config.d/80-quick.conf", "/etc/condor/config.d/" + FAULT)
        .text();
    site.setUp();
    site.startDaemon("root");
    String job = finished(site.submit(site.load(3, 75, 240, 1000), 1, true));
    site.await("the snapshot", () -> ownAds().contains("GpuStatsLastRun"));
    doctor(job, "--attribute", "GPUsUsage")
        .isQuiet()
        .ok("slot ad", "current snapshot")
        .ok("collector", "UPDATE_INTERVAL is 300 s")
        .ok("history", "GPUsEnergyUsage = ");
  }

  @Test
  @Order(10)
  void otherRunFolderDisplacedHookAndAJobFromBefore() {
    boolean hooks = root == DebianRoot.TRIXIE;
    pool.writeProgram("/usr/local/bin/leave", "#!/bin/sh\n");
    pool.configure(
        FAULT,
        "STARTD_CRON_GPUKEEPER_ARGS = /run/other/machine.ad\n"
            + "STARTD_CRON_JOBLIST = GPUs_MONITOR GPUKEEPER GPUKEEPER_GPUS\n"
            + (STOCK + "CONDITION = true\n" + STOCK + "EXECUTABLE = /bin/true\n")
            + (hooks
                ? "STARTER_JOB_HOOK_KEYWORD = SITE\nSITE_HOOK_JOB_EXIT = /usr/local/bin/leave"
                : "STARTER_NESTED_SCRATCH = false"));
    doctor(shortJob)
        .breaksAt("snapshot", "cron", "hook", "history")
        .broken("snapshot", "run folder /run/other", SET_UP)
        .broken("cron", "replaced the list", "$(STARTD_CRON_JOBLIST) GPUKEEPER_JOBS`")
        .broken("cron", "replace ours", STOCK + "CONDITION = false")
        .broken("hook", "", hooks ? "libexec/gpukeeper-job-exit" : "NESTED_SCRATCH = true")
        .broken("history", "before gpukeeper was set up", "Run another job");
  }

  @Test
  @Order(11)
  void fencedGpuThatIsStillMatchableAndAJobsOwnHook() {
    pool.configure(FAULT, "MINE_HOOK_JOB_EXIT = /usr/local/bin/leave");
    gpukeeper(List.of(), "quarantine", "GPU-b1223334", "--reason", "test").text();
    Diagnosis found;
    if (root == DebianRoot.TRIXIE) {
      found =
          doctor(hookedJobSeenWhole())
              .breaksAt("fence", "history")
              .broken("history", "HookKeyword, MINE, displaced", "gpukeeper-job-exit");
    } else {
      found = doctor().breaksAt("fence");
    }
    found.broken("fence", "still gives it to jobs", "gpukeeper enforce --scheduler htcondor");
    gpukeeper(List.of(), "enforce", "--scheduler", "htcondor").text();
    doctor().isSound().ok("fence", "no slot gives it");
  }

  @Test
  @Order(12)
  void noMonitorStrangeAndDuplicateIdsAndADeadCollector() {
    pool.run("find", "/etc/condor/config.d", "-type", "f", "!", "-name", "10-*", "-delete").text();
    pool.write("/etc/condor/config.d/" + FAULT, "MACHINE_RESOURCE_GPUs = left left right right\n");
    pool.restartStartd();
    end("collector");
    Diagnosis found =
        doctor()
            .broken("cron", "No GPU monitor", SET_UP)
            .broken("ids", "left, right", "MACHINE_RESOURCE_GPUs")
            .broken("collector", "does not answer", "condor_on -daemon collector");
    if (root == DebianRoot.TRIXIE) {
      found.broken("sharing", "collapses duplicate", "Upgrade to HTCondor 24.0.1");
    } else {
      found.ok("sharing", "honours duplicate");
    }
  }

  /** A job just after a reconfiguration may be seen only in part, which is another diagnosis. */
  private String hookedJobSeenWhole() {
    for (int attempt = 0; attempt < 3; attempt++) {
      String job = finished(site.submit("/bin/sleep 3", 1, false, "+HookKeyword = \"MINE\""));
      if (!site.records(job).isEmpty()) {
        awaitClosedRecord(job);
        if (site.record(job).get("complete").getAsBoolean()) {
          return job;
        }
      }
    }
    throw new AssertionError("The daemon saw none of three jobs whole.");
  }

  /** The doctor reads the files, which hold a job as running for some seconds after its end. */
  void awaitClosedRecord(String job) {
    String id = "\"id\":\"" + job + "\"";
    site.await(
        "the closed record of job " + job,
        () -> pool.run("grep", "-qF", id, STATE_DIR + "/jobs.jsonl").status() == 0);
  }

  void end(String daemon) {
    pool.run("condor_off", "-fast", "-daemon", daemon).text();
    String name = "/?condor_" + daemon + "( |$)";
    site.await("the end of the " + daemon, () -> pool.run("pgrep", "-f", name).status() != 0);
  }

  String finished(String job) {
    pool.awaitHistory(job, PATIENCE);
    return job;
  }

  String ownAds() {
    String file = pool.run("condor_config_val", "STARTD_ADDRESS_FILE").text();
    return pool.run("condor_status", "-direct", pool.run("head", "-1", file).text(), "-long").out();
  }

  Diagnosis doctor(String... words) {
    return doctor(List.of(), words);
  }

  Diagnosis doctor(List<String> environment, String... more) {
    List<String> words = new ArrayList<>(List.of("doctor", "--json", "--scheduler", "htcondor"));
    words.addAll(List.of("--nvml-library", site.nvml.library().toString()));
    words.addAll(List.of("--kernel-log", shared + "/kmsg", "--sys-root", shared + "/host"));
    words.addAll(List.of(more));
    Outcome outcome = gpukeeper(environment, words.toArray(String[]::new));
    return Diagnosis.of(outcome.status(), outcome.out(), outcome.err());
  }

  private Outcome gpukeeper(List<String> environment, String... more) {
    List<String> words = new ArrayList<>(List.of("env", "GPUKEEPER_IPMI_ENABLED=false"));
    words.addAll(environment);
    words.add("gpukeeper");
    words.addAll(List.of(more));
    words.addAll(List.of("--run-dir", RUN_DIR, "--state-dir", STATE_DIR));
    return pool.run(words.toArray(String[]::new));
  }
}
