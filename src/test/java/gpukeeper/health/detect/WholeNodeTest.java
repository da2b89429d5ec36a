package gpukeeper.health.detect;

import static gpukeeper.health.Health.DEGRADED;
import static gpukeeper.health.Health.FAILED;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.ChassisHealth;
import gpukeeper.gpu.DriverStatus;
import gpukeeper.gpu.SiteCheck;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Scenario;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The count of GPUs, the BMC, the kernel log and the site's checks. */
class WholeNodeTest {
  private static final ChassisHealth SILENT = new ChassisHealth(List.of(), "No answer");

  private static Scenario expecting(int present, int gpus, String... checks) {
    return new Scenario(
        present, new Policy.Expected(gpus, 0, Duration.ofSeconds(30), List.of(checks)));
  }

  private static ChassisHealth supplies(
      String name, ChassisHealth.Presence second, String failure) {
    return new ChassisHealth(
        List.of(
            new ChassisHealth.Sensor("PS1", "PS1", ChassisHealth.Presence.DETECTED, ""),
            new ChassisHealth.Sensor(name, name, second, failure)),
        null);
  }

  private static void answer(Scenario node, String name, SiteCheck.Status status) {
    node.checks.removeIf(result -> result.name().equals(name));
    node.checks.add(new SiteCheck.Result(name, status, "its words", 0.1));
  }

  @Test
  void aNewNodeThatLacksACardHasFailed() {
    Scenario node = expecting(7, 8).seconds(1);
    assertThat(node.verdict(LedgerRecord.NODE).health()).isEqualTo(FAILED);
    assertThat(node.words(LedgerRecord.NODE)).contains("7 are there, and expect.gpus is 8");
    node.reboot().driver = new DriverStatus(DriverStatus.State.DOWN, null, "Not loaded");
    assertThat(node.seconds(10).nodeCodes()).contains("too-few-gpus");
    assertThat(expecting(8, 8).seconds(10).faults()).isEmpty();
  }

  @Test
  void aCardWithAFenceOfItsOwnLeavesTheOthersWorking() {
    Scenario node = expecting(4, 4).seconds(1);
    node.gpu(1).takenOut();
    assertThat(node.seconds(1).fenced()).containsExactly(1);
    assertThat(node.nodeCodes()).containsExactly("too-few-working-gpus");
    assertThat(node.verdict(LedgerRecord.NODE).health()).isEqualTo(DEGRADED);
    assertThat(node.operator(LedgerRecord.Type.QUARANTINE, node.gpu(1).id).seconds(3).nodeCodes())
        .isEmpty();
    assertThat(node.operator(LedgerRecord.Type.FORGET, node.gpu(1).id).seconds(1).nodeCodes())
        .containsExactly("too-few-gpus");
  }

  @Test
  void aFailedSupplyStandsWhileTheBmcIsSilentAndWhenItIsPulled() {
    Scenario node = expecting(1, 0);
    node.chassis = supplies("PS2", ChassisHealth.Presence.DETECTED, "Failure detected");
    assertThat(node.seconds(1).words(LedgerRecord.NODE)).contains("PS2: Failure detected");
    for (ChassisHealth later :
        Arrays.asList(SILENT, null, supplies("PS2", ChassisHealth.Presence.READING, ""))) {
      node.chassis = later;
      assertThat(node.seconds(70).reboot().seconds(1).nodeCodes())
          .containsExactly("power-or-cooling");
    }
    node.chassis = supplies("PS2", ChassisHealth.Presence.DETECTED, "");
    assertThat(node.seconds(1).nodeCodes()).isEmpty();
  }

  @Test
  void aSupplyThatIsGoneIsAFaultUntilThatIsAcceptedAndAnEmptyBayIsNone() {
    Scenario node = expecting(1, 0);
    node.chassis = supplies("PS2", ChassisHealth.Presence.NO_READING, "");
    node.seconds(100).chassis = supplies("PS2", ChassisHealth.Presence.READING, "");
    node.seconds(1).restart().chassis = supplies("PS2", ChassisHealth.Presence.NO_READING, "");
    assertThat(node.seconds(31).faults()).as("after one listing").isEmpty();
    assertThat(node.seconds(30).words(LedgerRecord.NODE))
        .contains("PS2: it was there, and is gone");
    assertThat(node.accept(LedgerRecord.NODE).seconds(1).nodeCodes()).isEmpty();
  }

