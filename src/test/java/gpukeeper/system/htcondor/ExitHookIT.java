package gpukeeper.system.htcondor;

import static gpukeeper.system.htcondor.AccountedPool.IDLE_WATTS;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.Sandbox;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** On 23.9, where the last figures come from an exit hook. The GPU is listed by hand. */
class ExitHookIT {
  private static final String SITE_HOOKS =
      """
      STARTER_DEFAULT_JOB_HOOK_KEYWORD = SITE
      SITE_HOOK_PREPARE_JOB = /usr/local/bin/prepare
      MACHINE_RESOURCE_INVENTORY_GPUs =
      MACHINE_RESOURCE_GPUs = CUDA0
      USE_PID_NAMESPACES = true
      """;

  @Test
  void hookServesBesideTheSitesOwnAndMayGoMissing(@TempDir Path shared) throws IOException {
    try (AccountedPool site = new AccountedPool(DebianRoot.TRIXIE, shared, 1, SITE_HOOKS)) {
      site.pool.writeProgram(
          "/usr/local/bin/prepare", "#!/bin/sh\nsleep 2\necho >>/tmp/prepared\n");
      site.setUp("--update-ad", "on");
      site.startDaemon("bob");

      run(site, site.load(4, 75, 240, 1000)).isExactly(0.75, IDLE_WATTS + 240, 1000);
      assertThat(site.pool.run("cat", "/tmp/prepared").out()).isEqualTo("\n");
      aPipeInTheSandboxDoesNotBlockTheHook(site);
      runsBetweenCheckpointsAddUp(site);
      theSitesExitHookStaysAndCanCallOurs(site);

      site.pool.run("rm", "/etc/condor/config.d/30-site.conf").text();
      site.pool.run("mount", "-t", "tmpfs", "none", Sandbox.TREE + "/libexec").text();
      site.pool.reconfigure();
      assertThat(run(site, site.load(1, 75, 240, 1000)).seconds()).isGreaterThan(0.9);
    }
  }

  private static History run(AccountedPool site, String command, String... more) {
    return site.history(site.submit(command, 1, true, more));
  }

  /**
   * Run by hand, since HTCondor's starter would itself block on that pipe. It has no exit status,
   * like a job that the guard refused, so it waits for no verdict either.
   */
  private static void aPipeInTheSandboxDoesNotBlockTheHook(AccountedPool site) {
    String script =
        "mkdir dir_1 && cd dir_1 && mkfifo .update.ad && _CONDOR_AssignedGPUs=CUDA0 timeout 10"
            + " \"$0\" && test -f .update.ad && cat .update.ad";
    assertThat(
            site.pool
                .runAs("alice", "sh", "-c", script, Sandbox.TREE + "/libexec/gpukeeper-job-exit")
                .text())
        .endsWith("GPUsCoverageUsage = 0.000\nGPUsFaultUsage = undefined");
  }

  private static void runsBetweenCheckpointsAddUp(AccountedPool site) {
    site.pool.writeProgram(
        "/usr/local/bin/twice",
        "#!/bin/sh\n[ ! -e saved ] || exec %s\n%s >saved\nexit 85\n"
            .formatted(site.load(4, 100, 240, 1000), site.load(4, 50, 240, 3000)));
    History history = run(site, "/usr/local/bin/twice", "checkpoint_exit_code = 85");
    history.has("GPUsUsage", 0.75, 0.1);
    history.has("GPUsEnergyUsage", 8 * (IDLE_WATTS + 240), 0.1);
    history.has("GPUsMemoryUsage", 3000, 0);
  }

  private static void theSitesExitHookStaysAndCanCallOurs(AccountedPool site) {
    site.pool.writeProgram(
        "/usr/local/bin/leave",
        "#!/bin/sh\n" + Sandbox.TREE + "/libexec/gpukeeper-job-exit\nsleep 5\ntouch /tmp/left\n");
    // The startd replaces the hook's file meanwhile, as it may during a long transfer.
    site.pool.configure(
        "30-site.conf", "SITE_HOOK_JOB_EXIT = /usr/local/bin/leave\nUPDATE_INTERVAL = 1");
    History history = run(site, site.load(4, 75, 240, 1000));
    history.isExactly(0.75, IDLE_WATTS + 240, 1000);
    assertThat(history.ad()).containsEntry("GPUsCoverageUsage", "1.0");
    assertThat(site.pool.run("ls", "/tmp/left").lines()).isEqualTo(List.of("/tmp/left"));
  }
}
