package gpukeeper.system.htcondor;

import static gpukeeper.system.htcondor.AccountedPool.IDLE_WATTS;
import static gpukeeper.system.htcondor.AccountedPool.RUN_DIR;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.DebianRoot;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** One static slot with both GPUs, the other kinds of id, and a daemon of root's that fails. */
@Execution(ExecutionMode.CONCURRENT)
@Order(1)
class JobUsageFaultsIT {
  private static final int WATTS = 2 * (IDLE_WATTS + 240);
  private static final String STATIC_SLOT =
      """
      SLOT_TYPE_1 = 100%
      SLOT_TYPE_1_PARTITIONABLE = false
      GPU_DISCOVERY_EXTRA = $(GPU_DISCOVERY_EXTRA)\
      """;

  @ParameterizedTest
  @CsvSource({"TRIXIE, -by-index, CUDA0", "FORKY, -uuid, GPU-a0223334-4445"})
  void noFailureHarmsAJobOrPassesForALowFigure(
      DebianRoot root, String idFlag, String id, @TempDir Path shared) throws IOException {
    try (AccountedPool site = new AccountedPool(root, shared, 2, STATIC_SLOT + " " + idFlag)) {
      assertThat(site.pool.status("SlotType", "AssignedGPUs"))
          .singleElement()
          .asString()
          .startsWith("Static " + id);
      site.setUp();

      site.pool.run("rm", "-r", RUN_DIR).text();
      run(site, 2, "+GPUsUsage = 0").wasNotSeen();
      garbageIsNeitherShownNorRun(site);

      site.startDaemon("root");
      nothingLeaksIntoTheNextJobOfAClaim(site);
      aRestartLeavesAGapAndSaysSo(site);
      aHungDaemonHoldsNothingUp(site);
    }
  }

  private static History run(AccountedPool site, int seconds, String... more) {
    return site.history(site.submit(site.load(seconds, 75, 240, 1000), 2, true, more));
  }

  private static void garbageIsNeitherShownNorRun(AccountedPool site) {
    site.pool.write(RUN_DIR + "/htcondor-jobs", "1 a[$(touch /tmp/run)]\n-\n");
    site.pool.run("mkfifo", RUN_DIR + "/htcondor-gpus").text();
    run(site, 2).wasNotSeen();
    assertThat(site.pool.run("test", "-e", "/tmp/run").status()).isOne();
  }

  private static void nothingLeaksIntoTheNextJobOfAClaim(AccountedPool site) {
    String busy = site.submit(site.load(4, 75, 240, 40_000), 2, true);
    String quiet = site.submit(site.load(4, 20, 40, 700), 2, true);
    History first = site.history(busy);
    History second = site.history(quiet);
    assertThat(List.of(first, second))
        .extracting(job -> job.ad().get("LastPublicClaimId"))
        .doesNotContainNull()
        .containsOnly(first.ad().get("LastPublicClaimId"));
    first.isExactly(1.5, WATTS, 40_000);
    second.isExactly(0.4, 2 * (IDLE_WATTS + 40), 700);
    second.has("GPUsPeakPowerUsage", 2 * (IDLE_WATTS + 40), 0);
  }

  /** The run folder is lost too, as when systemd stops a service. */
  private static void aRestartLeavesAGapAndSaysSo(AccountedPool site) throws IOException {
    String job = site.submit(site.steeredLoad(75, 240, 9_000), 2, true);
    site.watchFor(job, 3);
    site.nextThird();
    site.watchFor(job, 3);
    site.nextThird();
    site.watchFor(job, 4);
    site.killDaemon();
    site.pool.run("rm", "-r", RUN_DIR).text();
    site.pool.reconfigure();
    site.startDaemon("root");
    site.watchFor(job, 5);
    site.nextThird();

    History history = site.history(job);
    history.isAbout(1.5, WATTS, 9_000, 0.03);
    assertThat(history.number("GPUsCoverageUsage")).isBetween(0.1, 0.99);
    assertThat(site.records(job)).hasSize(1);
  }

  private static void aHungDaemonHoldsNothingUp(AccountedPool site) {
    String job = site.submit(site.steeredLoad(75, 240, 1000), 2, true);
    site.watchFor(job, 3);
    site.nextThird();
    site.watchFor(job, 1);
    site.nextThird();
    site.signalDaemon("STOP");
    site.await(
        "five silent seconds",
        () ->
            !site.pool
                .run("find", RUN_DIR + "/htcondor-jobs", "-not", "-newermt", "5 seconds ago")
                .text()
                .isEmpty());
    site.nextThird();
    History history = site.history(job);
    history.has("GPUsUsage", 1.5, 0.1);
    history.has("GPUsEnergyUsage", WATTS * history.seconds(), 0.1);
    assertThat(history.number("GPUsCoverageUsage")).isBetween(0.1, 0.9);
    run(site, 2).wasNotSeen();

    site.signalDaemon("CONT");
    site.await("the record's end", () -> !site.record(job).get("end").isJsonNull());
    assertThat(site.record(job).get("complete").getAsBoolean()).isFalse();
  }
}
