package gpukeeper.cli;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.Cli;
import gpukeeper.testing.Daemon;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What {@code enforce} decides before it turns to a scheduler. */
class EnforceIT {
  @Test
  void itDoesNothingUntilASchedulerIsEnabled(@TempDir Path dir) {
    Cli pass = Daemon.in(dir).cli("enforce", "--json");
    assertThat(pass.status()).isZero();
    assertThat(pass.json().toString()).contains("\"ok\":true", "No scheduler is enabled");
  }

  @Test
  void aMistakeThatMayHideWhatItNeedsIsNoSuccess(@TempDir Path dir) {
    Daemon node = Daemon.in(dir);
    Cli pass = node.config("enforce:\n  schedular: slurm\n").cli("enforce");
    assertThat(pass.status()).isEqualTo(1);
    assertThat(pass.err()).contains("yaml:2: Unknown key", "may hide enforce.scheduler");

    node.config("rundir: " + dir + "\nenforce: {scheduler: slurm}\n").withoutFlag("--run-dir");
    pass = node.cli("enforce", "--json");
    assertThat(pass.status()).isEqualTo(1);
    assertThat(pass.json().toString()).contains("\"ok\":false", "leaves run-dir unknown");
    Cli check = node.cli("check");
    assertThat(check.status()).isEqualTo(3);
    assertThat(check.out()).startsWith("UNKNOWN: ").contains("leaves run-dir unknown");
  }

  @Test
  void itRefusesASimulatedNode(@TempDir Path dir) {
    Cli pass =
        Daemon.in(dir)
            .config("demo: true\nenforce:\n  scheduler: htcondor\n  lock-file: " + dir + "/lock\n")
            .cli("enforce");
    assertThat(pass.status()).isEqualTo(1);
    assertThat(pass.err()).contains("source: simulator", "nothing was changed");
  }
}
