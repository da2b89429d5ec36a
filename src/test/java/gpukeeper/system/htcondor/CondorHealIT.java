package gpukeeper.system.htcondor;

import static gpukeeper.system.htcondor.FencedPool.FILE;
import static gpukeeper.system.htcondor.FencedPool.PATIENCE;
import static gpukeeper.system.htcondor.FencedPool.id;
import static gpukeeper.system.htcondor.FencedPool.uuid;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.CondorPool;
import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.Outcome;
import gpukeeper.testing.FakeSmi;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The ladder on real pools. Its commands only write down that they were run. */
@Execution(ExecutionMode.CONCURRENT)
class CondorHealIT {
  static final String SETTINGS =
      """
      enforce: {scheduler: htcondor}
      test: {command: [/usr/local/bin/step, test], duration: 1s}
      htcondor:
        heal: true
        reboot-command: step reboot
        power-cycle-command: step power-cycle
      """;

  /** A test lasts while {@code /hold} exists. */
  static final String STEP =
      """
      #!/bin/sh
      echo "$1" $CUDA_VISIBLE_DEVICES >>"/steps$NODE"
      while [ -e /hold ]; do sleep 0.2; done
      """;

  /** A slot without GPUs, and a policy that evicts a job as soon as START would refuse it. */
  private static final String STRICT_SITE =
      """
      SLOT_TYPE_1 = cpus=15, GPUs=100%, memory=8000, disk=50%, swap=50%
      NUM_SLOTS_TYPE_2 = 1
      SLOT_TYPE_2 = cpus=1, GPUs=0, memory=1000, disk=10%, swap=10%
      SLOT_TYPE_2_PARTITIONABLE = false
      SLOT_TYPE_2_START = TARGET.Owner =!= "bob"
      PREEMPT = START =!= true
      WANT_SUSPEND = false
      POLLING_INTERVAL = 1
      """;

  /** A collector that has no slots gives no turn until these intervals have passed. */
  private static final String SETTLED = "UPDATE_INTERVAL = 5\nMASTER_UPDATE_INTERVAL = 5\n";

  @Test
  void xid119IsResetAndTestedBesideARunningJob(@TempDir Path dir) {
    xid119(DebianRoot.TRIXIE, dir);
  }

  @Test
  @Tag("long")
  void xid119OnTheNewerRelease(@TempDir Path dir) {
    xid119(DebianRoot.FORKY, dir);
  }

  private static void xid119(DebianRoot root, Path dir) {
    try (FencedPool node = healed(root, dir, 2, "")) {
      FakeSmi smi = smi(node, dir);
      node.pool.submit(job("/first-may-end", 1));
      node.awaitStarted(1);
      node.submit(1, 1);
      assertThat(node.awaitStarted(2)).containsExactly(id(0), id(1));

      xid119(node, 0);
      assertThat(node.enforce()).contains("pool as " + id(0), "a job holds it");
      node.awaitSlot("a reset follows when it is free", "GpuStatsHealing");
      assertThat(smi.resets()).isEmpty();

      node.submit(1, 1);
      node.pool.write("/first-may-end", "");
      enforceUntil(node, "passed its test");
      assertThat(smi.resets()).containsExactly(uuid(0));
      assertThat(steps(node)).containsExactly("test " + uuid(0));
      assertThat(node.awaitStartedAfterRequeue(3)).containsExactly(id(0), id(1), id(0));
      node.awaitSlot("undefined", "GpuStatsHealing");
      assertThat(node.pool.run("test", "-e", FILE).status()).isEqualTo(1);

      assertThat(node.pool.run("condor_q", "2.0", "-af", "JobStatus").text()).isEqualTo("2");
      node.letJobsEnd();
      assertThat(node.awaitEnds()).containsOnly("0 1");
    }
  }

  @Test
  void aLostCardGetsADrainARebootAndAPowerCycle(@TempDir Path dir) {
    lostCard(DebianRoot.FORKY, dir);
  }

  @Test
  @Tag("long")
  void aLostCardOnTheOlderRelease(@TempDir Path dir) {
    lostCard(DebianRoot.TRIXIE, dir);
  }

