package gpukeeper.system.htcondor;

import static gpukeeper.system.htcondor.FencedPool.FILE;
import static gpukeeper.system.htcondor.FencedPool.LAST_FILE;
import static gpukeeper.system.htcondor.FencedPool.MIXED_SLOTS;
import static gpukeeper.system.htcondor.FencedPool.PATIENCE;
import static gpukeeper.system.htcondor.FencedPool.id;
import static gpukeeper.system.htcondor.FencedPool.uuid;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.CondorPool;
import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.Outcome;
import gpukeeper.testing.StandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The fence on real pools, with jobs. The first cases prove its file on both versions. */
@Execution(ExecutionMode.CONCURRENT)
@Order(1)
class CondorFenceIT {
  private static final String STATIC_SLOTS_BY_INDEX =
      """
      GPU_DISCOVERY_EXTRA = -not-nested -by-index -simulate:4,3
      NUM_SLOTS_TYPE_1 = 3
      SLOT_TYPE_1 = cpus=1, GPUs=1
      SLOT_TYPE_1_PARTITIONABLE = false
      SLOT_TYPE_1_START = TARGET.Owner =!= "bob"
      """;

  @ParameterizedTest
  @EnumSource
  void noJobGetsALostGpuOrItsPeer(DebianRoot root, @TempDir Path dir) {
    StandIn nvml = FencedPool.cards(dir, 6).bridgedInPairs();
    try (FencedPool node = new FencedPool(root, dir, nvml, "")) {
      node.daemon.start();
      node.pool.configure("50-site.conf", "OFFLINE_MACHINE_RESOURCE_GPUs = " + id(5));
      node.awaitSlot("5", "GPUs");
      // The queue is full at the fault, and the schedd holds a claim on each bad GPU.
      node.submit(55, 1);
      assertThat(node.awaitStarted(5)).contains(id(0), id(1));

      node.lose(0);
      assertThat(node.enforce()).contains("out of the pool as " + id(0), "pool as " + id(1));
      node.awaitSlot(id(0) + "," + id(1) + "," + id(5), "OfflineGPUs");
      node.letJobsEnd();
      assertThat(node.awaitEnds()).hasSize(55).containsOnly("0 1");
      assertThat(node.started().subList(5, 55)).containsOnly(id(2), id(3), id(4));

      long before = node.reconfigurations();
      assertThat(node.enforce()).doesNotContain("run:", "write:");
      assertThat(node.reconfigurations()).isPositive().isEqualTo(before);

      node.mend(0);
      node.gpukeeper("release", id(0)).text();
      node.pool.await("the release", PATIENCE, () -> node.enforce().contains("No GPU is fenced"));
      node.awaitSlot(id(5), "OfflineGPUs");
      node.submit(1, 5);
      assertThat(node.awaitStarted(56).get(55)).contains(id(0), id(1));
      assertThat(node.pool.run("test", "-e", FILE).status()).isEqualTo(1);
      assertThat(node.daemon.cli("history", "--json", id(1)).out())
          .containsOnlyOnce("htcondor-fence")
          .containsOnlyOnce("htcondor-unfence");
    }
  }

