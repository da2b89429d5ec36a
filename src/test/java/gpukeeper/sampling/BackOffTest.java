package gpukeeper.sampling;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import gpukeeper.gpu.Answer;
import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.GpuSource;
import gpukeeper.gpu.Observation;
import gpukeeper.gpu.Observation.BackOff;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Sample;
import gpukeeper.gpu.Tier;
import gpukeeper.source.demo.Simulator;
import gpukeeper.testing.SimulatedClock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Eight cards whose calls take simulated time. */
class BackOffTest {
  private static final Duration INTERVAL = Duration.ofMillis(100);

  private final SimulatedClock clock = new SimulatedClock();
  private final AwakeClock awake = new AwakeClock(clock);
  private final List<SlowCard> cards = new ArrayList<>();
  private final List<DevicePoller> pollers = new ArrayList<>();
  private final long origin = clock.nanos();
  private long inFastCalls;
  private long inSlowCalls;

  @BeforeEach
  void open() throws DriverException {
    List<GpuSource.Device> devices = new Simulator(false).open().devices();
    GpuSeriesStore store = new GpuSeriesStore(INTERVAL, clock);
    DriverShare fast = DriverShare.ofFastLane(devices.size());
    DriverShare slow = DriverShare.ofSlowLane(devices.size());
    for (GpuSource.Device device : devices) {
      SlowCard card = new SlowCard(device);
      cards.add(card);
      pollers.add(
          new DevicePoller(
              pollers.size(),
              card,
              store,
              INTERVAL,
              clock,
              awake,
              new StartProgress(1, 0),
              fast,
              slow,
              () -> {}));
    }
    runFor(2);
  }

  @Test
  void quickCallsCostNoSample() {
    cards.forEach(card -> card.call = Duration.ofNanos(300_000));
    assertThat(samplesIn(60)).containsOnly(600L);
    assertThat(pollers).allMatch(poller -> poller.observe().backOff().equals(BackOff.NONE));
  }

  @Test
  void slowDriverGetsItsShareAndNoCardIsBlamed() {
    cards.forEach(card -> card.call = Duration.ofMillis(4));
    runFor(30);
    inFastCalls = 0;
    inSlowCalls = 0;
    for (int second = 0; second < 600; second++) {
      runFor(1);
      for (DevicePoller poller : pollers) {
        Observation seen = poller.observe();
        assertThat(seen.silence().toSeconds()).isZero();
        assertThat(seen.readings().has(Reading.TEMPERATURE)).isTrue();
      }
    }
    double elapsed = (double) (clock.nanos() - origin) - 32e9;
    assertThat((double) inFastCalls / elapsed).isCloseTo(0.15, within(0.01));
    assertThat((double) inSlowCalls / elapsed).isCloseTo(0.10, within(0.01));
    assertThat(pollers).allMatch(poller -> poller.observe().backOff().slow() > 0);
  }

  @Test
  void oneSlowCardRestsAloneUntilItIsQuickAgain() {
    cards.get(7).call = Duration.ofMillis(10);
    runFor(30);
    List<Long> samples = samplesIn(60);
    assertThat(samples.get(7)).isBetween(200L, 310L);
    assertThat(pollers.get(7).observe().backOff().fast()).isPositive();
    assertThat(pollers.subList(0, 7))
        .allMatch(poller -> poller.observe().backOff().equals(BackOff.NONE));

    cards.get(7).call = Duration.ZERO;
    runFor(10);
    assertThat(samplesIn(10)).containsOnly(100L);
  }

  @Test
  void crawlingCardsRestNoLongerThanIsStated() {
    cards.forEach(card -> card.call = Duration.ofMillis(500));
    runFor(600);
    assertThat(pollers).allMatch(poller -> poller.observe().backOff().equals(new BackOff(2, 60)));
  }

  @Test
  void cardThatComesBackFromAHangIsReadAtOnce() {
    cards.forEach(card -> card.hangOnce = Duration.ofMillis(1900));
    runFor(16);
    assertThat(samplesIn(1)).containsOnly(10L);
  }

  private List<Long> samplesIn(int seconds) {
    List<Long> before = pollers.stream().map(poller -> poller.observe().samples()).toList();
    runFor(seconds);
    List<Long> taken = new ArrayList<>();
    for (int gpu = 0; gpu < pollers.size(); gpu++) {
      taken.add(pollers.get(gpu).observe().samples() - before.get(gpu));
    }
    return taken;
  }

  /** Both lanes, one after the other, on the fast lane's grid. */
  private void runFor(int seconds) {
    long end = clock.nanos() + Duration.ofSeconds(seconds).toNanos();
    long lastSecond = -1;
    while (clock.nanos() < end) {
      pollers.forEach(DevicePoller::visitFast);
      long second = (clock.nanos() - origin) / 1_000_000_000;
      if (second != lastSecond) {
        lastSecond = second;
        pollers.forEach(poller -> poller.visitInBackground(second));
      }
      long step = INTERVAL.toNanos();
      clock.advance(Duration.ofNanos(step - (clock.nanos() - origin) % step));
    }
  }

  private final class SlowCard implements GpuSource.Device {
    private final GpuSource.Device card;
    Duration call = Duration.ZERO;
    Duration hangOnce = Duration.ZERO;

    SlowCard(GpuSource.Device card) {
      this.card = card;
    }

    @Override
    public GpuIdentity identify(Sample into) {
      return card.identify(into);
    }

    @Override
    public void read(Tier tier, Sample into) {
      int calls = tier == Tier.FAST ? 3 : 10;
      for (int made = 0; made < calls; made++) {
        clock.advance(call.plus(hangOnce));
        hangOnce = Duration.ZERO;
        into.note("call", Answer.OK);
      }
      inFastCalls += tier == Tier.FAST ? calls * call.toNanos() : 0;
      inSlowCalls += tier == Tier.FAST ? 0 : calls * call.toNanos();
      card.read(tier, into);
    }

    @Override
    public void ping(Sample into) {
      card.ping(into);
    }
  }
}