  private static void lostCard(DebianRoot root, Path dir) {
    try (FencedPool node = healed(root, dir, 2, STRICT_SITE)) {
      CondorPool pool = node.pool;
      // The schedd holds a claim on which it would run the second job.
      node.lose(1);
      node.settings("enforce: {scheduler: htcondor}");
      node.enforce();
      node.settings(SETTINGS);
      node.submit(2, 1);
      node.awaitStarted(1);

      assertThat(node.enforce()).contains("The node takes no new job: " + id(1));
      node.awaitSlot("a reboot follows when the jobs have ended", "GpuStatsHealing");
      assertThat(pool.status("GpuStatsDrainReason")).allMatch(why -> why.startsWith(id(1)));
      node.submit(1, 0);
      long before = node.reconfigurations();
      assertThat(node.enforce()).doesNotContain("condor_reconfig", "step");
      assertThat(node.reconfigurations()).isEqualTo(before);

      node.letJobsEnd();
      assertThat(pool.awaitHistory("1.0", PATIENCE))
          .containsEntry("ExitCode", "0")
          .containsEntry("NumJobStarts", "1");
      enforceUntil(node, "run: step reboot");
      assertThat(node.enforce()).contains("Healing: rebooting", "takes no new job");
      assertThat(steps(node)).containsExactly("reboot");

      node.gpu(1).unlisted();
      boot(node, 1);
      enforceUntil(node, "run: step power-cycle");
      assertThat(node.started()).hasSize(1);

      node.mend(1);
      boot(node, 2);
      node.gpukeeper("enforce", "--fence-only").text();
      assertThat(node.offered()).containsExactly(id(0));
      enforceUntil(node, "passed its test");
      assertThat(steps(node)).containsExactly("reboot", "power-cycle", "test " + uuid(1));
      node.submit(1, 2);
      pool.await(
          "a job on both cards",
          PATIENCE,
          () -> node.started().stream().anyMatch(ids -> ids.contains(id(1))));
      assertThat(node.daemon.cli("history", "--json").out())
          .containsOnlyOnce("htcondor-drain")
          .containsOnlyOnce("htcondor-resume")
          .doesNotContain("htcondor-restart");
    }
  }

  @ParameterizedTest
  @EnumSource
  @Tag("long")
  void othersWishesStandAndACardThatStaysGoneCostsNoOther(DebianRoot root, @TempDir Path dir) {
    try (FencedPool node = healed(root, dir, 2, "")) {
      CondorPool pool = node.pool;
      node.doctor().ok("htcondor-heal", "power cycle").ok("htcondor-turn", "lets this node");
      pool.run("condor_drain", "-reason", "new disks", "node1.test").text();
      node.lose(1);
      assertThat(node.enforce()).contains("a reboot waits").doesNotContain("takes no new job");
      assertThat(pool.run("condor_drain", "-cancel", "node1.test").status()).isZero();
      pool.stopStartd();
      assertThat(node.enforce()).contains("a reboot waits").doesNotContain("StartLog");
      pool.startStartd();

      node.settings(SETTINGS.replace("step reboot", "no-such-program"));
      assertThat(node.enforce()).contains("no healing, as the program of htcondor.reboot-command");
      node.doctor().broken("htcondor-heal", "htcondor.reboot-command", "PATH");
      node.settings(SETTINGS + "  typo: 1");
      assertThat(node.enforce()).doesNotContain("takes no new job");
      assertThat(steps(node)).isEmpty();

      node.settings(SETTINGS);
      pool.run("condor_drain", "-reason", "Defrag cm.test", "node1.test").text();
      enforceUntil(node, "run: step reboot");
      node.gpu(1).unlisted();
      boot(node, 1);
      enforceUntil(node, "run: step power-cycle");
      boot(node, 1);
      enforceUntil(node, "reseat or replace the card");
      node.submit(1, 1);
      assertThat(node.awaitStartedAfterRequeue(1)).containsExactly(id(0));
      assertThat(steps(node)).containsExactly("reboot", "power-cycle");

      // The card shows up after all, under a startd that began without it.
      node.mend(1);
      node.daemon.restart();
      pool.write("/etc/condor/config.d/60-cards.conf", cards(2));
      node.gpukeeper("release", id(1)).text();
      enforceUntil(node, "run: condor_restart -peaceful");
      assertThat(node.enforce()).doesNotContain("run: condor_restart");
      node.letJobsEnd();
      assertThat(node.awaitEnds()).containsOnly("0 1");
      node.awaitSlot("2", "TotalGPUs");
      assertThat(node.enforce()).doesNotContain("condor_restart");
    }
  }

  @Test
  @Tag("long")
  void aStartdThatCannotStartWithoutTheCardHoldsUpNoPowerCycle(@TempDir Path dir) {
    String fixed = "NUM_SLOTS_TYPE_1 = 2\nSLOT_TYPE_1 = GPUs=1\nSLOT_TYPE_1_PARTITIONABLE = false";
    try (FencedPool node = healed(DebianRoot.TRIXIE, dir, 2, SETTLED + fixed)) {
      node.doctor().notes("htcondor-heal", "fixed number of GPUs");
      node.lose(1);
      enforceUntil(node, "run: step reboot");
      node.gpu(1).unlisted();
      goDownAndUp(node, 1);
      node.pool.run("condor_on", "-daemon", "startd").text();
      node.pool.await(
          "the startd to give up",
          PATIENCE,
          () -> node.pool.log("StartLog").contains("Ran out of system resources"));
      assertThat(enforceUntil(node, "run: step power-cycle")).contains("lower NUM_SLOTS_TYPE_<N>");
    }
  }

