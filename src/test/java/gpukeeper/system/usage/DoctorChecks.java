package gpukeeper.system.usage;

import static gpukeeper.system.usage.AccountedPool.PATIENCE;
import static gpukeeper.system.usage.AccountedPool.RUN_DIR;
import static gpukeeper.system.usage.AccountedPool.STATE_DIR;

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
 * Breaks one real pool in every way, first with the stock monitor's cron job and then with
 * gpukeeper. Each run of doctor is a JVM, so faults that do not hide each other share one.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
abstract class DoctorChecks {
  private static final String STOCK = "STARTD_CRON_GPUs_MONITOR_";
  private static final String FAULT = "90-fault.conf";
  private static final String QUOTED_RUN_DIR = "'" + RUN_DIR.replace("'", "'\\''") + "'";
  private static final String SET_UP = "gpukeeper setup htcondor --run-dir " + QUOTED_RUN_DIR;

  /** The stock program needs CUDA, so this one prints the ads for it. */
  private static final String MONITOR = "/usr/local/bin/monitor";

  private static final String REPORT =
      """
      SlotMergeConstraint = stringListsIntersect("%s", AssignedGPUs)
      UptimeGPUsSeconds = 0.5
      UptimeGPUsMemoryPeakUsage = 100
      """;

  private final DebianRoot root;
  private Path shared;
  private AccountedPool site;
  private CondorPool pool;
  private String shortJob = "";

  DoctorChecks(DebianRoot root) {
    this.root = root;
  }

  @BeforeAll
  void start(@TempDir Path folder) throws IOException {
    shared = folder;
    site = new AccountedPool(root, folder, 2, STOCK + "PERIOD = 1");
    pool = site.pool;
  }

  @AfterAll
  void stop() {
    site.close();
  }

  @Test
  @Order(1)
  void stockMonitorThatMetAnErrorAndAJobWithoutGpus() {
    String job = finished(site.submit("/bin/true", 0, false));
    doctor(job)
        .breaksAt("monitor", "job")
        .broken("monitor", "sleeps for good", SET_UP)
        .broken("job", "asked for no GPU", "request_gpus = 1")
        .notes("cron", "gpukeeper is not set up");
  }

  @Test
  @Order(2)
  void replacedJobListAndAnUnknownJob() {
    pool.configure(FAULT, "STARTD_CRON_JOBLIST =");
    doctor("999")
        .breaksAt("cron", "job")
        .broken("cron", "replaced the list", "= $(STARTD_CRON_JOBLIST) GPUs_MONITOR`")
        .broken("job", "999.0 is in neither", "Check the id");
  }

  @Test
  @Order(3)
  void spoiltCronJobAndAJobInTheQueue() {
    pool.configure(
        FAULT,
        "%1$sCONDITION = TotalGPUs > 8\n%1$sEXECUTABLE = /gone\n%1$sMETRICS =\n%1$sPREFIX = My"
            .formatted(STOCK));
    doctor(site.submit("/bin/true", 1, false, "hold = true"))
        .breaksAt("cron")
        .broken("cron", "comes to false", STOCK + "CONDITION = true")
        .broken("cron", "'/gone', is missing", STOCK + "EXECUTABLE")
        .broken("cron", "METRICS", STOCK + "METRICS = SUM:GPUs, PEAK:GPUsMemory`")
        .broken("cron", "PREFIX", "Remove " + STOCK + "PREFIX")
        .notes("job", "still in the queue, held");
  }

  @Test
  @Order(4)
  void programThatMayNotBeRunAndAJobFromAnotherNode() {
    pool.write(MONITOR, "#!/bin/sh\nwhile sleep 1; do cat /etc/report; done\n");
    pool.write("/etc/report", REPORT.formatted("GPU-a0223334"));
    pool.configure(FAULT, STOCK + "EXECUTABLE = " + MONITOR);
    String job = site.submit("/bin/true", 1, false, "hold = true");
    pool.run("condor_qedit", job, "LastRemoteHost", "\"slot1_1@node2.test\"").text();
    pool.run("condor_rm", job).text();
    doctor(finished(job))
        .breaksAt("cron", "history")
        .broken("cron", "may not run", "chmod a+rx " + MONITOR)
        .broken("history", "no usage", "doctor " + job + "` on node2.test");
  }

