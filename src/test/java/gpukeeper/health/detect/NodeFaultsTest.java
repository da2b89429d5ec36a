package gpukeeper.health.detect;

import static gpukeeper.health.Health.DEGRADED;
import static gpukeeper.health.Health.FAILED;
import static gpukeeper.health.Health.HEALTHY;
import static gpukeeper.health.Health.UNKNOWN;
import static gpukeeper.health.Remedy.REBOOT;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.Answer;
import gpukeeper.gpu.DriverStatus;
import gpukeeper.gpu.Observation.Contact;
import gpukeeper.gpu.Reading;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Remedy;
import gpukeeper.health.Scenario;
import gpukeeper.health.Scenario.Gpu;
import gpukeeper.health.verdict.Finding;
import gpukeeper.health.verdict.Offenders;
import gpukeeper.health.verdict.Offenders.Offender;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What goes wrong for the whole node counts against no card. */
class NodeFaultsTest {
  private static final String REBOOT =
      "GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)";

  private final Scenario node = new Scenario(3).seconds(1);

  private void assertOnlyTheNodeIs(Health health) {
    assertThat(node.verdict(LedgerRecord.NODE).health()).isEqualTo(health);
    assertThat(node.faults()).allMatch(fault -> fault.card().equals(LedgerRecord.NODE));
    assertThat(node.fenced()).isEmpty();
  }

  @Test
  void aHungDriverAlsoWhileTheCardsComeBackOneByOne() {
    node.gpus.forEach(gpu -> gpu.hangs = true);
    node.seconds(6);
    assertOnlyTheNodeIs(UNKNOWN);
    node.seconds(60);
    assertOnlyTheNodeIs(FAILED);
    for (Gpu gpu : node.gpus) {
      gpu.works();
      node.seconds(1);
    }
    node.seconds(30);
    assertOnlyTheNodeIs(HEALTHY);
  }

  @Test
  void aDriverWhoseCallsAllFailAlsoWhileTheCardsComeBack() {
    node.gpus.forEach(gpu -> gpu.contact = Contact.ERRORS);
    node.seconds(30);
    assertOnlyTheNodeIs(FAILED);
    for (Gpu gpu : node.gpus) {
      gpu.works();
      node.complains(0, Answer.ERROR).after(Duration.ofMillis(100));
    }
    node.seconds(30);
    assertOnlyTheNodeIs(HEALTHY);
  }

  @Test
  void aCardThatStaysBadAfterTheDriverRecoversIsCharged() {
    node.gpus.forEach(gpu -> gpu.contact = Contact.ERRORS);
    node.seconds(10);
    node.gpu(0).works();
    node.gpu(1).works();
    assertThat(node.seconds(4).fenced()).containsExactly(2);
    assertThat(node.losses(2)).isOne();
  }

  @Test
  void aRebootRequestThroughEveryCardChargesOnlyTheLostOne() {
    node.logsXid(1, 154, REBOOT).after(Duration.ofMillis(40));
    node.logsXid(0, 79, "GPU has fallen off the bus.")
        .logsXid(0, 154, REBOOT)
        .logsXid(2, 154, REBOOT);
    node.gpus.forEach(gpu -> gpu.reads(Reading.RECOVERY_ACTION, 2));
    node.seconds(5).restart().seconds(5);

    assertThat(node.fenced()).containsExactly(0);
    assertThat(node.verdict(LedgerRecord.NODE).findings())
        .extracting(Finding::remedy)
        .containsExactly(Remedy.REBOOT);
    assertThat(Offenders.rank(node.ledger, Map.of()))
        .extracting(Offender::card)
        .containsExactly(node.gpu(0).id);
  }

  @Test
  void aLibraryThatNoLongerFitsTheDriver() {
    node.driver = new DriverStatus(DriverStatus.State.UP, "580", "The library is 590");
    node.seconds(1);
    assertOnlyTheNodeIs(FAILED);
  }

  @Test
  void noCardIsMissingWhileThereIsNoDriver() {
    node.driver = DriverStatus.down(DriverStatus.Cause.UNAVAILABLE, "No driver");
    node.seconds(60);
    assertOnlyTheNodeIs(FAILED);
    assertThat(node.health(0)).isEqualTo(UNKNOWN);
  }

  @Test
  void theImexDomainUntilNoCardAsksForIt() {
    node.gpus.forEach(gpu -> gpu.reads(Reading.RECOVERY_ACTION, 5));
    node.seconds(1).after(Duration.ofDays(2));
    assertOnlyTheNodeIs(DEGRADED);
    node.gpu(0).reads(Reading.RECOVERY_ACTION, 0);
    assertThat(node.seconds(1).nodeCodes()).containsExactly("imex-recovery");
    node.gpus.forEach(gpu -> gpu.reads(Reading.RECOVERY_ACTION, 0));
    node.seconds(1);
    assertOnlyTheNodeIs(HEALTHY);
  }
}
