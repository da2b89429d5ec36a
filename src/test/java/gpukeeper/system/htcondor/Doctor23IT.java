package gpukeeper.system.htcondor;

import static gpukeeper.system.htcondor.AccountedPool.RUN_DIR;

import gpukeeper.system.rig.DebianRoot;
import gpukeeper.testing.Diagnosis;
import java.util.List;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;

/** Adds the faults that are alike on both versions. Those of the stock monitor come first. */
@Order(1)
class Doctor23IT extends DoctorChecks {
  /** The stock program needs CUDA, so this one prints the ads for it. */
  private static final String MONITOR = "/usr/local/bin/monitor";

  private static final String REPORT =
      """
      SlotMergeConstraint = stringListsIntersect("%s", AssignedGPUs)
      UptimeGPUsSeconds = 0.5
      UptimeGPUsMemoryPeakUsage = 100
      """;

  Doctor23IT() {
    super(DebianRoot.TRIXIE);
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
  @Order(9)
  void closedRunFolderAndAJobSeenInPart() {
    String job = site.submit("/bin/sleep 8", 1, false);
    site.await(
        "a second of the job",
        () -> site.records(job).stream().anyMatch(run -> run.get("seconds").getAsDouble() > 1));
    site.signalDaemon("STOP");
    finished(job);
    site.signalDaemon("CONT");
    awaitClosedRecord(job);
    pool.run("chmod", "700", RUN_DIR).text();
    Diagnosis found = doctor(job);
    pool.run("chmod", "755", RUN_DIR).text();
    found
        .breaksAt("snapshot", "history")
        .broken("snapshot", "condor user cannot read", "chmod a+rx " + QUOTED_RUN_DIR)
        .broken("history", "cover only", "is lost");
  }

  @Test
  @Order(13)
  void deadStartd() {
    end("startd");
    doctor().breaksAt("startd").broken("startd", "No startd answers", "condor_on -daemon startd");
  }
}
