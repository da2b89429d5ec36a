package gpukeeper.system.htcondor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import gpukeeper.system.rig.DebianRoot;
import gpukeeper.testing.Docs;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** The docs' hold policy, with a limit of seconds and updates to match. */
@Execution(ExecutionMode.CONCURRENT)
@Order(2)
class IdleHoldIT {
  private static final int LIMIT = 12;
  private static final String CONFIGURATION =
      Docs.block("htcondor.md", "GPU_IDLE_LIMIT")
          + """
          GPU_IDLE_LIMIT = %d
          UPDATE_INTERVAL = 3
          STARTER_UPDATE_INTERVAL = 2
          SHADOW_QUEUE_UPDATE_INTERVAL = 2
          PERIODIC_EXPR_INTERVAL = 1
          """
              .formatted(LIMIT);

  @TempDir Path shared;
  private AccountedPool site;

  @Test
  void onTheHookRoute() throws IOException {
    onlyAJobThatIsSeenIdleIsHeld(DebianRoot.TRIXIE);
  }

  @Test
  @Tag("long")
  void onTheSandboxRoute() throws IOException {
    onlyAJobThatIsSeenIdleIsHeld(DebianRoot.FORKY);
  }

  private void onlyAJobThatIsSeenIdleIsHeld(DebianRoot root) throws IOException {
    try (AccountedPool started = new AccountedPool(root, shared, 2, CONFIGURATION)) {
      site = started;
      site.setUp();
      site.startDaemon("bob");
      String busy = site.submit(site.steeredLoad(75, 240, 1000), 1, true);
      String idle = site.submit("/bin/sleep 3600", 1, true);
      // Without a GPU nothing replaces these, as when a node's updates have stopped.
      String stale =
          site.submit(
              "/bin/sleep 3600",
              0,
              true,
              "+GPUsIdleUsage = 9999",
              "+GPUsAttemptUsage = JobCurrentStartDate",
              "+GPUsUpdatedUsage = QDate - 3600");

      site.await("the hold", () -> queued(idle, "JobStatus").equals("5"));
      assertThat(queued(idle, "HoldReason"))
          .matches("The job did no work on its GPUs for \\d+ minutes\\. .*");
      assertThat(Integer.valueOf(queued(idle, "GPUsIdleUsage"))).isGreaterThan(LIMIT);
      site.await("the busy job's figures", () -> queued(busy, "GPUsIdleUsage").matches("\\d"));
      assertThat(Double.valueOf(queued(busy, "RecentGPUsUsage"))).isCloseTo(0.75, within(0.1));

      // The next attempt begins with this one's figures in its ad, and gets none of its own.
      site.signalDaemon("STOP");
      site.pool.run("condor_release", idle).text();
      site.pool.run("condor_reschedule").text();
      String outlasted = "NumJobStarts == 2 && time() - JobCurrentStartDate > " + (LIMIT + 8);
      site.await("its next attempt to age", () -> queued(idle, outlasted).equals("true"));
      site.await("the figures to go", () -> queued(busy, "GPUsIdleUsage").equals("undefined"));
      assertThat(List.of(idle, busy, stale))
          .map(job -> queued(job, "strcat(JobStatus, \" \", NumShadowStarts)"))
          .containsExactly("2 2", "2 1", "2 1");
    }
  }

  private String queued(String job, String expression) {
    return site.pool.run("condor_q", job, "-af", expression).text();
  }
}