  @ParameterizedTest
  @EnumSource
  @Tag("long")
  void aFailedNodeHealsThoughItsStartdHangsInDiscovery(DebianRoot root, @TempDir Path dir) {
    try (FencedPool node = healed(root, dir, 2, SETTLED)) {
      CondorPool pool = node.pool;
      node.failSwitch();
      enforceUntil(node, "run: step reboot");

      pool.stopStartd();
      node.daemon.reboot().start();
      node.failSwitch();
      String hangs = "/etc/condor/config.d/70-hangs.conf";
      pool.write(hangs, "MACHINE_RESOURCE_INVENTORY_GPUs = /bin/sleep 999\n");
      pool.run("condor_on", "-daemon", "startd").text();
      pool.await("discovery", PATIENCE, () -> pool.run("pgrep", "-f", "sleep 999").status() == 0);
      pool.await(
          "the power cycle",
          PATIENCE.multipliedBy(2),
          () -> {
            node.pass();
            return steps(node).contains("power-cycle");
          });
      assertThat(steps(node)).containsExactly("reboot", "power-cycle");
    }
  }

  @Test
  @Tag("long")
  void afterAFaultOfTheNodeEveryCardIsProved(@TempDir Path dir) {
    try (FencedPool node = healed(DebianRoot.FORKY, dir, 2, "")) {
      node.failSwitch();
      enforceUntil(node, "run: step reboot");
      boot(node, 2);
      node.gpukeeper("enforce", "--fence-only").text();
      assertThat(node.offered()).isEmpty();
      enforceUntil(node, "No GPU is fenced");
      assertThat(steps(node))
          .containsExactlyInAnyOrder("reboot", "test " + uuid(0), "test " + uuid(1));
      assertThat(node.offered()).containsExactly(id(0), id(1));
    }
  }

  @ParameterizedTest
  @EnumSource
  @Tag("long")
  void aTestByHandRefusesABusyCardAndKeepsAFullQueueOffAFreeOne(
      DebianRoot root, @TempDir Path dir) {
    try (FencedPool node = healed(root, dir, 2, "")) {
      node.settings(SETTINGS.replace("heal: true", "heal: false"));
      node.pool.submit(job("/first-may-end", 1));
      node.awaitStarted(1);
      Outcome refused = node.gpukeeper("test", id(0));
      assertThat(refused.status()).isEqualTo(3);
      assertThat(refused.out()).contains("was not tested", "job");
      assertThat(steps(node)).isEmpty();

      node.pool.write("/hold", "");
      CompletableFuture<Outcome> test =
          CompletableFuture.supplyAsync(
              () -> node.gpukeeper("test", id(1)), task -> new Thread(task).start());
      node.pool.await("the test", PATIENCE, () -> test.isDone() || !steps(node).isEmpty());
      node.letJobsEnd();
      node.submit(10, 1);
      node.pool.write("/first-may-end", "");
      assertThat(node.awaitStarted(11)).containsOnly(id(0));

      node.pool.run("rm", "/hold").text();
      assertThat(test.join().text()).contains("passed its test");
      assertThat(node.offered()).contains(id(1));
    }
  }

  private static FencedPool healed(DebianRoot root, Path dir, int gpus, String site) {
    FencedPool node = new FencedPool(root, dir, FencedPool.cards(dir, gpus), site);
    node.pool.writeProgram("/usr/local/bin/step", STEP);
    node.settings(SETTINGS);
    node.daemon.start();
    return node;
  }

  private static FakeSmi smi(FencedPool node, Path dir) {
    FakeSmi smi = FakeSmi.in(dir.resolve("bin"), node.nvml);
    node.pool.writeProgram(
        "/usr/local/bin/nvidia-smi", "#!/bin/sh\nexec " + dir + "/bin/nvidia-smi \"$@\"\n");
    return smi;
  }

  private static void xid119(FencedPool node, int place) {
    node.daemon.host().logsXid(node.gpu(place).address(), 119, "Timeout waiting for RPC from GSP");
    node.awaitVerdict("xid-119");
  }

  private static String job(String endsWith, int gpus) {
    return FencedPool.JOB.replace("/go", endsWith).formatted(gpus, 1);
  }

  private static List<String> steps(FencedPool node) {
    return node.pool.run("cat", "/steps").out().lines().toList();
  }

  /** As the timer would. Returns what that pass printed. */
  private static String enforceUntil(FencedPool node, String words) {
    StringBuilder said = new StringBuilder();
    try {
      node.pool.await(words, PATIENCE, () -> said.append(node.enforce()).indexOf(words) >= 0);
    } catch (AssertionError e) {
      throw new AssertionError("The passes said:\n" + said, e);
    }
    return said.toString();
  }

  /** The new startd finds so many cards. */
  private static void boot(FencedPool node, int cards) {
    goDownAndUp(node, cards);
    node.pool.startStartd();
    assertThat(node.offered()).isEmpty();
  }

  /** Up to the pass that comes before HTCondor. */
  private static void goDownAndUp(FencedPool node, int cards) {
    node.pool.stopStartd();
    node.daemon.reboot().start();
    node.pool.write("/etc/condor/config.d/60-cards.conf", cards(cards));
    assertThat(node.gpukeeper("enforce", "--fence-only").text()).contains("No startd is running");
  }

  private static String cards(int count) {
    return "GPU_DISCOVERY_EXTRA = -extra -simulate:4," + count + "\n";
  }
}
