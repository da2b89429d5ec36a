package gpukeeper.system.node;

import static gpukeeper.daemon.faults.Checks.succeeds;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.Cli;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ClockStepIT {
  /** The files are edited to be what they would be after the step, and some time. */
  @Test
  void aFrozenDaemonsNodeIsUnknownThoughItsReportSeemsNew(@TempDir Path dir) throws IOException {
    try (Daemon daemon = Daemon.on(StandIn.withGpus(dir, 1)).start()) {
      succeeds(daemon.cli("check"));
      succeeds(Cli.run(new ProcessBuilder("sh", "-c", "kill -STOP " + daemon.pid())));
      Path status = daemon.runDir().resolve("status.json");
      String ahead = "\"time\":\"" + Instant.now().plusSeconds(5) + "\"";
      Files.writeString(status, Files.readString(status).replaceFirst("\"time\":\".*?\"", ahead));
      Path beat = daemon.runDir().resolve("daemon.alive");
      Files.writeString(beat, Files.readString(beat).replaceFirst(" .*", " 0.00"));

      Cli check = daemon.cli("check");
      assertThat(check.status()).isEqualTo(3);
      assertThat(check.out()).contains("The daemon's last report is");
    }
  }
}
