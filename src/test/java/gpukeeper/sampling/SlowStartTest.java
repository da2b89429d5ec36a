package gpukeeper.sampling;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.GpuSource;
import gpukeeper.gpu.Observation.Contact;
import gpukeeper.source.demo.Simulator;
import gpukeeper.testing.SimulatedClock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Without persistence mode the driver opens the cards one after the other. */
class SlowStartTest {
  private static final Duration INTERVAL = Duration.ofMillis(100);

  private final SimulatedClock clock = new SimulatedClock();
  private final AwakeClock awake = new AwakeClock(clock);
  private final List<DevicePoller> pollers = new ArrayList<>();

  @BeforeEach
  void takeUpTheDriver() throws DriverException {
    List<? extends GpuSource.Device> devices = new Simulator(false).open().devices();
    GpuSeriesStore store = new GpuSeriesStore(INTERVAL, clock);
    StartProgress start = new StartProgress(devices.size(), awake.nanos());
    for (GpuSource.Device device : devices) {
      pollers.add(
          new DevicePoller(
              pollers.size(),
              device,
              store,
              INTERVAL,
              clock,
              awake,
              start,
              DriverShare.ofFastLane(8),
              DriverShare.ofSlowLane(8),
              () -> {}));
    }
  }

  private Duration longestSilenceAfter(int seconds) {
    for (int second = 0; second < seconds; second++) {
      clock.advance(Duration.ofSeconds(1));
      awake.keepAwake();
    }
    return pollers.stream()
        .map(poller -> poller.observe().silence())
        .max(Comparator.naturalOrder())
        .orElseThrow();
  }

  @ParameterizedTest
  @CsvSource({"5, 5", "0, 9", "14, 14"})
  void noCardIsSilentWhileOthersComeUp(int first, int others) {
    for (DevicePoller poller : pollers) {
      assertThat(longestSilenceAfter(poller == pollers.get(0) ? first : others))
          .isLessThan(Duration.ofSeconds(5));
      poller.visitInBackground(0);
    }
  }

  @Test
  void aCardThatNeverOpensIsSilentOnceNothingMoves() {
    pollers.subList(1, pollers.size()).forEach(poller -> poller.visitInBackground(0));
    assertThat(longestSilenceAfter(35)).hasSeconds(30);
    pollers.get(0).visitInBackground(0);
    assertThat(longestSilenceAfter(0)).as("when it opens at last").hasSeconds(30);
  }

  @Test
  void aCardThatIsHeldUpByTheOthersIsNotTakenToAnswer() {
    pollers.get(0).visitInBackground(0);
    longestSilenceAfter(4);
    assertThat(pollers.get(0).observe().contact()).isEqualTo(Contact.PENDING);
  }
}
