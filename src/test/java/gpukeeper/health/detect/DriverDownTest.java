package gpukeeper.health.detect;

import static gpukeeper.health.Health.FAILED;
import static gpukeeper.health.Health.HEALTHY;
import static gpukeeper.health.Health.UNKNOWN;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.DriverStatus;
import gpukeeper.gpu.DriverStatus.Cause;
import gpukeeper.gpu.DriverStatus.State;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Scenario;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A node whose jobs would find no driver has failed, and no card is charged for it. */
class DriverDownTest {
  private static final DriverStatus UP = new DriverStatus(State.UP, "580", null);

  private static Scenario down(Scenario node, Cause cause) {
    node.driver = DriverStatus.down(cause, "Its words");
    return node;
  }

  private static Scenario bootWithoutDriver() {
    return down(new Scenario(2).seconds(1).reboot(), Cause.UNAVAILABLE);
  }

  private static Health health(Scenario node) {
    assertThat(node.fenced()).isEmpty();
    return node.verdict(LedgerRecord.NODE).health();
  }

  @Test
  void aMismatchAtTheFirstStartFailsTheNodeUntilTheDriverWorks() {
    Scenario node = down(new Scenario(0), Cause.MISMATCH);
    assertThat(health(node.seconds(9))).isEqualTo(UNKNOWN);
    assertThat(health(node.seconds(2))).isEqualTo(FAILED);
    assertThat(node.nodeCodes()).contains("driver-mismatch").doesNotContain("no-driver");
    node.driver = UP;
    assertThat(node.seconds(3).nodeCodes()).doesNotContain("driver-mismatch");
  }

  @Test
  void aBootWithKnownCardsAndNoDriverFailsAndOnlyTheDriverEndsThat() {
    Scenario node = bootWithoutDriver();
    node.uptime = Duration.ofSeconds(30);
    assertThat(health(node.seconds(29))).isEqualTo(UNKNOWN);
    node.uptime = Duration.ofMinutes(1);
    assertThat(health(node.seconds(11))).isEqualTo(FAILED);
    assertThat(node.words(LedgerRecord.NODE)).contains("no working driver (Its words)");

    node.uptime = Duration.ofSeconds(5);
    assertThat(health(node.reboot().detachAndAttach().seconds(5))).isEqualTo(FAILED);
    node.driver = UP;
    assertThat(health(node.seconds(1))).isEqualTo(HEALTHY);
  }

  @ParameterizedTest
  @CsvSource({
    "UNAVAILABLE, 59, UNKNOWN",
    "UNAVAILABLE, 60, FAILED",
    "MISMATCH, 5, FAILED",
    "NO_LIBRARY, 60, FAILED",
    "NO_ACCESS, 600, UNKNOWN"
  })
  void oneLookGoesByTheAgeOfTheBoot(Cause cause, int uptime, Health expected) {
    Scenario node = down(bootWithoutDriver(), cause);
    node.uptime = Duration.ofSeconds(uptime);
    assertThat(health(node.looksOnce())).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({"vfio-pci, UNKNOWN", "nouveau, FAILED"})
  void cardsThatAreGivenToGuestsNeedNoDriver(String bound, Health expected) {
    Scenario node = bootWithoutDriver();
    node.gpus.forEach(gpu -> gpu.kernelDriver = bound);
    assertThat(node.seconds(60).verdict(LedgerRecord.NODE).health()).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({"nvidia, UNKNOWN", "nouveau, FAILED"})
  void aMistypedLibraryFailsNoNodeWhoseKernelHoldsTheCards(String bound, Health expected) {
    Scenario node = down(bootWithoutDriver(), Cause.NO_NAMED_LIBRARY);
    node.gpus.forEach(gpu -> gpu.kernelDriver = bound);
    assertThat(node.seconds(60).verdict(LedgerRecord.NODE).health()).isEqualTo(expected);
  }

  @Test
  void aNodeThatNeverHadAGpuFailsOnlyIfItShouldHaveOne() {
    assertThat(down(new Scenario(0), Cause.UNAVAILABLE).seconds(60).faults()).isEmpty();
    Scenario expecting = new Scenario(0, new Policy.Expected(8, 0, null, List.of()));
    assertThat(health(down(expecting, Cause.UNAVAILABLE).seconds(11))).isEqualTo(FAILED);
  }

  @Test
  void forgettingTheCardsEndsIt() {
    Scenario node = bootWithoutDriver().seconds(11);
    node.gpus.forEach(gpu -> node.operator(LedgerRecord.Type.FORGET, gpu.id));
    assertThat(node.seconds(3).nodeCodes()).containsExactly("driver");
  }

  @Test
  void aDetachIsNoFailure() {
    Scenario node = new Scenario(2).seconds(1);
    node.driver = new DriverStatus(State.DETACHED, null, null);
    assertThat(node.seconds(120).looksOnce().faults()).isEmpty();
  }
}