  @ParameterizedTest
  @EnumSource
  void aFailedNodeTakesOnlyCpuJobsAndTheCollectorLearnsAllAtOnce(DebianRoot root, @TempDir Path dir)
      throws IOException {
    try (FencedPool node = new FencedPool(root, dir, FencedPool.cards(dir, 4), MIXED_SLOTS)) {
      node.daemon.start();
      node.setUp();
      node.gpukeeper("quarantine", id(1), "--reason", "noisy fan").text();
      node.enforce();
      assertThat(firstUpdateWith(node, "isString(OfflineGPUs)")).isEqualTo("healthy " + id(1));
      node.gpukeeper("release", id(1)).text();
      node.enforce();
      assertThat(firstUpdateWith(node, "size(OfflineGPUs ?: \"\") == 0")).isEqualTo("healthy");

      node.submit(8, 1);
      node.awaitStarted(4);
      node.failSwitch();
      node.doctor().broken("fence", "The node has failed, but", "gpukeeper enforce");
      assertThat(node.enforce()).contains("takes no GPU job: An NVSwitch");
      assertThat(firstUpdateWith(node, "size(OfflineGPUs) > 0")).startsWith("failed");
      node.doctor().ok("fence", "The node has failed, and no slot");
      node.letJobsEnd();
      assertThat(node.pool.runJob("executable = /bin/true\nqueue")).containsEntry("ExitCode", "0");

      // After a reboot nothing is known, and no pass has seen the new startd.
      node.daemon.reboot();
      Path ledger = node.daemon.stateDir().resolve("ledger.jsonl");
      String sound = Files.readString(ledger);
      Files.writeString(ledger, sound.replaceFirst("\"version\":1", "\"version\":99"));
      node.daemon.start();
      node.pool.restartStartd();
      assertThat(node.offered()).isEmpty();
      Outcome blind = node.pass();
      assertThat(blind.status()).isEqualTo(1);
      assertThat(blind.out()).contains("no GPU job until it is seen to work");
      assertThat(node.offered()).isEmpty();
      assertThat(node.started()).hasSize(4);

      node.daemon.terminate();
      Files.writeString(ledger, sound);
      node.daemon.start().awaitOk("/health");
      assertThat(node.enforce()).contains("No GPU is fenced").doesNotContain("condor_restart");
      node.awaitStartedAfterRequeue(8);
      assertThat(node.daemon.cli("history").out()).contains("Takes no GPU job");
    }
  }

  /** The health and the fenced GPUs in the collector's first ad that meets the condition. */
  private static String firstUpdateWith(FencedPool node, String condition) {
    List<String> seen = new ArrayList<>();
    node.pool.await(
        condition,
        PATIENCE,
        () ->
            seen.addAll(
                node.pool.status("GpuStatsHealth", "GpuStatsFenced", "-constraint", condition)));
    return seen.get(0).strip();
  }

  @ParameterizedTest
  @EnumSource
  void aReplacedStartIsNamedAndTheFenceHoldsOrThePassFails(DebianRoot root, @TempDir Path dir) {
    String site = MIXED_SLOTS + "MAXJOBRETIREMENTTIME = 1000";
    try (FencedPool node = new FencedPool(root, dir, FencedPool.cards(dir, 4), site)) {
      CondorPool pool = node.pool;
      node.settings("enforce: {scheduler: htcondor}");
      node.daemon.start();
      node.setUp();
      node.submit(4, 1);
      node.awaitStarted(4);
      pool.write(LAST_FILE, "START = true\nSTARTD_ATTRS = COLLECTOR_HOST_STRING\n");
      pool.reconfigure();
      node.doctor()
          .broken("slot ad", "replaced STARTD_ATTRS", "$(STARTD_ATTRS) GpuStatsStale")
          .broken("fence", LAST_FILE + " is read after the fence", "include ifexist : " + FILE);

      node.lose(0);
      Outcome displaced = node.pass();
      assertThat(displaced.status()).isEqualTo(1);
      assertThat(displaced.err()).contains("lacks the fence, though no slot gives out");
      assertThat(node.offered()).containsOnly(id(1), id(2), id(3));

      pool.write(LAST_FILE, "include ifexist : " + FILE + "\n");
      node.enforce();
      pool.run("condor_drain", "-start", "true", "node1.test").text();
      assertThat(node.offered()).containsOnly(id(1), id(2), id(3));
      assertThat(node.enforce()).doesNotContain("run:");

      node.lose(3);
      if (root == DebianRoot.TRIXIE) {
        Outcome drained = node.pass();
        assertThat(drained.status()).isEqualTo(1);
        assertThat(drained.err()).contains("slot2@node1.test still gives out", "condor_drain");
        assertThat(node.offered()).contains(id(3));
        node.doctor().broken("fence", "condor_drain -start", "-start false");
        pool.run("condor_drain", "-cancel", "node1.test").text();
        pool.run("condor_drain", "-start", "false", "node1.test").text();
      } else {
        node.doctor().notes("fence", "condor_drain -start");
      }
      node.enforce();
      assertThat(node.offered()).doesNotContain(id(0), id(3));

      // The file is read twice here, and must still let the next startd work.
      pool.restartStartd();
      assertThat(node.offered()).contains(id(1)).doesNotContain(id(3));
    }
  }

