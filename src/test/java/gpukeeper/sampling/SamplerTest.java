package gpukeeper.sampling;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import gpukeeper.gpu.DriverStatus.State;
import gpukeeper.gpu.Observation;
import gpukeeper.source.nvml.NvmlSource;
import gpukeeper.testing.StandIn;
import gpukeeper.util.Clock;
import gpukeeper.util.Timetable;
import java.nio.file.Path;
import java.time.Duration;
import java.util.function.Supplier;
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

  @Test
  void hungCardsDoNotSilenceASoundOneAtALongInterval(@TempDir Path dir) {
    StandIn nvml = StandIn.withGpus(dir, 8);
    Duration interval = Duration.ofSeconds(3);
    try (Timetable slow = new Timetable(interval)) {
      Sampler sampler =
          new Sampler(new NvmlSource(nvml.library()), interval, Clock.SYSTEM, () -> {});
      sampler.start(slow);
      awaitState(sampler, State.UP);
      Supplier<Observation> sound = () -> sampler.snapshot().gpus().get(7);
      await().dontCatchUncaughtExceptions().until(() -> sound.get().samples() > 0);
      nvml.gpus().subList(0, 7).forEach(gpu -> gpu.call("UtilizationRates").hangs());
      long before = sound.get().samples();
      await()
          .dontCatchUncaughtExceptions()
          .atMost(Duration.ofSeconds(30))
          .failFast("it counts as silent", () -> sound.get().silence().toSeconds() >= 5)
          .until(() -> sound.get().samples() > before);
      assertThat(sampler.snapshot().gpus().get(0).samples()).isEqualTo(before);
    } finally {
      nvml.gpus().forEach(gpu -> gpu.call("UtilizationRates").recovers());
    }
  }

  @Test
  void roundsThatOnlySomeCardsMissAreOverruns(@TempDir Path dir) {
    StandIn nvml = StandIn.withGpus(dir, 8);
    Sampler sampler =
        new Sampler(new NvmlSource(nvml.library()), Duration.ofMillis(100), Clock.SYSTEM, () -> {});
    sampler.start(timetable);
    awaitState(sampler, State.UP);
    await()
        .dontCatchUncaughtExceptions()
        .until(() -> sampler.snapshot().gpus().get(7).samples() > 1);
    long before = sampler.snapshot().overruns();
    // The first card is served in every round, while the last waits for those between.
    nvml.gpus().subList(1, 7).forEach(gpu -> gpu.everyCall().hangs());
    try {
      await()
          .dontCatchUncaughtExceptions()
          .untilAsserted(() -> assertThat(sampler.snapshot().overruns()).isGreaterThan(before));
    } finally {
      nvml.gpus().forEach(gpu -> gpu.everyCall().recovers());
    }
  }

  private static void awaitState(Sampler sampler, State state) {
    await()
        .dontCatchUncaughtExceptions()
        .atMost(Duration.ofSeconds(30))
        .until(() -> sampler.snapshot().driver().state() == state);
  }
}