  @Test
  @Order(5)
  void outputThatNeverEndsItsAdOrHasOtherIds() {
    pool.run("chmod", "a+rx", MONITOR).text();
    pool.restartStartd();
    shortJob = finished(site.submit("/bin/true", 1, false));
    site.await(
        "the monitor's time to report to pass",
        () -> pool.run("pgrep", "--older", "21", "-x", "monitor").status() == 0);
    doctor().breaksAt("slot ad").broken("slot ad", "never ends an ad", "`- TAG`");

    pool.write("/etc/report", REPORT.formatted("CUDA0,CUDA1") + "- other\n");
    doctor().breaksAt("slot ad").broken("slot ad", "other ids", "GPU-a0223334");
  }

  @Test
  @Order(6)
  void jobThatEndedBeforeTheFirstUpdate() {
    pool.write("/etc/report", REPORT.formatted("GPU-a0223334,GPU-b1223334") + "- tag\n");
    site.await("the monitor's figures", () -> ownAds().contains("UptimeGPUs"));
    doctor(shortJob).breaksAt("history").broken("history", "up to 300 s apart", SET_UP);
  }

  @Test
  @Order(7)
  void soundStockPoolAndTheRenamedAttribute() {
    pool.configure("80-quick.conf", "UPDATE_INTERVAL = 2");
    String job = finished(site.submit("/bin/sleep 8", 1, false));
    doctor(job, "--attribute", "GPUsUsage")
        .breaksAt("attribute")
        .broken("attribute", "8.9.4", "condor_history " + job + " -af GPUsAverageUsage");
    // As on an execute node, which has no schedd of its own.
    doctor(
            List.of("_CONDOR_SCHEDD_HOST=none@node1.test", "_CONDOR_HISTORY=/none"),
            job,
            "--attribute",
            "GPUsAverageUsage")
        .isSound()
        .ok("history", "GPUsAverageUsage = ");
  }

  @Test
  @Order(8)
  void soundPoolWithGpukeeperIsQuiet() throws IOException {
    pool.run("rm", "/etc/condor/config.d/80-quick.conf", "/etc/condor/config.d/" + FAULT).text();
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
  @Order(9)
  void closedRunFolderAndAJobSeenInPart() {
    String job = site.submit("/bin/sleep 8", 1, false);
    site.await(
        "a second of the job",
        () -> site.records(job).stream().anyMatch(run -> run.get("seconds").getAsDouble() > 1));
    site.signalDaemon("STOP");
    finished(job);
    site.signalDaemon("CONT");
    // The doctor reads the files, which until then hold the job as it was before the stop.
    site.await(
        "the job's record",
        () ->
            pool.run("grep", "-qF", "\"id\":\"" + job + "\"", STATE_DIR + "/jobs.jsonl").status()
                == 0);
    pool.run("chmod", "700", RUN_DIR).text();
    Diagnosis found = doctor(job);
    pool.run("chmod", "755", RUN_DIR).text();
    found
        .breaksAt("snapshot", "history")
        .broken("snapshot", "condor user cannot read", "chmod a+rx " + QUOTED_RUN_DIR)
        .broken("history", "cover only", "is lost");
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

  @Test
  @Order(13)
  void deadStartd() {
    end("startd");
    doctor().breaksAt("startd").broken("startd", "No startd answers", "condor_on -daemon startd");
  }

  /** A job just after a reconfiguration may be seen only in part, which is another diagnosis. */
  private String hookedJobSeenWhole() {
    for (int attempt = 0; attempt < 3; attempt++) {
      String job = finished(site.submit("/bin/sleep 3", 1, false, "+HookKeyword = \"MINE\""));
      if (site.records(job).stream().anyMatch(run -> run.get("complete").getAsBoolean())) {
        return job;
      }
    }
    throw new AssertionError("The daemon saw none of three jobs whole.");
  }

  private void end(String daemon) {
    pool.run("condor_off", "-fast", "-daemon", daemon).text();
    String name = "/?condor_" + daemon + "( |$)";
    site.await("the end of the " + daemon, () -> pool.run("pgrep", "-f", name).status() != 0);
  }

  private String finished(String job) {
    pool.awaitHistory(job, PATIENCE);
    return job;
  }

  private String ownAds() {
    String file = pool.run("condor_config_val", "STARTD_ADDRESS_FILE").text();
    return pool.run("condor_status", "-direct", pool.run("head", "-1", file).text(), "-long").out();
  }

  private Diagnosis doctor(String... words) {
    return doctor(List.of(), words);
  }

  private Diagnosis doctor(List<String> environment, String... more) {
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
