package gpukeeper.system.htcondor;

import static gpukeeper.system.htcondor.AccountedPool.IDLE_WATTS;
import static gpukeeper.system.htcondor.SiteJobs.isTimedExactly;
import static gpukeeper.system.htcondor.SiteJobs.onlyRecord;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import gpukeeper.system.rig.DebianRoot;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/**
 * A real starter, with the stand-ins for Docker's command line and engine in {@code rigs/docker}.
 */
@Execution(ExecutionMode.CONCURRENT)
class DockerUniverseIT {
  private static final String DOCKER =
      """
      DOCKER = /rig/docker/docker
      DOCKER_PERFORM_TEST = false
      GPU_DISCOVERY_EXTRA = $(GPU_DISCOVERY_EXTRA) -repeat 2
      """;
  private static final String IN_DOCKER = "universe = docker\ndocker_image = debian";

  @Test
  void aJobIsItsContainer(@TempDir Path shared) throws IOException {
    try (AccountedPool site = new AccountedPool(DebianRoot.TRIXIE, shared, 1, DOCKER)) {
      thePullIsNotTheJob(site, shared);
    }
  }

  /** 23.9 collapses repeated ids, so only the newer release can share. */
  @Test
  @Tag("long")
  void aSharedGpuIsDividedByTheContainersProcesses(@TempDir Path shared) throws IOException {
    try (AccountedPool site =
        new AccountedPool(DebianRoot.FORKY, shared, 1, DOCKER + "USE_PROCESS_GROUPS = false")) {
      thePullIsNotTheJob(site, shared);
      String heavy = site.submit(site.load(20, 60, 180, 8_000), 1, true, IN_DOCKER);
      site.record(heavy);
      String light = site.submit(site.load(10, 20, 60, 2_000), 1, true, IN_DOCKER);

      site.history(light).has("GPUsMemoryUsage", 2_000, 0);
      assertThat(onlyRecord(site, light).shared()).isTrue();
      assertThat(onlyRecord(site, light).usage()).isCloseTo(0.2, within(0.05));
      assertThat(onlyRecord(site, heavy).usage()).isCloseTo(0.6, within(0.06));
    }
  }

  private static void thePullIsNotTheJob(AccountedPool site, Path shared) throws IOException {
    SiteJobs.allowContainers(site, shared);
    site.pool.run("/rig/docker/engine.sh", "start").text();
    site.setUp();
    site.startDaemon("bob");
    String job = site.submit(site.load(11, 100, 240, 3_000), 1, true, IN_DOCKER);
    site.await(
        "the container's end",
        () -> {
          assertThat(site.api("stray_processes")).isEmpty();
          return !site.record(job).get("end").isJsonNull();
        });

    History history = site.history(job);
    history.isAbout(1, IDLE_WATTS + 240, 3_000, 0.03 + history.tolerance());
    isTimedExactly(onlyRecord(site, job), history);
  }
}
