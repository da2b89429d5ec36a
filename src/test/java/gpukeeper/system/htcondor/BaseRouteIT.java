package gpukeeper.system.htcondor;

import static gpukeeper.system.htcondor.AccountedPool.IDLE_WATTS;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.DebianRoot;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** With the switch off, figures reach a job only through the startd's own updates. */
@Execution(ExecutionMode.CONCURRENT)
@Order(2)
class BaseRouteIT {
  private static final int WATTS = 2 * (IDLE_WATTS + 240);

  @TempDir Path shared;

  @Test
  void withIndicesOnTheNewerVersion() throws IOException {
    cronAdsAloneGiveRightFiguresOrSayThatTheyAreOld(DebianRoot.FORKY, "-by-index");
  }

  @Test
  @Tag("long")
  void withUuidsOnTheOlderVersion() throws IOException {
    cronAdsAloneGiveRightFiguresOrSayThatTheyAreOld(DebianRoot.TRIXIE, "-uuid");
  }

  private void cronAdsAloneGiveRightFiguresOrSayThatTheyAreOld(DebianRoot root, String idFlag)
      throws IOException {
    String configuration =
        "ADVERTISE_CMR_UPTIME_SECONDS = true\nGPU_DISCOVERY_EXTRA = $(GPU_DISCOVERY_EXTRA) "
            + idFlag;
    try (AccountedPool site = new AccountedPool(root, shared, 2, configuration)) {
      site.setUp("--update-ad", "off");
      site.startDaemon("bob");
      site.await("the GPUs' first ads", () -> direct(site, "UptimeGPUsSeconds").equals("0.0"));

      String job = site.submit(site.steeredLoad(75, 240, 30_000), 2, true);
      String next = site.submit(site.load(3, 10, 10, 100), 2, true);
      site.watchFor(job, 1);
      site.nextThird();
      // The startd's own arithmetic gives the slot a peak sooner, but no GPUsUsage.
      site.await("the job's own ad", () -> direct(site, "GPUsUsage").matches("(?s).*\\d.*"));
      // This stands for the update that comes every five minutes.
      site.pool.reconfigure();
      site.nextThird();
      site.watchFor(job, 12);
      site.nextThird();

      History history = site.history(job);
      history.isAbout(1.5, WATTS, 30_000, 0.08);
      assertThat(history.number("GPUsCoverageUsage")).isBetween(0.25, 0.98);
      String details =
          "GPUsAttemptUsage == JobCurrentStartDate && GPUsHeldUsage == 2 && GPUsIdleUsage < 5 &&"
              + " size(split(GPUsEachUsage, \",\")) == 2 && GPUsMemoryTotalUsage > 30000 &&"
              + " RecentGPUsUsage > 1.3 && round(GPUsSecondsUsage) == ActivationExecutionDuration";
      assertThat(site.pool.run("condor_history", job, "-af", details).text()).isEqualTo("true");
      site.history(next).hasNoFigures();

      double busy = history.seconds() * 1.5 + 3 * 0.2;
      site.await(
          "the GPUs' total",
          () ->
              Math.abs(
                      Double.parseDouble(
                              direct(site, "UptimeGPUsSeconds").lines().findFirst().orElseThrow())
                          - busy)
                  < 1);
      assertThat(direct(site, "DeviceGPUsMemoryPeakUsage")).startsWith("30000");
    }
  }

  /** The partitionable slot's value comes first. */
  private static String direct(AccountedPool site, String attribute) {
    return site.pool.run("condor_status", "-direct", "node1.test", "-af", attribute).text();
  }
}
