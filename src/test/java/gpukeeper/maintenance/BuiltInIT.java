package gpukeeper.maintenance;

import static gpukeeper.daemon.faults.Checks.eventually;
import static gpukeeper.daemon.faults.Checks.fenced;
import static gpukeeper.maintenance.Bench.exits;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.Cli;
import gpukeeper.testing.CudaStandIn;
import gpukeeper.testing.CudaStandIn.Part;
import gpukeeper.testing.StandIn;
import gpukeeper.util.Shell;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The command with the built-in test, on the stand-in for CUDA. */
@Tag("slow")
class BuiltInIT {
  @TempDir Path dir;

  private static Cli test(Bench node, int index) {
    return node.run("test", "" + index, "--duration", "1s");
  }

  @Test
  void aLinkThatIsAllButBrokenFailsTheFirstTest() {
    try (Bench node = new Bench(dir, StandIn.withGpus(dir, 1)).start()) {
      node.cuda().card(node.gpu.uuid()).slow(Part.FROM_HOST, 0.1);
      assertThat(exits(2, test(node, 0)))
          .contains("Too slow: from the host 5.5 GB/s, against 63.0 GB/s that its PCIe link");
      assertThat(node.codes(node.gpu)).containsExactly("test-failed");
    }
  }

  @Test
  @Tag("long")
  void aSlowLinkFailsAgainstThePastAndTheLikeUntilItIsAccepted() {
    try (Bench node = new Bench(dir, StandIn.withGpus(dir, 2)).start()) {
      CudaStandIn cuda = node.cuda();
      assertThat(exits(0, test(node, 0))).contains("to the host 52.0 GB/s", "50.0 TFLOPS");

      cuda.card(node.nvml.gpu(1).uuid()).slow(Part.TO_HOST, 0.5);
      assertThat(exits(2, test(node, 1))).contains("26.0 GB/s, against 52.0 GB/s for its like");

      cuda.card(node.gpu.uuid()).slow(Part.TO_HOST, 0.5);
      assertThat(exits(2, test(node, 0))).contains("26.0 GB/s, against 52.0 GB/s in its best");

      exits(0, node.daemon.cli("accept", "0"));
      exits(0, test(node, 0));
      assertThat(fenced(node.daemon)).containsExactly(node.nvml.gpu(1).uuid());
      assertThat(exits(0, node.run("history", "0")))
          .contains("test: passed memory 2000.0 GB/s, arithmetic 50.0 TFLOPS, to the host 52.0");
    }
  }

  @Test
  @Tag("long")
  void aFreePeerIsHeldAndUsedAndABusyOneIsLeftOut() {
    try (Bench node = new Bench(dir, StandIn.withGpus(dir, 2).bridgedInPairs()).start()) {
      CudaStandIn cuda = node.cuda();
      String peer = node.nvml.gpu(1).uuid();
      assertThat(exits(0, test(node, 0))).contains("to the peer");
      assertThat(node.records("hold")).extracting("card").containsExactly(node.gpu.uuid(), peer);
      assertThat(fenced(node.daemon)).isEmpty();

      node.startJob(12, 1);
      int before = cuda.contexts().size();
      assertThat(exits(0, test(node, 0))).contains("No copy to GPU 1", "job 12 holds it");
      assertThat(cuda.contexts().stream().skip(before)).containsExactly(node.gpu.uuid());
      assertThat(node.records("hold")).hasSize(3);
    }
  }

  @Test
  @Tag("long")
  void aCardAtAHundredthOfItsSpeedsFailsTheFirstTest() {
    try (Bench node = new Bench(dir, StandIn.withGpus(dir, 2).bridgedInPairs()).start()) {
      CudaStandIn.Device card = node.cuda().card(node.gpu.uuid());
      card.slow(Part.MEMORY, 0.01).slow(Part.ARITHMETIC, 0.01).slow(Part.TO_PEER, 0.01);
      assertThat(exits(2, test(node, 0)))
          .contains("Too slow: memory", "Too slow: arithmetic", "Too slow: to the peer");

      card.sound();
      assertThat(exits(0, test(node, 0))).contains("No earlier pass to compare with");
    }
  }

  @Test
  @Tag("long")
  void eachMigInstanceIsTested() {
    StandIn nvml = StandIn.withGpus(dir, 1);
    String first = nvml.gpu(0).addMig("3g.40gb", 40_000).uuid();
    String second = nvml.gpu(0).addMig("3g.40gb", 40_000).uuid();
    try (Bench node = new Bench(dir, nvml).start()) {
      CudaStandIn cuda = node.cuda();
      cuda.card(first);
      cuda.card(second);
      assertThat(exits(0, test(node, 0))).doesNotContain("Speeds");
      assertThat(cuda.contexts()).containsExactly(first, second);

      cuda.card(second).flipsBit();
      assertThat(exits(2, test(node, 0))).contains(second + ": ");
    }
  }

  @Test
  @Tag("long")
  void aTerminalSeesProgressAndAnXidStopsTheLoad() {
    try (Bench node = new Bench(dir, StandIn.withGpus(dir, 1)).start()) {
      CudaStandIn cuda = node.cuda();
      ProcessBuilder command = node.daemon.command("test", "0", "--duration", "3s");
      command.command(List.of("script", "-qec", Shell.line(command.command()), "/dev/null"));
      assertThat(exits(0, Cli.run(command))).containsPattern("GPU 0 \\S+: [a-z ]+, \\d+ %");

      Bench.Running test = node.launch("test", "0", "--duration", "1h");
      eventually(() -> assertThat(cuda.contexts()).hasSize(2));
      node.gpu.raisesXid(31);
      assertThat(exits(2, test.end())).contains("It raised Xid 31.").doesNotContain("stopped");
    }
  }

  @Test
  @Tag("long")
  void aCardThatCudaCannotOpenIsNotBlamed() {
    try (Bench node = new Bench(dir, StandIn.withGpus(dir, 1)).start()) {
      node.cuda().card(node.gpu.uuid()).hidden();
      assertThat(exits(3, test(node, 0))).contains("was not tested", "healthy and not fenced");
    }
  }
}
