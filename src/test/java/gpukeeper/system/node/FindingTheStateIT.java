package gpukeeper.system.node;

import static gpukeeper.daemon.faults.Checks.fenced;
import static gpukeeper.daemon.faults.Checks.ledger;
import static gpukeeper.daemon.faults.Checks.succeeds;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.Cli;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Commands reach the ledger that the daemon reads, or fail. */
class FindingTheStateIT {
  @TempDir Path dir;

  @Test
  void aMistypedStateFolderNeverSwallowsAQuarantine() throws IOException {
    StandIn nvml = StandIn.withGpus(dir, 2);
    Path typo = dir.resolve("stat");
    String[] quarantine = {"quarantine", "1", "--reason", "hot", "--state-dir", typo.toString()};
    try (Daemon daemon = Daemon.on(nvml).start()) {
      Cli followed = daemon.cli(quarantine);
      assertThat(succeeds(followed)).contains("Fenced now");
      assertThat(followed.err()).contains(daemon.stateDir().toString());
      assertThat(fenced(daemon)).containsExactly(nvml.gpu(1).uuid());
      assertThat(succeeds(daemon.cli("history", "--state-dir", "" + typo))).contains("hot");
      assertThat(typo).doesNotExist();

      // A folder with a ledger may well be meant: it can be read, and is not changed.
      Path copy = Files.createDirectory(dir.resolve("copy"));
      Files.copy(ledger(daemon), copy.resolve("ledger.jsonl"));
      assertRefused(daemon.cli("release", "1", "--state-dir", copy.toString()), daemon);
      assertThat(copy.resolve("ledger.jsonl")).hasSameBinaryContentAs(ledger(daemon));

      daemon.kill();
      assertRefused(daemon.cliWithSources(quarantine), daemon);
      assertThat(typo).doesNotExist();
    }
  }

  @Test
  void commandsAreAboutADemoOnlyWhileItRuns() {
    StandIn nvml = StandIn.withGpus(dir, 2);
    try (Daemon demo = Daemon.demo(dir).start()) {
      assertThat(demo.cli("quarantine", "7", "--reason", "play").err()).contains("SIMULATED");
      assertThat(fenced(demo)).hasSize(2);
      assertThat(demo.machineAd().get("GpuStatsSource")).contains("simulator");
      demo.terminate();
      for (String name : List.of("machine.ad", "status.json", "fences", "enforce-due")) {
        assertThat(demo.runDir().resolve(name)).doesNotExist();
      }
    }
    try (Daemon daemon = Daemon.on(nvml)) {
      succeeds(daemon.cliWithSources("quarantine", "1", "--reason", "hot"));
      assertThat(fenced(daemon.start())).containsExactly(nvml.gpu(1).uuid());
    }
  }

  private static void assertRefused(Cli command, Daemon daemon) {
    assertThat(command.status()).as("%s", command).isEqualTo(64);
    assertThat(command.err()).contains("keeps its state in " + daemon.stateDir());
    assertThat(command.out()).isEmpty();
  }
}
