package gpukeeper.maintenance;

import static gpukeeper.daemon.faults.Checks.fenced;
import static gpukeeper.maintenance.Bench.exits;
import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Mockito.mock;

import gpukeeper.installation.Installation;
import gpukeeper.testing.StandIn;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("slow")
class GateIT {
  @TempDir Path dir;

  private Bench gated(String test) {
    Bench node = new Bench(dir, StandIn.withGpus(dir, 2)).testCommand(test);
    node.daemon.env("GPUKEEPER_TEST_GATE", "true");
    return node.start();
  }

  @Test
  void aCardWithXid119ReturnsAfterAResetAndATest() {
    try (Bench node = gated("echo \"$CUDA_VISIBLE_DEVICES $*\" >" + dir.resolve("given"))) {
      String uuid = node.gpu.uuid();
      node.raisesXid(node.gpu, 119);

      assertThat(exits(0, node.run("reset", "0"))).contains("was reset.", "stays fenced");
      assertThat(node.smi.resets()).containsExactly(uuid);
      assertThat(node.codes(node.gpu)).containsExactly("awaiting-test");

      assertThat(exits(0, node.run("test", "0", "--duration", "7s")))
          .contains("passed its test", "healthy and not fenced");
      assertThat(dir.resolve("given")).hasContent(uuid + " " + uuid + " 0 7");
      assertThat(fenced(node.daemon)).isEmpty();
    }
  }

  @Test
  @Tag("long")
  void aPassDoesNotStandInForTheResetAndEnforceRunsTheTestThatIsDue() {
    try (Bench node = gated("true")) {
      node.raisesXid(node.gpu, 119);
      assertThat(exits(0, node.run("test", "0")))
          .contains("passed its test", "stays fenced", "Xid 119", "gpukeeper reset");
      exits(0, node.run("reset", "0"));
      assertThat(node.codes(node.gpu)).containsExactly("awaiting-test");

      node.testCommand("exit 127");
      exits(0, node.run("enforce"));
      exits(0, node.run("enforce"));
      assertThat(node.records("test")).hasSize(2);
      assertThat(node.codes(node.gpu)).containsExactly("awaiting-test");

      node.testCommand("true");
      assertThat(exits(0, node.run("enforce"))).contains("passed its test");
      assertThat(fenced(node.daemon)).isEmpty();
    }
  }

  @Test
  @Tag("long")
  void healingRebootsRatherThanLoseMigInstances() {
    StandIn nvml = StandIn.withGpus(dir, 1);
    nvml.gpu(0).addMig("3g.40gb", 40_000);
    try (Bench node = new Bench(dir, nvml).start()) {
      assertThat(CardReset.ofFenced(node.installation(), node.gpu.uuid()).orElseThrow())
          .contains("MIG instances");
      assertThat(node.records("reset-failed")).hasSize(1);
    }
  }

  /** The pass that keeps jobs off a card asks whether that card is busy. */
  @Test
  @Tag("long")
  void aCommandThatAsksAboutItsOwnCardKeepsItsLock() {
    try (Bench node = gated("true")) {
      Installation installation = node.installation();
      try (Hold hold = new Hold(installation, mock(JobFence.class), note -> {})) {
        assertThat(hold.takeForTest(CardUse.node(installation).gpus().get(0))).isEmpty();
        assertThat(CardUse.whyBusy(installation, node.gpu.uuid())).contains(Hold.TAKEN);
        assertThat(exits(3, node.run("test", "0"))).contains(Hold.TAKEN);
      }
      assertThat(CardUse.whyBusy(installation, node.gpu.uuid())).isEmpty();
    }
  }

  @Test
  @Tag("long")
  void aReleaseEndsTheTestThatEnforceRuns() {
    try (Bench node = gated("true")) {
      node.raisesXid(node.gpu, 119);
      exits(0, node.run("reset", "0"));
      Bench.Running enforce = node.testCommand(node.pause).runToPause("enforce");
      exits(0, node.run("release", "0"));
      assertThat(exits(0, enforce.end())).contains("An operator released");
      assertThat(node.records("test")).isEmpty();
      assertThat(fenced(node.daemon)).isEmpty();
    }
  }
}