  @Test
  void aSensorThatNewFirmwareRenamesIsNotGone() {
    Scenario node = expecting(1, 0);
    node.chassis = supplies("PS2", ChassisHealth.Presence.DETECTED, "");
    node.seconds(1).chassis = supplies("PSU 2", ChassisHealth.Presence.DETECTED, "");
    assertThat(node.seconds(100).faults()).isEmpty();
  }

  @Test
  void aSourceIsMissedOnlyIfItWasOnceRead() {
    Scenario node = expecting(1, 0);
    node.chassis = SILENT;
    node.kernelLogProblem = "Permission denied";
    assertThat(node.seconds(200).faults()).isEmpty();

    node.chassis = supplies("PS2", ChassisHealth.Presence.DETECTED, "");
    node.kernelLogProblem = null;
    node.seconds(1).restart().chassis = ChassisHealth.NO_IPMITOOL;
    node.kernelLogProblem = "Permission denied";
    assertThat(node.looksOnce().faults()).as("for a user who may not read them").isEmpty();
    assertThat(node.restart().seconds(100).words(LedgerRecord.NODE))
        .contains(
            "The BMC was read before", "ipmitool is not on PATH", "The kernel log was read before");
  }

  @ParameterizedTest
  @CsvSource({"OK, HEALTHY", "WARNING, DEGRADED", "CRITICAL, FAILED", "UNKNOWN, UNKNOWN"})
  void aChecksStatusIsTheNodesHealth(SiteCheck.Status status, Health health) {
    Scenario node = expecting(1, 0, "scratch");
    answer(node, "scratch", status);
    assertThat(node.seconds(1).verdict(LedgerRecord.NODE).health()).isEqualTo(health);
    assertThat(node.verdict(LedgerRecord.NODE).findings())
        .allSatisfy(
            finding -> assertThat(finding.sentence()).contains("check scratch", "its words"));
    assertThat(node.fenced()).isEmpty();
  }

  @Test
  void aFailedCheckStandsUntilThatCheckPasses() {
    Scenario node = expecting(1, 0, "scratch", "ldap");
    answer(node, "scratch", SiteCheck.Status.CRITICAL);
    node.seconds(1).reboot().checks.clear();
    answer(node, "ldap", SiteCheck.Status.OK);
    assertThat(node.seconds(10).nodeCodes()).containsExactly("check-failed");
    answer(node, "scratch", SiteCheck.Status.UNKNOWN);
    assertThat(node.seconds(10).nodeCodes()).containsExactly("check-failed", "check-unknown");
    answer(node, "scratch", SiteCheck.Status.OK);
    assertThat(node.seconds(3).nodeCodes()).isEmpty();
  }

  @Test
  void oneLookSeesThatACheckPassesAgain() {
    Scenario node = expecting(1, 0, "scratch");
    answer(node, "scratch", SiteCheck.Status.CRITICAL);
    answer(node.seconds(1), "scratch", SiteCheck.Status.OK);
    assertThat(node.looksOnce().nodeCodes()).isEmpty();
  }

  @Test
  void whatTheSiteHasTurnedOffIsNoFaultAnyMore() {
    Scenario before = expecting(1, 2, "scratch");
    before.chassis = supplies("PS2", ChassisHealth.Presence.DETECTED, "Failure detected");
    answer(before, "scratch", SiteCheck.Status.CRITICAL);
    assertThat(before.seconds(1).nodeCodes()).hasSize(3);

    Scenario after = new Scenario(1, new Policy.Expected(0, 0, null, List.of()));
    after.ledger.addAll(before.ledger);
    assertThat(after.restart().seconds(3).nodeCodes()).isEmpty();
  }
}
