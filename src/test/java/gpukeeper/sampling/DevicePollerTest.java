package gpukeeper.sampling;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.DriverError;
import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.GpuSource;
import gpukeeper.gpu.Observation.Contact;
import gpukeeper.gpu.Reading;
import gpukeeper.source.nvml.NvmlSource;
import gpukeeper.testing.StandIn;
import gpukeeper.util.Clock;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Single visits to the stand-in's cards, made by hand. */
class DevicePollerTest {
  private static final Duration INTERVAL = Duration.ofMinutes(1);

  private final GpuSeriesStore store = new GpuSeriesStore(INTERVAL, Clock.SYSTEM);
  private StandIn nvml;
  private GpuSource.Session session;
  private DevicePoller poller;

  @BeforeEach
  void open(@TempDir Path dir) throws DriverException {
    nvml = StandIn.withGpus(dir, 2);
    session = new NvmlSource(nvml.library()).open();
    poller = watchOn(0);
  }

  @AfterEach
  void close() {
    session.close();
  }

  @Test
  void firstVisitGivesReadingsWithoutWaitingAnInterval() {
    assertThat(poller.visitInBackground(0)).isTrue();
    assertThat(poller.observe().contact()).isEqualTo(Contact.ANSWERING);
    assertThat(poller.observe().readings().get(Reading.POWER)).isEqualTo(60);
  }

  @Test
  void identityThatFailedOnceIsCompletedAndThenLeftAlone() {
    nvml.call("PciInfo_v3").returns(999);
    nvml.call("Serial").returns(10);
    poller.visitInBackground(0);
    assertThat(poller.observe().identity().address()).isNull();
    nvml.call("PciInfo_v3").recovers();
    nvml.call("Serial").recovers();
    poller.visitInBackground(5);
    poller.visitInBackground(10);
    assertThat(poller.observe().identity())
        .extracting("uuid", "address", "serial")
        .containsExactly(nvml.gpu(0).uuid(), nvml.gpu(0).address(), nvml.gpu(0).serial());
    assertThat(nvml.call("Serial").count()).isEqualTo(2);
  }

  @Test
  void secondCardWithTheSameUuidDoesNotShareItsTrack() {
    nvml.gpu(1).uuid(nvml.gpu(0).uuid());
    DevicePoller twin = watchOn(1);
    poller.visitInBackground(0);
    twin.visitInBackground(0);
    assertThat(twin.observe().identity().uuid()).isNull();
    assertThat(poller.observe().readings().get(Reading.POWER)).isEqualTo(60);
    assertThat(twin.observe().readings().get(Reading.POWER)).isEqualTo(61);
  }

  @ParameterizedTest
  @CsvSource({
    "15, REFUSED, 1",
    "16, REFUSED, 1",
    "4, DENIED, 0",
    "999, ANSWERING, 0",
    "21, ANSWERING, 0"
  })
  void oneFailedVisitBlamesTheCardOnlyIfTheDriverDoes(int code, Contact contact, int count) {
    poller.visitInBackground(0);
    nvml.gpu(0).everyCall().returns(code);
    assertThat(poller.visitFast()).isFalse();
    List<DriverError> errors = new ArrayList<>();
    poller.drainErrors(errors);
    assertThat(poller.observe().contact()).isEqualTo(contact);
    assertThat(errors).hasSize(count);
  }

  private DevicePoller watchOn(int index) {
    return new DevicePoller(
        index,
        session.devices().get(index),
        store,
        INTERVAL,
        Clock.SYSTEM,
        new AwakeClock(Clock.SYSTEM),
        new StartProgress(1, 0),
        DriverShare.ofFastLane(1),
        DriverShare.ofSlowLane(1),
        () -> {});
  }
}
