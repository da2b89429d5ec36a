package gpukeeper.system;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Callable;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FullDiskIT {
  private static final String ON_A_FULL_DISK =
      "mount -t tmpfs -o size=256k tmpfs \"$0\" && head -c 256k /dev/zero >\"$0/ballast\" && exec"
          + " \"$@\"";

  @Test
  void daemonStartsOnAFullFileSystemAndWritesOnceThereIsRoom(@TempDir Path dir) throws IOException {
    Path disk = Files.createDirectory(dir.resolve("disk"));
    try (Daemon daemon =
        Daemon.on(StandIn.withGpus(dir, 1))
            .flag("--run-dir", disk.resolve("run"))
            .flag("--state-dir", disk.resolve("state"))
            .through("unshare", "--mount", "sh", "-c", ON_A_FULL_DISK, disk.toString())
            .start()) {
      until(() -> daemon.metrics().value("gpukeeper_samples_total").orElseThrow() > 50);
      assertThat(daemon.get("/health").statusCode()).isEqualTo(200);
      assertThat(daemon.log().lines().filter(line -> line.contains("Cannot write machine.ad")))
          .singleElement()
          .asString()
          .contains("No space left on device");

      Path inside = Path.of("/proc/" + daemon.pid() + "/root" + disk);
      Files.delete(inside.resolve("ballast"));
      until(() -> Files.exists(inside.resolve("run/machine.ad")));
      assertThat(inside.resolve("run/machine.ad")).content().contains("GpuStatsHealthy = true");
    }
  }

  private static void until(Callable<Boolean> done) {
    Awaitility.await().dontCatchUncaughtExceptions().atMost(Duration.ofMinutes(1)).until(done);
  }
}
