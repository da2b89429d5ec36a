package gpukeeper.system.htcondor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.google.gson.JsonObject;
import gpukeeper.jobs.JobUsage;
import gpukeeper.testing.Cli;
import gpukeeper.testing.Unchecked;
import gpukeeper.util.Json;
import java.nio.file.Path;

/** What the tests of unusual sites do with their jobs. */
final class SiteJobs {
  private SiteJobs() {}

  /** Has the load name itself to the driver by its pid outside any container. */
  static void allowContainers(AccountedPool site, Path shared) {
    Cli build =
        Cli.run(
            new ProcessBuilder(
                "gcc",
                "-Dgetpid=outer_pid",
                "-o",
                shared + "/gpu_job",
                "src/test/c/job/gpu_job.c",
                "src/test/c/job/outer_pid.c"));
    assertThat(build.status()).as(build.err()).isZero();
    site.pool.run("chmod", "a+rx", shared + "/gpu_job").text();
    site.pool.run("mount", "--mkdir", "-t", "proc", "proc", "/outer-proc").text();
  }

  /** Waits for its end. */
  static JobUsage onlyRecord(AccountedPool site, String job) {
    site.await("the end of job " + job, () -> !site.record(job).get("end").isJsonNull());
    assertThat(site.records(job)).hasSize(1);
    return parse(site.record(job));
  }

  static JobUsage parse(JsonObject record) {
    return Unchecked.io(() -> Json.parse(record.toString(), JobUsage.class));
  }

  /** The record has the load's own time, all of it seen, and not the seconds before or after. */
  static void isTimedExactly(JobUsage record, History history) {
    assertThat(record.seconds())
        .isCloseTo(history.seconds(), within(0.5 + history.tolerance() * history.seconds()));
    assertThat(record.complete()).as("%s", record).isTrue();
  }
}
