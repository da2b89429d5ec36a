package gpukeeper.health.detect;

import static gpukeeper.health.Health.DEGRADED;
import static gpukeeper.health.Health.FAILED;
import static gpukeeper.health.Health.HEALTHY;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.Reading;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Scenario;
import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The fabric's faults go to whom the evidence names. */
class FabricTest {
  private static final String SXID = "nvidia-nvswitch2: SXid (PCI:0000:c5:00.0): ";

  private final Scenario node = new Scenario(3);

  @BeforeEach
  void join() {
    for (int place = 0; place < 3; place++) {
      node.switched(place, 18)
          .gpu(place)
          .reads(Reading.FABRIC_STATE, 3)
          .reads(Reading.FABRIC_FAILED, 0);
    }
    node.seconds(1);
  }

  @ParameterizedTest
  @CsvSource({
    "0x1aa, 1, HEALTHY, ''",
    "0, 0, HEALTHY, ''",
    "0x11aa, NaN, HEALTHY, ''",
    "0x19a, 2, FAILED, a route is unhealthy; health mask 0x19a",
    "0x19a, NaN, FAILED, a route is unhealthy",
    "0x4aa, NaN, FAILED, it has no partition",
    "0xfaa, NaN, FAILED, it is configured wrongly",
    "0x1aa, 2, FAILED, the driver's summary",
    "0x1a6, 2, FAILED, a route is being recovered",
    "0x1a9, 3, DEGRADED, its bandwidth is degraded",
    "0x16a, NaN, DEGRADED, an access timeout"
  })
  void theHealthMaskIsPutIntoWords(int mask, double summary, Health health, String words) {
    node.gpu(1)
        .reads(Reading.FABRIC_HEALTH_MASK, mask)
        .reads(Reading.FABRIC_HEALTH_SUMMARY, summary);
    assertThat(node.seconds(1).health(1)).isEqualTo(health);
    assertThat(node.words(node.gpu(1).id)).contains(words);
    assertThat(node.faults()).hasSize(health == HEALTHY ? 0 : 1);

    node.gpu(1).reads(Reading.FABRIC_HEALTH_MASK, 0x1aa).reads(Reading.FABRIC_HEALTH_SUMMARY, 1);
    assertThat(node.seconds(3).health(1)).isEqualTo(HEALTHY);
  }

  @Test
  void oneCardThatIsRefusedIsFencedAndTheNodeGoesOn() {
    node.gpu(1).reads(Reading.FABRIC_FAILED, 1);
    assertThat(node.seconds(1).fenced()).containsExactly(1);
    assertThat(node.nodeCodes()).isEmpty();
  }

  @Test
  void oneCardThatIsLeftWaitingIsFencedAfterFiveMinutes() {
    node.gpu(1).reads(Reading.FABRIC_STATE, 2).reads(Reading.FABRIC_FAILED, Double.NaN);
    assertThat(node.seconds(1).after(Duration.ofMinutes(4)).fenced()).isEmpty();
    assertThat(node.after(Duration.ofMinutes(2)).fenced()).containsExactly(1);
    assertThat(node.nodeCodes()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"3, 1", "1, 301"})
  void whatHoldsForEveryCardIsTheNodesAlsoWhileTheyJoinOneByOne(int state, int seconds) {
    node.gpus.forEach(
        gpu -> gpu.reads(Reading.FABRIC_STATE, state).reads(Reading.FABRIC_FAILED, 1));
    assertThat(node.seconds(seconds).nodeCodes()).containsExactly("fabric-failed");
    for (Scenario.Gpu gpu : node.gpus) {
      gpu.reads(Reading.FABRIC_STATE, 3).reads(Reading.FABRIC_FAILED, 0);
      node.seconds(2);
    }
    assertThat(node.seconds(60).nodeCodes()).isEmpty();
    assertThat(node.faults()).hasSize(1);
  }

  @ParameterizedTest
  @CsvSource({"40, UNKNOWN", "864000, FAILED"})
  void aNodeWhoseFabricManagerDoesNotRunIsNeverHealthy(int uptime, Health health) {
    node.uptime = Duration.ofSeconds(uptime);
    node.gpus.forEach(gpu -> gpu.reads(Reading.FABRIC_STATE, 1));
    assertThat(node.seconds(1).nodeCodes()).containsExactly("fabric-joining");
    assertThat(node.looksOnce().verdict(LedgerRecord.NODE).health()).isEqualTo(health);
  }

  @Test
  void onePortsErrorFencesTheCardWhoseLinkWentDown() {
    node.kernelSays(SXID + "20034, Fatal, Link 18 LTSSM Fault Up").switched(2, 17).seconds(5);
    assertThat(node.verdict(LedgerRecord.NODE).health()).isEqualTo(DEGRADED);
    assertThat(node.fenced()).containsExactly(2);
    assertThat(node.restart().after(Duration.ofDays(2)).after(Duration.ofDays(2)).fenced())
        .containsExactly(2);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "23001, Fatal, Link 18 egress",
        "10003, Fatal, unhandled interrupt",
        "26004, Fatal, Firmware"
      })
  void anErrorOfTheWholeSwitchFailsTheNodeUntilItIsReleased(String error) {
    assertThat(node.kernelSays(SXID + error).seconds(1).verdict(LedgerRecord.NODE).health())
        .isEqualTo(FAILED);
    assertThat(node.fenced()).isEmpty();
    assertThat(node.operator(LedgerRecord.Type.RELEASE, LedgerRecord.NODE).seconds(1).nodeCodes())
        .isEmpty();
  }
}
