package gpukeeper.system.htcondor;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.CondorPool;
import gpukeeper.system.rig.DebianRoot;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** A real pool, configured by nothing but the output of {@code setup htcondor}. */
@Execution(ExecutionMode.CONCURRENT)
@Order(2)
class CondorSnapshotIT {
  private static final Duration PATIENCE = Duration.ofSeconds(90);

  private static final String FAILED_SUPPLY =
      """
      Sensor ID              : PS2 Status (0x2)
       Entity ID             : 10.2 (Power Supply)
       Sensor Type (Discrete): Power Supply (0x08)
       Sensor Reading        : 0h
       States Asserted       : Power Supply
                               [Failure detected]
      """;

  private static final String JOB =
      """
      executable = /bin/true
      requirements = GpuStatsStale =?= false && GpuStatsPowerWatts > %d
      queue
      """;

  @TempDir Path dir;

  @Test
  void slotFollowsTheDaemonFromBeforeItsStartToAfterItsEnd() throws IOException {
    DebianRoot root = DebianRoot.FORKY;
    Path shared = Files.createDirectory(dir.resolve("shared"));
    Path bmc = Files.writeString(dir.resolve("sensors"), FAILED_SUPPLY);
    StandIn nvml = StandIn.withGpus(dir, 2);
    nvml.gpu(0).watts(300);
    nvml.gpu(1).watts(200);
    try (Daemon daemon =
            Daemon.on(nvml)
                .flag("--run-dir", shared.resolve("it's a $(run) folder"))
                .withoutEnv("GPUKEEPER_IPMI_ENABLED")
                .config("ipmi: {interval: 1s, command: [sh, -c, 'cat \"$0\"', '" + bmc + "']}");
        CondorPool plain = CondorPool.start(root, 2, "");
        CondorPool pool = CondorPool.start(root, 2, setup(plain, daemon.runDir()), shared)) {
      assertThat(pool.status("GpuStatsStale", "GpuStatsLastRun")).containsExactly("true undefined");

      daemon.start();
      awaitSlot(
          pool,
          "false 500.0 200.0 true",
          "GpuStatsStale",
          "GpuStatsPowerWatts",
          "GpuStatsGpu1PowerPeakWatts",
          "PowerOrCoolingFault");

      // What leaves the file must leave the slot, but a silent BMC ends no fault.
      nvml.gpu(1).fallsOffTheBus();
      Files.delete(bmc);
      awaitSlot(
          pool,
          "false 300.0 undefined true",
          "GpuStatsHealthy",
          "GpuStatsPowerWatts",
          "GpuStatsGpu1PowerPeakWatts",
          "PowerOrCoolingFault");
      // The collector learns of a verdict at once, and of nothing else.
      pool.await("the verdict", PATIENCE, () -> pool.status("GpuStatsHealth").contains("failed"));
      pool.await(
          "the later verdict on the BMC",
          PATIENCE,
          () -> pool.status("GpuStatsSummary").get(0).contains("source-gone"));
      int extra = updates(pool) - updates(plain);
      // Two readings, since an update for the first would take a second to arrive.
      for (int watts : List.of(305, 310)) {
        nvml.gpu(0).watts(watts);
        awaitSlot(pool, watts + ".0", "GpuStatsPowerWatts");
      }
      assertThat(updates(pool) - updates(plain)).isLessThanOrEqualTo(extra);

      // This brings the collector's next update forward from five minutes.
      pool.reconfigure();
      pool.await(
          "the collector", PATIENCE, () -> pool.status("GpuStatsPowerWatts").contains("310.0"));
      assertThat(pool.status("GpuStatsStale", "GpuStatsFenced"))
          .containsExactly("false " + nvml.gpu(1).uuid().substring(0, 12));
      assertThat(pool.runAs("alice", "gpukeeper", "fleet", "--scheduler=htcondor").text())
          .contains("FAILED: lost (1)", "1 " + nvml.gpu(1).uuid().substring(0, 12), "WHOLE NODE");
      String tooDemanding = pool.submit(JOB.formatted(400));
      assertThat(pool.runJob(JOB.formatted(300))).containsEntry("ExitCode", "0");
      assertThat(pool.run("condor_q", tooDemanding, "-af", "JobStatus", "NumJobStarts").text())
          .isEqualTo("1 0");

      daemon.terminate();
      awaitSlot(
          pool, "true false undefined", "GpuStatsStale", "GpuStatsHealthy", "GpuStatsPowerWatts");
      awaitSlot(pool, nvml.gpu(1).uuid().substring(0, 12), "GpuStatsFenced");
      Files.delete(daemon.runDir().resolve("machine.ad"));
      awaitSlot(pool, "false undefined", "GpuStatsHealthy", "GpuStatsFenced");
    }
  }

  private static String setup(CondorPool installed, Path runFolder) {
    return installed
        .run("gpukeeper", "setup", "htcondor", "--run-dir", runFolder.toString())
        .text();
  }

  /** Asks the startd itself, whose ad the collector gets only every few minutes. */
  private static void awaitSlot(CondorPool pool, String values, String... attributes) {
    List<String> command =
        new ArrayList<>(List.of("condor_status", "-direct", "node1.test", "-af"));
    command.addAll(List.of(attributes));
    pool.await(
        List.of(attributes) + " to be " + values,
        PATIENCE,
        () ->
            pool.run(command.toArray(String[]::new))
                .out()
                .lines()
                .distinct()
                .toList()
                .equals(List.of(values)));
  }

  /** How many updates of the slot the collector has had since the pool started. */
  private static int updates(CondorPool pool) {
    return Integer.parseInt(pool.status("UpdatesTotal").get(0));
  }
}
