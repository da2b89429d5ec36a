package gpukeeper.maintenance;

import static gpukeeper.daemon.faults.Checks.eventually;
import static gpukeeper.daemon.faults.Checks.fenced;
import static gpukeeper.daemon.faults.Checks.healthOf;
import static gpukeeper.maintenance.Bench.exits;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import gpukeeper.health.LedgerRecord;
import gpukeeper.testing.Cli;
import gpukeeper.testing.StandIn;
import gpukeeper.testing.StandInGpu;
import gpukeeper.testing.StandInMig;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("long")
class CardResetIT {
  @TempDir Path dir;

  private Bench node(int cards) {
    return new Bench(dir, StandIn.withGpus(dir, cards));
  }

  private static JsonObject onlyJob(Bench node) {
    return node.daemon.json("/api/v1/jobs").get("jobs").getAsJsonArray().asList().stream()
        .map(job -> job.getAsJsonObject())
        .reduce(
            (one, other) -> {
              throw new AssertionError("Two runs: " + one + other);
            })
        .orElseThrow();
  }

  @Test
  void aBridgedPairReturnsWhileAnotherJobKeepsItsAccount() {
    try (Bench node = new Bench(dir, StandIn.withGpus(dir, 4).bridgedInPairs()).start()) {
      StandInGpu peer = node.nvml.gpu(1).persistent(true);
      node.startJob(12, 3);
      assertThat(exits(3, node.run("reset", "2"))).contains("GPU 3", "job 12 holds it");
      assertThat(node.smi.resets()).isEmpty();
      JsonObject before = onlyJob(node);
      node.gpu.set("recovery_action", 1);
      node.raisesXid(node.gpu, 119);
      eventually(() -> assertThat(node.codes(node.gpu)).hasSize(2));

      Cli reset = node.run("reset", "0", "--json");
      exits(0, reset);
      assertThat(reset.json().getAsJsonObject().getAsJsonArray("group").toString())
          .isEqualTo("[\"%s\",\"%s\"]", node.gpu.uuid(), peer.uuid());
      assertThat(node.smi.resets()).containsOnly(node.gpu.uuid() + "," + peer.uuid());
      assertThat(peer.isPersistent()).isTrue();
      assertThat(node.gpu.isPersistent()).isFalse();
      assertThat(fenced(node.daemon)).isEmpty();
      assertThat(node.records("reset")).hasSize(2);
      JsonObject after = onlyJob(node);
      assertThat(after.get("start")).isEqualTo(before.get("start"));
      assertThat(after.get("end").isJsonNull()).isTrue();
      assertThat(after.get("gpus")).isEqualTo(before.get("gpus"));
      assertThat(after.getAsJsonArray("faults")).isEmpty();

      assertThat(node.daemon.restart().gpus()).hasSize(4);
      assertThat(fenced(node.daemon)).isEmpty();
    }
  }

  @Test
  void itEndsOnlyTheFaultsFromBeforeThatAskForAReset() {
    try (Bench node = node(1).start()) {
      node.raisesXid(node.gpu, 119);
      node.raisesXid(node.gpu, 151);
      node.smi.beforeReset(node.pause);
      Bench.Running reset = node.runToPause("reset", "0");
      node.raisesXid(node.gpu, 62);
      node.letGo();
      assertThat(exits(2, reset.end())).contains("was reset.", "stays fenced");
      assertThat(node.codes(node.gpu)).containsExactlyInAnyOrder("xid-151", "xid-62");
    }
  }

  @Test
  void aFaultThatStillHoldsComesBack() {
    try (Bench node = node(1).start()) {
      node.gpu.set("recovery_action", 1);
      eventually(() -> assertThat(fenced(node.daemon)).hasSize(1));
      node.smi.beforeReset("exit 0");
      assertThat(exits(2, node.run("reset", "0"))).contains("stays fenced", "reboot the node");
    }
  }

  @Test
  void aResetThatFailsOrHangsEndsNoFault() {
    try (Bench node = node(1).start()) {
      node.gpu.persistent(true);
      node.raisesXid(node.gpu, 119);
      node.smi.refuses();
      assertThat(exits(2, node.run("reset", "0"))).contains("was not reset", "is not supported");
      assertThat(node.gpu.isPersistent()).isTrue();

      node.smi.beforeReset(node.pause);
      node.daemon.env("GPUKEEPER_RESET_DEADLINE", "2s");
      exits(2, node.run("reset", "0"));
      assertThat(node.records("reset-failed"))
          .extracting(LedgerRecord::text)
          .containsExactly(
              "nvidia-smi exited 3: Resetting GPU 00000000:1A:00.0 is not supported.",
              "nvidia-smi did not end within 2 s.");
      assertThat(node.codes(node.gpu)).containsExactlyInAnyOrder("xid-119", "awaiting-test");
      assertThat(node.records("test-awaited")).hasSize(1);
      assertThat(node.nvml.isHeldOpenBy(node.daemon.pid())).isTrue();
    }
  }

