package gpukeeper.system.htcondor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.google.gson.JsonObject;
import gpukeeper.scheduler.htcondor.ClassAd;
import gpukeeper.system.rig.DebianRoot;
import gpukeeper.testing.StandInProcess;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.assertj.core.data.Percentage;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** A partitionable slot, short ids, the default update interval and an unprivileged daemon. */
@Execution(ExecutionMode.CONCURRENT)
@Order(1)
class JobUsageIT {
  private static final int WATTS = 2 * (AccountedPool.IDLE_WATTS + 240);

  /** The shorter checks take their turns on four GPUs while the longest jobs have the others. */
  @Test
  void onHtcondor23(@TempDir Path shared) throws IOException {
    jobsOfAnyLengthGetExactFigures(DebianRoot.TRIXIE, shared);
  }

  @Test
  @Tag("long")
  void onHtcondor25(@TempDir Path shared) throws IOException {
    jobsOfAnyLengthGetExactFigures(DebianRoot.FORKY, shared);
  }

  private void jobsOfAnyLengthGetExactFigures(DebianRoot root, Path shared) throws IOException {
    try (AccountedPool site =
        new AccountedPool(root, shared, 8, "STARTD_CRON_AUTOPUBLISH = Always")) {
      site.setUp();
      site.startDaemon("bob");
      List<String> longest = submitBothWays(site, 120, 30_000);
      longest.forEach(job -> site.watchFor(job, 4));
      assertThat(site.metrics().series("gpukeeper_job_gpus", "owner", "alice"))
          .allMatch(series -> series.labels().toString().contains("slot=slot1_"))
          .extracting(series -> series.labels().get("job_id"))
          .containsExactlyInAnyOrderElementsOf(longest);

      shortJobsAreExactAndNamed(site);
      String updated = lastUpdateOf(site, longest.get(0));
      long logged = linesOnOurCronJobs(site);
      List<String> middle = submitBothWays(site, 20, 20_000);
      middle.forEach(job -> isExact(site, job, 20_000));
      assertThat(lastUpdateOf(site, longest.get(0)))
          .as("the collector's last update of a slot that has had new figures all the while")
          .isNotEmpty()
          .isEqualTo(updated);
      assertThat(linesOnOurCronJobs(site)).isEqualTo(logged);
      idleJobsAndStraysAreFlagged(site);
      aJobReachesNothingOutsideItsSandbox(site, shared);

      longest.forEach(job -> isExact(site, job, 30_000));
      site.await("the series to end", () -> site.metrics().series("gpukeeper_job_gpus").isEmpty());
      assertThat(site.pool.run("ls", "-A", "/home/alice").text()).doesNotContain("update.ad");
      assertThat(site.pool.run("pgrep", "-f", "condor_gpu_utilization").out()).isEmpty();
    }
  }

  private static List<String> submitBothWays(AccountedPool site, int seconds, int peakMib) {
    String load = site.load(seconds, 75, 240, peakMib);
    return List.of(site.submit(load, 2, true), site.submit(load, 2, false));
  }

  private static void isExact(AccountedPool site, String job, int peakMib) {
    History history = site.history(job);
    history.isExactly(1.5, WATTS, peakMib);
    history.has("GPUsPeakPowerUsage", WATTS, 0);
    hasPlainFiguresOfItsAttempt(site, history);
    site.await("the record's end", () -> !site.record(job).get("end").isJsonNull());
    assertThat(site.records(job)).hasSize(1);
    assertThat(site.record(job).get("energy_joules").getAsDouble())
        .isCloseTo(WATTS * history.seconds(), withinPercentage(100 * history.tolerance()));
  }

