package gpukeeper.daemon;

import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandInGpu;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import org.awaitility.Awaitility;

/** Waits for a daemon's states. Only a failing test uses up the patience. */
final class Waits {
  private Waits() {}

  static void until(String what, Callable<Boolean> done) {
    Awaitility.await(what)
        .dontCatchUncaughtExceptions()
        .pollInSameThread()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(50))
        .atMost(Duration.ofSeconds(45))
        .until(done);
  }

  static void forHealth(Daemon daemon, StandInGpu gpu, String health) {
    until(health, () -> daemon.gpu(gpu.uuid()).get("health").getAsString().equals(health));
  }

  /** Until the card has given so many more samples. */
  static void forSamples(Daemon daemon, StandInGpu gpu, int more) {
    double before = metric(daemon, "samples_total", gpu);
    until(more + " samples", () -> metric(daemon, "samples_total", gpu) >= before + more);
  }

  /** NaN if absent. */
  static double metric(Daemon daemon, String name, StandInGpu gpu) {
    return daemon.metrics().value("gpukeeper_" + name, "uuid", gpu.uuid()).orElse(Double.NaN);
  }

  static List<String> healths(Daemon daemon) {
    return daemon.gpus().stream().map(gpu -> gpu.get("health").getAsString()).toList();
  }

  static List<String> logLines(Daemon daemon, String holding) {
    return daemon.log().lines().filter(line -> line.contains(holding)).toList();
  }
}
