package gpukeeper.sampling;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.GpuSource;
import gpukeeper.gpu.Observation;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Sample;
import gpukeeper.gpu.Tier;
import gpukeeper.source.demo.Simulator;
import gpukeeper.testing.SimulatedClock;
import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A daemon that was stopped for a while must not blame its cards. */
class OwnPauseTest implements GpuSource.Device {
  private static final Duration INTERVAL = Duration.ofMillis(100);
  private static final Duration SECOND = Duration.ofSeconds(1);

  private final SimulatedClock clock = new SimulatedClock();
  private final AwakeClock awake = new AwakeClock(clock);
  private final DevicePoller poller =
      new DevicePoller(
          0,
          this,
          new GpuSeriesStore(INTERVAL, clock),
          INTERVAL,
          clock,
          awake,
          new StartProgress(1, awake.nanos()),
          DriverShare.ofFastLane(1),
          DriverShare.ofSlowLane(1),
          () -> {});
  private GpuSource.Device card;
  private Runnable duringCall = () -> {};

  @BeforeEach
  void readOnce() throws DriverException {
    card = new Simulator(false).open().devices().get(0);
    assertThat(poller.visitInBackground(0)).isTrue();
  }

  @Test
  void pauseBetweenVisitsWithholdsTheReadingsAndIsNoSilence() {
    clock.advance(Duration.ofMinutes(1));
    Observation seen = poller.observe();
    assertThat(seen.silence()).isLessThan(SECOND);
    assertThat(seen.age()).hasMinutes(1);
    assertThat(seen.readings().has(Reading.POWER)).isFalse();
    poller.visitFast();
    assertThat(poller.observe().readings().has(Reading.POWER)).isTrue();
  }

  @Test
  void pauseInsideACallIsNoStuckCall() {
    duringCall =
        () -> {
          clock.advance(Duration.ofMinutes(1));
          assertThat(poller.stuck()).isFalse();
          assertThat(poller.observe().silence()).isLessThan(SECOND);
        };
    assertThat(poller.visitFast()).isTrue();
  }

  @Test
  void hangCountsBeforeAndAfterAPause() {
    duringCall =
        () -> {
          runFor(4);
          clock.advance(Duration.ofMinutes(1));
          awake.keepAwake();
          runFor(4);
          assertThat(poller.stuck()).isTrue();
          assertThat(poller.observe().silence().toSeconds()).isEqualTo(8);
        };
    assertThat(poller.visitFast()).isTrue();
  }

  private void runFor(int seconds) {
    for (int second = 0; second < seconds; second++) {
      clock.advance(SECOND);
      awake.keepAwake();
    }
  }

  @Override
  public GpuIdentity identify(Sample into) {
    return card.identify(into);
  }

  @Override
  public void read(Tier tier, Sample into) {
    duringCall.run();
    card.read(tier, into);
  }

  @Override
  public void ping(Sample into) {
    card.ping(into);
  }
}