  /** As {@code condor_history -long} and {@code -json} show them. */
  private static void hasPlainFiguresOfItsAttempt(AccountedPool site, History history) {
    Map<String, String> ad = history.ad();
    assertThat(history.figures().keySet()).map(ad::get).allMatch(text -> text.matches("[0-9.]+"));
    assertThat(ad)
        .containsEntry("GPUsAttemptUsage", ad.get("JobCurrentStartDate"))
        .containsEntry("GPUsHeldUsage", "2.0")
        .containsEntry("GPUsFaultUsage", "0")
        .containsEntry("GPUsUpdatedUsage", "undefined");
    JsonObject card =
        site.record(history.job()).getAsJsonArray("each_gpu").get(0).getAsJsonObject();
    assertThat(Long.valueOf(ad.get("GPUsMemoryTotalUsage")))
        .isEqualTo(Math.round(card.get("memory_total_bytes").getAsDouble() / (1 << 20)));
    Percentage tolerance = withinPercentage(100 * history.tolerance());
    assertThat(Double.valueOf(ad.get("GPUsSecondsUsage"))).isCloseTo(history.seconds(), tolerance);
    assertThat(ClassAd.items(ad.getOrDefault("GPUsEachUsage", "")))
        .hasSize(2)
        .allSatisfy(busy -> assertThat(Double.valueOf(busy)).isCloseTo(0.75, tolerance));
  }

  private static long linesOnOurCronJobs(AccountedPool site) {
    return site.pool.log("StartLog").lines().filter(line -> line.contains("GPUKEEPER")).count();
  }

  private static void shortJobsAreExactAndNamed(AccountedPool site) {
    List<String> jobs = submitBothWays(site, 3, 10_001);
    jobs.forEach(job -> isExact(site, job, 10_001));
    assertThat(site.pool.run("gpukeeper", "jobs", "--state-dir", AccountedPool.STATE_DIR).text())
        .containsPattern(jobs.get(0) + " +alice +slot1_");
  }

  private static void idleJobsAndStraysAreFlagged(AccountedPool site) {
    assertThat(site.api("stray_processes")).isEmpty();
    StandInProcess stray = site.nvml.gpu(7).runs(1);
    String job = site.submit(site.load(9, 0, 0, 100), 1, true, "+JobId = \"1.0\"");
    site.await("the idle flag", () -> !site.record(job).getAsJsonArray("idle_gpus").isEmpty());
    site.await("the stray", () -> !site.api("stray_processes").isEmpty());
    assertThat(site.api("stray_processes"))
        .extracting(one -> one.get("pid").getAsInt())
        .containsExactly(1);
    stray.exits();
    site.history(job).isExactly(0, AccountedPool.IDLE_WATTS, 100);
  }

  private static void aJobReachesNothingOutsideItsSandbox(AccountedPool site, Path shared) {
    String victim = shared + "/victim";
    site.pool.run("install", "-d", "-m", "777", victim).text();
    site.pool.run("install", "-m", "666", "/dev/null", victim + "/file").text();
    site.pool.writeProgram(
        "/usr/local/bin/plant",
        """
        #!/bin/bash
        cd "$_CONDOR_SCRATCH_DIR"
        echo 'JobId = "1.0" $(touch %1$s/run)' | tee .job.ad >.machine.ad
        "${@:2}"
        case $1 in
          link) ln -sfn %1$s/file .update.ad; ln -sfn %1$s htcondor ;;
          dangling) ln -sfn %1$s/made .update.ad ;;
          odd) { echo 'GPUsUsage = 99'; head -c 3M /dev/urandom; } >.update.ad ;;
        esac
        """
            .formatted(victim));
    List<String> jobs =
        Stream.of("link", "dangling", "odd")
            .map(
                kind ->
                    site.submit(
                        "/usr/local/bin/plant " + kind + " " + site.load(4, 50, 100, 500),
                        1,
                        false,
                        "environment = \"PATH=/usr/bin:/bin CONDOR_CONFIG=/nowhere\""))
            .toList();
    for (String job : jobs) {
      site.history(job).isAbout(0.5, AccountedPool.IDLE_WATTS + 100, 500, 0.2);
      JsonObject record = site.record(job);
      assertThat(record.get("owner").getAsString()).isEqualTo("alice");
    }
    assertThat(site.pool.run("find", victim, "-mindepth", "1", "-printf", "%f %s").text())
        .isEqualTo("file 0");
  }

  private static String lastUpdateOf(AccountedPool site, String job) {
    return site.pool
        .run("condor_status", "-constraint", "JobId == \"" + job + "\"", "-af", "LastHeardFrom")
        .text();
  }
}