  @Test
  void aListOfIdsThatWasMadeByHandShutsTheNode(@TempDir Path dir) {
    String site = "MACHINE_RESOURCE_GPUs = CUDA0, CUDA1";
    try (FencedPool node = new FencedPool(DebianRoot.FORKY, dir, FencedPool.cards(dir, 2), site)) {
      node.gpukeeper("quarantine", id(1), "--reason", "noisy fan").text();
      assertThat(node.offered()).containsExactly("CUDA0", "CUDA1");
      Outcome unsure = node.pass();
      assertThat(unsure.status()).isEqualTo(1);
      assertThat(unsure.err()).contains("takes no GPU job", "Remove any MACHINE_RESOURCE_GPUs");
      assertThat(node.offered()).isEmpty();

      node.gpukeeper("release", id(1)).text();
      node.enforce();
      assertThat(node.offered()).containsExactly("CUDA0", "CUDA1");
    }
  }

  @Test
  void aFenceOutlastsARestartAndStillEndsWithoutOne(@TempDir Path dir) {
    try (FencedPool node = new FencedPool(DebianRoot.FORKY, dir, FencedPool.cards(dir, 2), "")) {
      // No daemon runs here, as at boot.
      node.gpukeeper("quarantine", id(1), "--reason", "noisy fan").text();
      assertThat(node.gpukeeper("enforce", "--scheduler", "htcondor", "--dry-run").text())
          .contains("would write: " + FILE, "would run: condor_reconfig -daemon startd");
      assertThat(node.reconfigurations()).isZero();
      node.enforce();
      node.pool.restartStartd();

      // No pass has seen this startd, so START alone must keep the second job off.
      node.submit(2, 1);
      node.awaitStarted(1);
      node.pool.await(
          "a refusal",
          PATIENCE,
          () -> node.pool.log("StartLog").matches("(?s).*(requirements not satisfied|refused).*"));
      assertThat(node.started()).containsExactly(id(0));
      node.enforce();
      node.awaitSlot(id(1), "OfflineGPUs");

      node.gpukeeper("release", id(1)).text();
      assertThat(node.enforce()).doesNotContain("condor_restart");
      assertThat(node.awaitStartedAfterRequeue(2)).containsExactly(id(0), id(1));
    }
  }

