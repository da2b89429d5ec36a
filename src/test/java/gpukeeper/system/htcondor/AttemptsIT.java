package gpukeeper.system.htcondor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import gpukeeper.system.rig.CondorPool;
import gpukeeper.system.rig.DebianRoot;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Jobs that come back to their queue in each way, and then run where gpukeeper does not. */
@Execution(ExecutionMode.CONCURRENT)
@Order(2)
class AttemptsIT {
  private static final String JOB =
      """
      #!/bin/sh
      [ ! -e /tmp/again ] || exec touch result.dat
      trap 'exit 0' TERM
      status=$1
      shift
      "$@" &
      wait
      exit $status
      """;
  private static final String FIGURES =
      "GPUsUsage GPUsAverageUsage GPUsMemoryUsage GPUsEnergyUsage GPUsMeanPowerUsage"
          + " GPUsPeakPowerUsage GPUsCoverageUsage GPUsFaultUsage GPUsSecondsUsage GPUsHeldUsage"
          + " GPUsEachUsage GPUsMemoryTotalUsage RecentGPUsUsage GPUsIdleUsage";

  private AccountedPool site;
  private CondorPool pool;

  @ParameterizedTest
  @EnumSource
  void figuresEndWithTheirAttempt(DebianRoot root, @TempDir Path shared) throws IOException {
    try (AccountedPool started =
        new AccountedPool(root, shared, 5, "JOB_EPOCH_HISTORY = $(LOG)/epochs")) {
      site = started;
      pool = site.pool;
      pool.writeProgram("/usr/local/bin/job", JOB);
      site.setUp();
      site.startDaemon("bob");

      String evicted = submit(0, 3600, "");
      String failed = submit(1, 4, "max_retries = 1");
      String repeated = submit(0, 4, "on_exit_remove = NumJobCompletions > 1");
      String held = submit(0, 4, "transfer_output_files = result.dat");
      String done = submit(0, 4, "max_retries = 1");
      site.watchFor(evicted, 4);
      pool.run("condor_vacate_job", evicted).text();
      assertThat(site.history(done).ad().get("GPUsCoverageUsage")).isEqualTo("1.0");
      List<String> jobs = List.of(evicted, failed, repeated, held);
      for (String job : jobs) {
        site.await("job " + job + " to be back", () -> ask("q", job, "JobStatus").matches("[15]"));
        assertThat(ask("q", job, "GPUsCoverageUsage")).as(job).isEqualTo("1.0");
      }

      pool.run("mv", "/etc/condor/config.d/50-gpukeeper.conf", "/tmp/again").text();
      pool.reconfigure();
      pool.run("condor_qedit", "alice", "Again", "true").text();
      pool.run("condor_release", held).text();
      pool.run("condor_reschedule").text();
      jobs.forEach(this::showsItsFiguresOnlyInItsFirstEpoch);
    }
  }

  private void showsItsFiguresOnlyInItsFirstEpoch(String job) {
    pool.awaitHistory(job, AccountedPool.PATIENCE);
    assertThat(ask("history", job, FIGURES).split(" ", -1)).as(job).containsOnly("undefined");
    List<String> epochs =
        ask("history -epochs", job, "GPUsAttemptUsage==JobCurrentStartDate GPUsUsage")
            .lines()
            .toList();
    assertThat(epochs).as(job).hasSize(2).startsWith("false undefined");
    assertThat(Double.parseDouble(epochs.get(1).replace("true ", ""))).isCloseTo(0.75, within(0.2));
  }

  private String submit(int status, int seconds, String lines) {
    String command = "/usr/local/bin/job " + status + " " + site.load(seconds, 75, 240, 1000);
    return site.submit(
        command, 1, true, "requirements = NumJobStarts == 0 || MY.Again =?= true", lines);
  }

  private String ask(String tool, String job, String attributes) {
    return pool.run(("condor_" + tool + " " + job + " -af " + attributes).split(" ", -1)).text();
  }
}
