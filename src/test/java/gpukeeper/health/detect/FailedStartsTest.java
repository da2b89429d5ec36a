package gpukeeper.health.detect;

import static gpukeeper.health.Health.DEGRADED;
import static gpukeeper.health.Health.FAILED;
import static gpukeeper.health.Remedy.NOTHING;
import static gpukeeper.health.Remedy.POWER_CYCLE;
import static gpukeeper.health.Remedy.REBOOT;
import static gpukeeper.health.Remedy.REPLACE;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.DriverStatus;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Remedy;
import gpukeeper.health.Scenario;
import gpukeeper.health.verdict.Finding;
import gpukeeper.health.verdict.Offenders;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Cards that the driver could not start, or would not. */
class FailedStartsTest {
  private static final String UNSUPPORTED =
      """
      NVRM: The NVIDIA GPU %s (PCI ID: 10de:1c82)
      NVRM: installed in this system is not supported by open
      NVRM: nvidia.ko because it does not include the required GPU
      NVRM: System Processor (GSP).\
      """;

  private final Scenario node = new Scenario(4);

  private Scenario failsToStart(int... places) {
    for (int place : places) {
      node.kernelSays(
          "NVRM: GPU " + node.gpu(place).address + ": RmInitAdapter failed! (0x61:0x56:1700)");
    }
    return node;
  }

  @Test
  void anEarlyFailureOfCardsThatThenAnswerIsNoFault() {
    for (int boot = 0; boot < 4; boot++) {
      assertThat(failsToStart(0, 1, 2, 3).seconds(5).faults()).isEmpty();
      node.reboot();
    }
  }

  @Test
  void itEndsWhenTheDriverComesUpLaterAndNoRemedyRises() {
    DriverStatus up = node.seconds(1).driver;
    for (int boot = 0; boot < 4; boot++) {
      node.reboot().driver = new DriverStatus(DriverStatus.State.DOWN, null, "Not loaded");
      EventsTest.assertVerdict(failsToStart(0).seconds(5).verdict(0), FAILED, REBOOT);
      node.restart().driver = up;
      assertThat(node.seconds(1).fenced()).isEmpty();
    }
    assertThat(Offenders.rank(node.ledger, Map.of())).isEmpty();
  }

  @Test
  void aCardThatNeverAnswersFailsAndItsRemedyRises() {
    for (Remedy remedy : List.of(REBOOT, POWER_CYCLE, REPLACE)) {
      node.seconds(1).reboot().gpu(2).listed = false;
      assertThat(failsToStart(2).seconds(1).verdict(2).findings())
          .filteredOn(finding -> finding.code().equals("init-failed"))
          .extracting(Finding::remedy)
          .containsExactly(remedy);
    }
  }

  @Test
  void aCardThatWasAnsweringUntilThenFailsAndStaysSo() {
    node.seconds(1);
    assertThat(failsToStart(1).seconds(5).restart().seconds(5).fenced()).containsExactly(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {UNSUPPORTED, "NVRM: ignoring the legacy GPU %s"})
  void aCardThatTheDriverDoesNotSupportNeedsAnotherDriverOrNothing(String record) {
    String id = "PCI-" + node.gpu(0).address;
    for (int boot = 0; boot < 3; boot++) {
      node.reboot().gpu(0).listed = false;
      node.kernelSays(record.formatted(node.gpu(0).address)).seconds(5).after(Duration.ofDays(2));
      EventsTest.assertVerdict(node.restart().seconds(1).verdict(id), DEGRADED, NOTHING);
      assertThat(node.words(id))
          .contains("does not support")
          .doesNotContain("reboot", "power", "replace");
    }
    node.operator(LedgerRecord.Type.FORGET, id).reboot().gpu(0).listed = false;
    assertThat(node.kernelSays(record.formatted(node.gpu(0).address)).seconds(5).cards())
        .hasSize(3);
  }

  @Test
  void aCardThatWorkedUnderTheLastDriverIsFenced() {
    node.seconds(1).reboot().gpu(0).listed = false;
    node.kernelSays(UNSUPPORTED.formatted(node.gpu(0).address)).seconds(5);
    EventsTest.assertVerdict(node.verdict(0), FAILED, NOTHING);
    node.gpu(0).works();
    assertThat(node.seconds(3).fenced()).isEmpty();
  }
}
