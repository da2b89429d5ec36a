package gpukeeper.system.htcondor;

import static gpukeeper.system.htcondor.AccountedPool.IDLE_WATTS;
import static gpukeeper.system.htcondor.SiteJobs.isTimedExactly;
import static gpukeeper.system.htcondor.SiteJobs.onlyRecord;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import gpukeeper.jobs.JobUsage;
import gpukeeper.jobs.JobsState;
import gpukeeper.system.rig.DebianRoot;
import gpukeeper.util.Json;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Sites on which a job has no session of its own. */
@Execution(ExecutionMode.CONCURRENT)
@Tag("long")
class GlideinIT {
  private static final String GLIDEIN = "/home/alice/glidein";

  @ParameterizedTest
  @EnumSource
  void payloadsAreTheJobsOfAGlideinsOwnDaemon(DebianRoot root, @TempDir Path shared)
      throws IOException {
    try (AccountedPool site = new AccountedPool(root, shared, 2, "")) {
      site.setUp();
      site.startDaemon("bob");
      String pilot =
          site.submit(
              "/rig/condor/glidein.sh %s --listen 127.0.0.1:19500 --nvml-library %s --kernel-log %s/kmsg --sys-root %3$s/host"
                  .formatted(GLIDEIN, site.nvml.library(), shared),
              1,
              false,
              "error = glidein.err",
              "environment = GPUKEEPER_IPMI_ENABLED=false");
      site.await(
          "the glidein's daemon",
          () ->
              site.pool.run("grep", "-q", "Accounting for", GLIDEIN + "/log/gpukeeper").status()
                  == 0);
      String neighbour = site.submit(site.steeredLoad(10, 10, 100), 1, false);
      site.record(neighbour);

      String[] load = site.load(11, 75, 240, 3_000).split(" ", 2);
      String description =
          "executable = %s\narguments = %s\nrequest_gpus = 1\noutput = payload\nqueue\n"
              .formatted(load[0], load[1]);
      site.pool.feed("alice", description, inGlidein("condor_submit", "-")).text();
      String[] figures = inGlidein("condor_history", "-af", "GPUsUsage", "GPUsCoverageUsage");
      site.await("the payload", () -> !site.pool.runAs("alice", figures).text().isEmpty());

      String[] history = site.pool.runAs("alice", figures).text().split(" ", 2);
      assertThat(Double.parseDouble(history[0])).isCloseTo(0.75, within(0.04));
      assertThat(history[1]).isEqualTo("1.0");
      JobsState inside = Json.parse(site.pool.get(19500, "/api/v1/jobs").body(), JobsState.class);
      assertThat(inside.jobs()).hasSize(1);
      JobUsage payload = inside.jobs().get(0);
      double seconds =
          Double.parseDouble(site.pool.run("cat", "/home/alice/payload").text().split(" ", 2)[0]);
      assertThat(payload.seconds()).isCloseTo(seconds, within(0.5));
      assertThat(payload.gpus()).isEqualTo(SiteJobs.parse(site.record(pilot)).gpus());
      assertThat(inside.strayProcesses()).isEmpty();
      assertThat(site.api("stray_processes")).isEmpty();

      site.pool.run("touch", GLIDEIN + "/stop").text();
      assertThat(onlyRecord(site, pilot).memoryPeakBytes()).isEqualTo(3_000L << 20);
      assertThat(site.api("jobs")).as("the pilot and its neighbour").hasSize(2);
    }
  }

  private static String[] inGlidein(String... command) {
    return Stream.concat(
            Stream.of("env", "CONDOR_CONFIG=" + GLIDEIN + "/condor_config"), Stream.of(command))
        .toArray(String[]::new);
  }

  /** The stand-in takes its time over {@code apptainer test}, as when it fetches an image. */
  @ParameterizedTest
  @EnumSource
  void withoutProcessGroupsNoHelperIsTheJob(DebianRoot root, @TempDir Path shared)
      throws IOException {
    String configuration = "USE_PROCESS_GROUPS = false\nSINGULARITY = /rig/condor/apptainer";
    try (AccountedPool site = new AccountedPool(root, shared, 2, configuration)) {
      site.setUp();
      site.startDaemon("bob");
      site.pool.runAs("alice", "sh", "-c", "head -c 100M /dev/zero >input && mkdir image").text();
      String load = site.load(5, 75, 240, 3_000);
      for (String job :
          List.of(
              site.submit(load, 1, true, "transfer_input_files = input"),
              site.submit(
                  load,
                  1,
                  true,
                  "universe = container",
                  "container_image = /home/alice/image/",
                  "transfer_container = false"))) {
        History history = site.history(job);
        history.isExactly(0.75, IDLE_WATTS + 240, 3_000);
        isTimedExactly(onlyRecord(site, job), history);
      }
      assertThat(site.pool.log("StarterLog.slot1_1") + site.pool.log("StarterLog.slot1_2"))
          .contains("/rig/condor/apptainer");
    }
  }
}
