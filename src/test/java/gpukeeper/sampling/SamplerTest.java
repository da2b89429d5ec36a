package gpukeeper.sampling;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import gpukeeper.gpu.DriverStatus.State;
import gpukeeper.source.nvml.NvmlSource;
import gpukeeper.testing.StandIn;
import gpukeeper.util.Clock;
import gpukeeper.util.Timetable;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SamplerTest {
  @AutoClose private final Timetable timetable = new Timetable(Duration.ofMillis(100));

  @Test
  void initThatTakesTooLongIsReportedAndStillWaitedFor(@TempDir Path dir) {
    StandIn nvml = StandIn.withGpus(dir, 1);
    nvml.init().hangs();
    Duration brief = Duration.ofMillis(100);
    Sampler sampler =
        new Sampler(new NvmlSource(nvml.library()), brief, Clock.SYSTEM, () -> {}, brief);
    sampler.start(timetable);
    awaitState(sampler, State.DOWN);
    assertThat(sampler.snapshot().driver().problem()).contains("does not answer");

    nvml.init().recovers();
    awaitState(sampler, State.UP);
    assertThat(nvml.init().count()).isOne();
    sampler.setDetached(true);
    awaitState(sampler, State.DETACHED);
  }

  private static void awaitState(Sampler sampler, State state) {
    await()
        .dontCatchUncaughtExceptions()
        .atMost(Duration.ofSeconds(30))
        .until(() -> sampler.snapshot().driver().state() == state);
  }
}
