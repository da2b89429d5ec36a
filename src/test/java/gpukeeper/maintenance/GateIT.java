package gpukeeper.maintenance;

import static gpukeeper.daemon.faults.Checks.fenced;
import static gpukeeper.maintenance.Bench.exits;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.StandIn;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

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
