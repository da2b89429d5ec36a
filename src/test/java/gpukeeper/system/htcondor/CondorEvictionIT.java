package gpukeeper.system.htcondor;

import static gpukeeper.system.htcondor.FencedPool.id;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.CondorPool;
import gpukeeper.system.rig.DebianRoot;
import gpukeeper.testing.StandIn;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** {@code enforce.evict} on real pools. */
@Execution(ExecutionMode.CONCURRENT)
class CondorEvictionIT {
  /** One claim that starts payload after payload on its GPU, and ends on SIGTERM. */
  private static final String PILOT =
      "trap 'touch warned; exit' TERM; while :; do echo $gpu >>payloads; sleep 0.3; done";

  private static final String HUNG = "trap '' TERM; while :; do sleep 1; done";

  private static final String JOB =
      """
      executable = /job-%s
      should_transfer_files = no
      request_gpus = 1
      %s
      queue
      """;

  @Test
  void onHtcondor23(@TempDir Path dir) {
    onlyTheJobsOnFailedCardsThatCanRunAgainAreRequeued(DebianRoot.TRIXIE, dir);
  }

  @Test
  @Tag("long")
  void onHtcondor25(@TempDir Path dir) {
    onlyTheJobsOnFailedCardsThatCanRunAgainAreRequeued(DebianRoot.FORKY, dir);
  }

  private void onlyTheJobsOnFailedCardsThatCanRunAgainAreRequeued(DebianRoot root, Path dir) {
    StandIn nvml = FencedPool.cards(dir, 6);
    nvml.mesh(4, nvml.gpu(5), nvml.gpu(4));
    String site = "MAXJOBRETIREMENTTIME = 1000 * (TARGET.Patient ?: 0)";
    try (FencedPool node = new FencedPool(root, dir, nvml, site)) {
      CondorPool pool = node.pool;
      node.daemon.start();
      // Each gets the next GPU.
      String pilot = start(node, PILOT, "periodic_remove = NumJobStarts > 10");
      String onPeer = start(node, HUNG, "");
      String onQuarantined = start(node, "exec sleep 999", "");
      String hung = start(node, HUNG, "MY.Patient = 1");
      String removed = start(node, HUNG, "periodic_remove = JobStatus == 1 && NumJobStarts > 0");
      String once = start(node, HUNG, "requirements = NumJobStarts == 0");
      assertThat(node.started()).containsExactly(id(0), id(1), id(2), id(3), id(4), id(5));
      node.gpukeeper("quarantine", id(2), "--reason", "noisy fan").text();
      List.of(0, 3, 4, 5).forEach(node::lose);

      assertThat(node.enforce()).contains("pool as " + id(1)).doesNotContain("condor_vacate");
      node.doctor().broken("evict", "Job " + pilot, "Set enforce.evict");

      node.settings("enforce: {evict: true}\nrule: {xid-79: degraded}");
      assertThat(node.enforce()).doesNotContain("condor_vacate");

      node.settings("enforce: {evict: true}");
      assertThat(node.gpukeeper("enforce", "--scheduler", "htcondor", "--dry-run").text())
          .contains("would run: condor_vacate", "slot1_1@node1.test would be evicted");
      assertThat(pool.run("test", "-e", "/home/alice/warned").status()).isEqualTo(1);

      assertThat(node.enforce())
          .containsPattern("Job " + removed + " .* It stays")
          .containsPattern("Job " + once + " .* It stays");
      long fed = payloadsOnFirstGpu(pool);
      assertThat(pool.run("test", "-e", "/home/alice/warned").status()).isZero();
      pool.await(
          "both to wait in the queue",
          FencedPool.PATIENCE,
          () -> pool.run("condor_q", pilot, hung, "-af", "JobStatus").text().equals("1\n1"));
      assertThat(payloadsOnFirstGpu(pool)).isPositive().isEqualTo(fed);
      assertThat(
              pool.run(
                      "condor_q",
                      onPeer,
                      onQuarantined,
                      removed,
                      once,
                      "-af",
                      "JobStatus",
                      "JobRunCount")
                  .lines())
          .containsExactly("2 1", "2 1", "2 1", "2 1");

      assertThat(node.enforce()).doesNotContain("condor_vacate");
      assertThat(node.daemon.cli("history", "--json", id(0)).out())
          .containsOnlyOnce("htcondor-evict")
          .contains("Job " + pilot);
      assertThat(node.daemon.cli("history", "--json", id(3)).out()).contains("Job " + hung);

      pool.run("condor_rm", onQuarantined).text();
      node.gpukeeper("release", id(2)).text();
      node.enforce();
      assertThat(node.awaitStartedAfterRequeue(7).get(6)).isEqualTo(id(2));

      node.failSwitch();
      node.doctor().broken("evict", "Job " + onPeer, "evicts it");
      assertThat(node.enforce()).containsPattern("Job " + onPeer + " .* was evicted");
    }
  }