  @Test
  void aResetThatIsCutShortLeavesASoundGroupAwaitingATest() {
    try (Bench node = new Bench(dir, StandIn.withGpus(dir, 2).bridgedInPairs()).start()) {
      node.smi.beforeReset(node.pause);
      node.daemon.env("GPUKEEPER_RESET_DEADLINE", "1s");
      assertThat(exits(2, node.run("reset", "0"))).contains("cut short", "stays fenced");
      assertThat(node.codes(node.gpu)).containsExactly("awaiting-test");
      assertThat(node.codes(node.nvml.gpu(1))).containsExactly("awaiting-test");

      exits(0, node.testCommand("true").run("test", "0"));
      assertThat(node.codes(node.gpu)).isEmpty();
    }
  }

  @Test
  void anXidThatComesAgainDuringTheResetLeavesTheCardAwaitingATest() {
    try (Bench node = node(1).start()) {
      node.smi.beforeReset(node.pause);
      for (boolean daemonRuns : List.of(true, false)) {
        node.raisesXid(node.gpu, 119);
        if (!daemonRuns) {
          node.daemon.terminate();
        }
        Bench.Running reset = node.runToPause("reset", "0");
        node.daemon.host().logsXid(node.gpu.address(), 119, "Timeout waiting for RPC from GSP");
        node.letGo();
        assertThat(exits(2, reset.end())).contains("Xid 119 came again", "stays fenced");
      }
      assertThat(node.start().codes(node.gpu)).contains("awaiting-test");
    }
  }

  @Test
  void nothingElseEndsItsDetachAndASignalWaitsForItsEnd() {
    try (Bench node = node(2).start()) {
      node.smi.beforeReset(node.pause);
      Bench.Running reset = node.runToPause("reset", "0");
      assertThat(node.codes(node.gpu)).contains("held");
      exits(0, node.run("enforce", "--driver-fence"));
      exits(1, node.daemon.cli("attach"));
      assertThat(exits(3, node.run("reset", node.nvml.gpu(1).uuid()))).contains("Another reset");
      assertThat(node.nvml.isHeldOpenBy(node.daemon.pid())).isFalse();

      reset.process().toHandle().destroy();
      node.letGo();
      reset.end();
      assertThat(node.records("reset")).hasSize(1);
      assertThat(node.codes(node.gpu)).isEmpty();
    }
  }

  @Test
  void theDetachOfAKilledResetLapses() {
    try (Bench node = node(1).start()) {
      node.daemon.env("GPUKEEPER_RESET_DEADLINE", "3s");
      node.smi.beforeReset(node.pause);
      Bench.Running reset = node.runToPause("reset", "0");
      reset.process().toHandle().destroyForcibly();
      reset.end();
      assertThat(healthOf(node.daemon, node.gpu)).isEqualTo("unknown");
      eventually(() -> assertThat(healthOf(node.daemon, node.gpu)).isEqualTo("healthy"));
    }
  }

  @Test
  void anOperatorsDetachStaysTheirs() {
    try (Bench node = node(1).start()) {
      node.raisesXid(node.gpu, 119);
      exits(0, node.daemon.cli("detach"));
      assertThat(exits(0, node.run("reset", "0"))).contains("was reset.", "gpukeeper attach");
      assertThat(node.nvml.isHeldOpenBy(node.daemon.pid())).isFalse();
      exits(0, node.daemon.cli("attach"));
      assertThat(node.codes(node.gpu)).isEmpty();
    }
  }

  @Test
  void itTellsWhatTheSiteMustSetUpAgain() {
    StandIn nvml = StandIn.withGpus(dir, 1);
    StandInMig instance = nvml.gpu(0).set("power_limit_mw", 400_000).addMig("3g.40gb", 40_000);
    try (Bench node = new Bench(dir, nvml).start()) {
      node.smi.beforeReset(node.pause);
      Bench.Running reset = node.runToPause("reset", "0");
      instance.destroy();
      node.gpu.set("power_limit_mw", 700_000);
      node.letGo();
      assertThat(exits(0, reset.end())).contains("lost its MIG instances", "nvidia-smi -pl 400");
    }
  }

  @Test
  void itWorksWithTheDaemonStopped() {
    try (Bench node = node(1).start()) {
      node.raisesXid(node.gpu, 119);
      node.daemon.terminate();
      assertThat(exits(0, node.run("reset", "0"))).contains("healthy and not fenced");
      assertThat(node.start().codes(node.gpu)).isEmpty();
    }
  }
}
