package gpukeeper.system.htcondor;

import static gpukeeper.system.htcondor.AccountedPool.IDLE_WATTS;
import static gpukeeper.system.htcondor.AccountedPool.RUN_DIR;
import static gpukeeper.system.htcondor.AccountedPool.STATE_DIR;
import static gpukeeper.system.htcondor.SiteJobs.isTimedExactly;
import static gpukeeper.system.htcondor.SiteJobs.onlyRecord;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.Outcome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The startd has pids and paths of its own, and an unprivileged daemon runs outside. */
@Execution(ExecutionMode.CONCURRENT)
@Tag("long")
class CondorInContainerIT {
  private static final String INNER_RUN_DIR = "/run/inner";

  @ParameterizedTest
  @EnumSource
  void jobsAreAccountedThroughItsVolumes(DebianRoot root, @TempDir Path shared) throws IOException {
    try (AccountedPool site = new AccountedPool(root, shared, 1, "")) {
      SiteJobs.allowContainers(site, shared);
      site.pool.run("condor_off", "-fast", "-daemon", "startd").text();
      awaitNoStartd(site);
      site.pool.write(
          "/etc/condor/config.d/50-gpukeeper.conf",
          site.pool.run("gpukeeper", "setup", "htcondor", "--run-dir", INNER_RUN_DIR).text()
              + "\n");
      site.pool.run("install", "-d", "-o", "condor", "/srv/lock", "/var/log/inner").text();
      // As an HTCondor that once ran on the host would have left it.
      site.pool.write(site.slotsFile(), "gpukeeper-slots 1\n");
      site.pool.run("chown", "condor", site.slotsFile()).text();
      Path log = site.launchDaemon("bob");

      startContainer(site);
      site.await("the complaint", () -> Files.readString(log).contains("are not accounted for"));
      assertThat(Files.readString(log)).doesNotContain("Accounting for");
      site.await("doctor to fail", () -> doctorOutside(site).status() == 1);
      for (Outcome doctor : List.of(doctorInside(site), doctorOutside(site))) {
        assertThat(doctor.status()).isOne();
        assertThat(doctor.out()).containsIgnoringWhitespaces("make that folder a volume");
      }

      site.pool.run("kill", "-KILL", innerMaster(site)).text();
      awaitNoStartd(site);
      startContainer(site, "/srv/lock", "/run/lock/condor");
      site.await("the daemon", () -> Files.readString(log).contains("Accounting for"));
      String job = site.submit(site.load(11, 75, 240, 3_000), 1, true);
      site.watchFor(job, 9);
      assertThat(site.api("stray_processes")).isEmpty();
      History history = site.history(job);
      history.isExactly(0.75, IDLE_WATTS + 240, 3_000);
      isTimedExactly(onlyRecord(site, job), history);
      onlyRecord(site, site.submit("/bin/true", 1, false));
      assertThat(site.api("jobs")).hasSize(2);
      assertThat(doctorInside(site).out()).contains("follows this startd").doesNotContain("volume");
      Outcome outside = doctorOutside(site);
      assertThat(outside.status()).as(outside.out()).isZero();
    }
  }

  private static void startContainer(AccountedPool site, String... volumes) {
    List<String> words = new ArrayList<>(List.of("/rig/condor/container.sh"));
    words.addAll(List.of(RUN_DIR, INNER_RUN_DIR, "/var/log/inner", "/var/log/condor"));
    words.addAll(List.of(volumes));
    site.pool.run(words.toArray(String[]::new)).text();
  }

  private static void awaitNoStartd(AccountedPool site) {
    site.await(
        "the startd's end", () -> site.pool.run("pgrep", "-x", "condor_startd").status() != 0);
  }

  private static String innerMaster(AccountedPool site) {
    return site.pool.run("pgrep", "--newest", "-x", "condor_master").text();
  }

  private static Outcome doctorInside(AccountedPool site) {
    return site.pool.run(
        "nsenter",
        "--target",
        innerMaster(site),
        "--mount",
        "--pid",
        "gpukeeper",
        "doctor",
        "--scheduler",
        "htcondor",
        "--run-dir",
        INNER_RUN_DIR,
        "--state-dir",
        STATE_DIR);
  }

  /** As on a host that has no scheduler's programs. */
  private static Outcome doctorOutside(AccountedPool site) {
    String hide = "mount --bind /dev/null /usr/bin/condor_config_val && exec \"$@\"";
    return site.pool.run(
        "unshare",
        "--mount",
        "sh",
        "-c",
        hide,
        "sh",
        "gpukeeper",
        "doctor",
        "--run-dir",
        RUN_DIR,
        "--state-dir",
        STATE_DIR);
  }
}