  @ParameterizedTest
  @EnumSource
  void aJobThatIsStillFetchingItsInputGoesBackToItsQueue(DebianRoot root, @TempDir Path dir) {
    try (FencedPool node = new FencedPool(root, dir, FencedPool.cards(dir, 4), "")) {
      CondorPool pool = node.pool;
      node.daemon.start();
      // Stands for a slow transfer.
      pool.writeProgram("/usr/local/bin/slow", "#!/bin/sh\nuntil [ -e /go ]; do sleep 0.2; done\n");
      pool.configure(
          "40-site.conf",
          """
          STARTER_DEFAULT_JOB_HOOK_KEYWORD = SITE
          SITE_HOOK_PREPARE_JOB_BEFORE_TRANSFER = /usr/local/bin/slow
          """);
      node.setUp();
      String job =
          pool.submit(
              """
              executable = /bin/sh
              transfer_executable = false
              arguments = "-c 'echo $_CONDOR_AssignedGPUs >>/home/alice/started'"
              should_transfer_files = yes
              request_gpus = 1
              log = job.log
              queue
              """);
      pool.await(
          "the transfer", FencedPool.PATIENCE, () -> pool.run("pgrep", "-x", "slow").status() == 0);
      node.lose(0);
      node.enforce();

      node.letJobsEnd();
      // When it starts again is up to the schedd, and 25.14's can overlook it for minutes.
      pool.await(
          "its return to the queue",
          FencedPool.PATIENCE,
          () -> pool.run("cat", "/home/alice/job.log").out().contains("was evicted"));
      assertThat(node.started()).doesNotContain(id(0));
      assertThat(pool.run("condor_q", job, "-af", "JobStatus").text()).isNotEqualTo("5");
      assertThat(pool.run("cat", "/home/alice/job.log").text())
          .contains("fenced before the job began")
          .doesNotContain("was held");

      pool.run("condor_rm", job);
      node.awaitEnds();
      // Its exit hook can keep the slot for seconds after the queue has let it go.
      pool.await(
          "its starter's end",
          FencedPool.PATIENCE,
          () -> pool.run("pgrep", "-x", "condor_starter").status() == 1);
      jobsThatWouldOnlyLoseByAnEvictionStay(node);
    }
  }

  private static void jobsThatWouldOnlyLoseByAnEvictionStay(FencedPool node) {
    CondorPool pool = node.pool;
    String breaker = start(node, HUNG, "MY.NumJobStarts = 4");
    String once = start(node, HUNG, "periodic_remove = NumJobStarts > 1");
    String done =
        start(
            node,
            "until [ -e /end ]; do sleep 0.2; done",
            "should_transfer_files = yes\ntransfer_executable = false");
    // Its output cannot leave while its shadow is stopped.
    String shadow = pool.run("pgrep", "-f", "^condor_shadow.* " + done + " ").text();
    pool.run("kill", "-STOP", shadow).text();
    String program = "/job-" + (node.started().size() - 1);
    pool.write("/end", "");
    pool.await(
        "its end", FencedPool.PATIENCE, () -> pool.run("pgrep", "-f", program).status() == 1);
    List.of(1, 2, 3).forEach(node::lose);
    node.settings("enforce: {evict: true}");

    assertThat(node.enforce())
        .containsPattern("Job " + breaker + " .* has had 5 starts")
        .containsPattern("Job " + once + " .* a second time")
        .containsPattern("Job " + done + " .* has ended")
        .doesNotContain("condor_vacate");
    pool.run("kill", "-CONT", shadow).text();
    assertThat(pool.awaitHistory(done, FencedPool.PATIENCE))
        .containsEntry("ExitCode", "0")
        .containsEntry("NumJobStarts", "1");
  }

  private static String start(FencedPool node, String script, String lines) {
    int before = node.started().size();
    node.pool.writeProgram(
        "/job-" + before,
        "#!/bin/sh\ngpu=$_CONDOR_AssignedGPUs\necho $gpu >>/home/alice/started\n" + script + "\n");
    String job = node.pool.submit(JOB.formatted(before, lines));
    node.awaitStarted(before + 1);
    return job;
  }

  private static long payloadsOnFirstGpu(CondorPool pool) {
    return pool.run("cat", "/home/alice/payloads").lines().stream().filter(id(0)::equals).count();
  }
}
