package gpukeeper.system;

import static gpukeeper.daemon.faults.Checks.eventually;
import static gpukeeper.daemon.faults.Checks.fenced;
import static gpukeeper.daemon.faults.Checks.healthOf;
import static gpukeeper.daemon.faults.Checks.succeeds;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.Call;
import gpukeeper.testing.Cli;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import gpukeeper.testing.StandInGpu;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The cases of a crashing library that take many processes. */
class CrashingLibraryIT {
  private static final String CRASHES = "Asking the GPU crashes NVIDIA's library";

  @TempDir Path dir;

  @Test
  void theCommandsWorkThoughNoDaemonHasEverSeenTheCrash() {
    StandIn nvml = StandIn.withGpus(dir, 3);
    nvml.gpu(0).everyCall().crashes();
    StandInGpu sound = nvml.gpu(2);
    Daemon none = Daemon.on(nvml).env("GPUKEEPER_ENFORCE_LOCK_FILE", dir + "/enforce.lock");

    Cli scan = none.cliWithSources("scan");
    assertThat(scan.status()).isEqualTo(2);
    assertThat(scan.out()).contains("2 of 3 GPUs healthy", CRASHES);
    assertThat(succeeds(none.cliWithSources("quarantine", "2", "--reason", "smells")))
        .contains(sound.uuid());
    assertThat(succeeds(none.cliWithSources("locate", "0"))).contains("" + nvml.gpu(0).address());
    assertThat(none.cliWithSources("doctor").out()).contains(CRASHES);
    succeeds(none.cliWithSources("enforce", "--driver-fence"));
    assertThat(sound.isDrained()).isTrue();
  }

  @Test
  void aCrashInInitIsTheNodes() {
    StandIn nvml = StandIn.withGpus(dir, 2);
    nvml.init().crashes();
    Cli scan = Daemon.on(nvml).cliWithSources("scan");
    assertThat(scan.status()).isEqualTo(2);
    assertThat(scan.out())
        .contains("no working driver", "crashes as it starts")
        .doesNotContain(CRASHES);
  }

  @Test
  void aCrashOnEveryCardIsTheNodesUntilTheLibraryWorks() {
    StandIn nvml = StandIn.withGpus(dir, 2);
    nvml.call("UtilizationRates").crashes();
    try (Daemon daemon = Daemon.on(nvml).launch()) {
      daemon.awaitExit();
      daemon.start();
      eventually(
          () ->
              assertThat(daemon.cli("check").out())
                  .startsWith("FAILED")
                  .contains("crashes for every GPU"));
      nvml.call("UtilizationRates").recovers();
      assertThat(fenced(daemon.awaitOk("/health"))).isEmpty();
    }
  }

  @Test
  void aHungCardIsNotBlamedForItsNeighboursCrash() {
    StandIn nvml = StandIn.withGpus(dir, 3);
    nvml.gpu(0).call("UtilizationRates").hangs();
    nvml.gpu(1).call("UtilizationRates").crashes();
    assertThat(Daemon.on(nvml).cliWithSources("scan").out().lines())
        .filteredOn(line -> line.contains(CRASHES))
        .isNotEmpty()
        .allMatch(line -> line.contains("GPU 1 "));
  }

  @Test
  void aKillInTheMiddleOfACallIsNoCrash() {
    StandIn nvml = StandIn.withGpus(dir, 2);
    try (Daemon daemon = Daemon.on(nvml).start()) {
      Call stuck = nvml.gpu(1).call("UtilizationRates").hangs();
      daemon.kill();
      long calls = stuck.count();
      daemon.launch();
      eventually(() -> assertThat(stuck.count()).isGreaterThan(calls));
      assertThat(ProcessHandle.of(daemon.pid()).orElseThrow().children().toList())
          .hasSize(1)
          .allMatch(ProcessHandle::destroyForcibly);
      stuck.recovers();
      daemon.awaitOk("/health");
      assertThat(healthOf(daemon, nvml.gpu(1))).isEqualTo("healthy");
      assertThat(succeeds(daemon.cli("history"))).doesNotContain("library-crash");
    }
  }
}
