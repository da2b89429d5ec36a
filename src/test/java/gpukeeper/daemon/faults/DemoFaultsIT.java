package gpukeeper.daemon.faults;

import static gpukeeper.daemon.faults.Checks.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.health.detect.Policy;
import gpukeeper.health.detect.Policy.FenceScope;
import gpukeeper.health.detect.Rules;
import gpukeeper.host.SystemFiles;
import gpukeeper.node.HostSources;
import gpukeeper.node.Node;
import gpukeeper.node.NodeSetup;
import gpukeeper.source.demo.Simulator;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The demo's script through the real sampler and rules, on a clock that the test moves. */
class DemoFaultsIT {
  @Test
  void aCardOverheatsOneIsLostAndOneHangsAndRecovers(@TempDir Path dir) {
    AtomicLong nanos = new AtomicLong();
    Policy quick =
        new Policy(
            Rules.DEFAULTS,
            Duration.ofSeconds(1),
            Duration.ofSeconds(2),
            Duration.ZERO,
            Duration.ofDays(1),
            3,
            Duration.ofDays(30),
            FenceScope.PAIR,
            false,
            new Policy.Expected(0, 0, null, List.of()));
    Node node =
        new Node(
            new NodeSetup(
                new Simulator(true, nanos::get),
                Duration.ofMillis(100),
                quick,
                new SystemFiles(dir),
                "boot",
                HostSources.NONE,
                Simulator.labels(),
                dir,
                dir,
                () -> false),
            false);
    node.start(changed -> {}, List::of);
    eventually(() -> assertThat(troubled(node)).isEmpty());

    nanos.set(Duration.ofSeconds(25).toNanos());
    eventually(
        () ->
            assertThat(troubled(node))
                .containsExactly(
                    "0 DEGRADED",
                    "2 FAILED fenced",
                    "3 HEALTHY fenced",
                    "6 FAILED fenced",
                    "7 HEALTHY fenced"));

    nanos.set(Duration.ofSeconds(130).toNanos());
    eventually(
        () -> assertThat(troubled(node)).containsExactly("2 FAILED fenced", "3 HEALTHY fenced"));
  }

  private static List<String> troubled(Node node) {
    assertThat(node.state().ready()).isTrue();
    return node.state().gpus().stream()
        .filter(gpu -> !gpu.verdict().sentences().isEmpty())
        .map(
            gpu ->
                gpu.card().index()
                    + " "
                    + gpu.verdict().health()
                    + (gpu.verdict().fenced() ? " fenced" : ""))
        .toList();
  }
}