  @Test
  void staticSlotsAreFencedByEvidenceAlsoWhenARebootShiftsTheIds(@TempDir Path dir) {
    StandIn nvml = FencedPool.cards(dir, 3);
    try (FencedPool node = new FencedPool(DebianRoot.TRIXIE, dir, nvml, STATIC_SLOTS_BY_INDEX)) {
      CondorPool pool = node.pool;
      node.daemon.start();
      node.submit(9, 1);
      node.awaitStarted(3);
      node.gpukeeper("quarantine", id(2), "--reason", "noisy fan").text();
      assertThat(node.enforce()).contains("out of the pool as CUDA2.");
      node.letJobsEnd();
      assertThat(node.awaitEnds()).hasSize(9).containsOnly("0 1");
      assertThat(node.started().subList(3, 9)).containsOnly("CUDA0", "CUDA1");

      String exception =
          "SLOT_TYPE_1_START = ($(SLOT_TYPE_1_START)) || TARGET.Owner == \"alice\"\n";
      pool.write(LAST_FILE, exception);
      pool.reconfigure();
      pool.reconfigure();
      Outcome loosened = node.pass();
      assertThat(loosened.status()).isEqualTo(1);
      assertThat(loosened.err()).contains("lets a job past the fence", "include ifexist : " + FILE);
      node.doctor()
          .broken("fence", "slot3@node1.test still gives it", "gpukeeper enforce")
          .broken("fence", "lets a job past", "include ifexist : " + FILE);
      pool.write(LAST_FILE, exception + "include ifexist : " + FILE + "\n");
      node.enforce();

      // The first card does not come back from the reboot, so the third becomes CUDA1.
      pool.run("condor_off", "-fast", "-daemon", "startd").text();
      pool.await("no startd", PATIENCE, () -> pool.run("pgrep", "condor_startd").status() != 0);
      nvml.gpu(2).unlisted();
      node.daemon.reboot();
      assertThat(node.enforce()).contains("No startd is running");
      pool.write(
          "/inventory",
          "DetectedGPUs=\"CUDA0, CUDA1\"\nCUDA0DeviceUuid=\"%s\"\nCUDA1DeviceUuid=\"%s\"\n"
              .formatted(uuid(1).substring(4), uuid(2).substring(4)));
      pool.write(
          "/etc/condor/config.d/50-site.conf",
          "MACHINE_RESOURCE_INVENTORY_GPUs = /bin/cat /inventory\nNUM_SLOTS_TYPE_1 = 2\n");
      pool.run("condor_on", "-daemon", "startd").text();
      // A startd that is shut down fast may leave the ad of its third slot in the collector.
      pool.await(
          "slots that refuse all",
          PATIENCE,
          () ->
              pool.status("TotalGPUs", "Start", "-constraint", "SlotID <= 2")
                  .equals(List.of("2 false", "2 false")));
      assertThat(node.enforce()).contains("pool as CUDA1.", "The startd does not list it.");
      node.submit(3, 1);
      assertThat(node.awaitStarted(12).subList(9, 12)).containsOnly("CUDA0");
    }
  }

  @Test
  void aSitesOwnConfigurationIsHeededOrNamed(@TempDir Path dir) {
    String site = "STARTD.OFFLINE_MACHINE_RESOURCE_GPUs = " + id(2);
    try (FencedPool node = new FencedPool(DebianRoot.FORKY, dir, FencedPool.cards(dir, 3), site)) {
      CondorPool pool = node.pool;
      String local = LAST_FILE;
      node.daemon.start();
      node.lose(0);

      pool.write(local, "this is no configuration\n");
      Outcome malformed = node.gpukeeper("enforce", "--scheduler", "htcondor");
      assertThat(malformed.status()).isEqualTo(1);
      assertThat(malformed.err()).contains(local, "Mend HTCondor's configuration");
      assertThat(node.reconfigurations()).isZero();

      pool.write(local, "STARTD.START = true\n");
      Outcome displaced = node.gpukeeper("enforce", "--scheduler", "htcondor");
      assertThat(displaced.status()).isEqualTo(1);
      assertThat(displaced.err()).contains("lacks the fence", "include ifexist : " + FILE);

      pool.write(local, "STARTD.START = true\ninclude ifexist : " + FILE + "\n");
      node.enforce();
      node.awaitSlot(id(0) + "," + id(2), "OfflineGPUs");

      // Someone removes the file, and the pass that writes it again is killed half-way.
      pool.write(local, "");
      pool.run("rm", FILE).text();
      pool.reconfigure();
      pool.writeProgram("/usr/local/bin/condor_reconfig", "#!/bin/sh\nkill -KILL $PPID\n");
      assertThat(node.gpukeeper("enforce", "--scheduler", "htcondor").status()).isEqualTo(137);
      pool.run("rm", "/usr/local/bin/condor_reconfig").text();
      assertThat(node.enforce()).contains("run: condor_reconfig").doesNotContain("write:");

      node.daemon.cli("detach");
      node.gpukeeper("release", id(0)).text();
      assertThat(node.enforce()).contains("stays until it is seen to work");
    }
  }
}
