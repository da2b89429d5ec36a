package gpukeeper.system.slurm;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.Outcome;
import gpukeeper.testing.FakeSmi;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** An operator's test and reset, at a site that enforces only through its HealthCheckProgram. */
@Tag("long")
class ByHandIT {
  @Test
  void noJobGetsACardThatIsTestedAndANeighbourOutlivesAReset(@TempDir Path dir) {
    try (TenGpuNode node = TenGpuNode.setUp(DebianRoot.TRIXIE, dir)) {
      FakeSmi smi = FakeSmi.in(dir.resolve("bin"), node.nvml);
      node.sh("ln -s " + dir.resolve("bin") + "/nvidia-smi* /usr/local/bin");
      node.slurm.write("/tmp/burn", ">/tmp/burning; until [ -e /tmp/burnt ]; do sleep 0.2; done");
      node.configure("nvml-library: " + node.nvml.library() + "\ntest: {command: sh /tmp/burn}");
      node.reconfigure(text -> text.replace("#HealthCheck", "HealthCheck"));
      String neighbour = node.hold("--gres=gpu:1");

      Outcome refused = node.gpukeeper("test", "0");
      assertThat(refused.status()).isEqualTo(3);
      assertThat(refused.out()).contains("holds it");

      node.daemon.host().logsXid(node.nvml.gpu(1).address(), 119, "Timeout waiting for GSP");
      node.awaitFenced(1);
      assertThat(node.gpukeeper("reset", "1").text()).contains("was reset.", "not fenced");
      assertThat(smi.resets()).containsExactly(node.nvml.gpu(1).uuid());
      assertThat(node.placeholders()).isEmpty();
      node.finish(neighbour);
      node.awaitCalm();

      CompletableFuture<Outcome> test =
          CompletableFuture.supplyAsync(
              () -> node.gpukeeper("test", "0"), task -> new Thread(task).start());
      node.await("the test", () -> node.slurm.run("test", "-e", "/tmp/burning").status() == 0);
      assertThat(node.placeholders()).contains("0");
      node.queue(20, 0);
      assertThat(node.landings(20)).doesNotContain("0");
      node.sh("touch /tmp/burnt");
      assertThat(test.join().text()).contains("passed its test");
      assertThat(node.placeholders()).isEmpty();
      node.assertInService();
    }
  }
}
