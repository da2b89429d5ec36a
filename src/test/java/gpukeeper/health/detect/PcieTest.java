package gpukeeper.health.detect;

import static gpukeeper.health.Health.DEGRADED;
import static gpukeeper.health.Health.HEALTHY;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.PciAddress;
import gpukeeper.gpu.Reading;
import gpukeeper.health.Health;
import gpukeeper.health.LedgerRecord;
import gpukeeper.health.Scenario;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A link is held to the card's own record and to its like. */
class PcieTest {
  private static Scenario loaded(int... lanes) {
    Scenario node = new Scenario(lanes.length);
    for (int place = 0; place < lanes.length; place++) {
      node.gpu(place)
          .reads(Reading.PCIE_WIDTH, lanes[place])
          .reads(Reading.PCIE_WIDTH_MAX, 16)
          .reads(Reading.PCIE_GENERATION, 4)
          .reads(Reading.PCIE_GENERATION_MAX, 4)
          .reads(Reading.UTILIZATION, 0.9);
    }
    return node;
  }

  @Test
  void cardsThatAreBuiltWithEightLanesAreSound() {
    assertThat(loaded(8).seconds(120).faults()).isEmpty();
    assertThat(loaded(8, 8, 8, 8).seconds(120).faults()).isEmpty();
  }

  @Test
  void aLinkThatWasWiderIsAFaultUnderLastingLoadAndUntilItIsBack() {
    Scenario node = loaded(16).seconds(1).reboot();
    node.gpu(0).reads(Reading.PCIE_WIDTH, 8).reads(Reading.UTILIZATION, 0);
    node.seconds(100).gpu(0).reads(Reading.UTILIZATION, 0.9);
    assertThat(node.seconds(59).health(0)).isEqualTo(HEALTHY);
    assertThat(node.seconds(2).words(node.gpu(0).id)).contains("it has 8 of 16 lanes");

    node.gpu(0).reads(Reading.UTILIZATION, 0).reads(Reading.PCIE_WIDTH, Double.NaN);
    assertThat(node.reboot().seconds(100).health(0)).isEqualTo(DEGRADED);
    node.gpu(0).reads(Reading.PCIE_WIDTH, 16);
    assertThat(node.seconds(1).health(0)).isEqualTo(HEALTHY);
  }

  @Test
  void aCardIsHeldToItsLikeUnlessItsSlotIsNarrower() {
    Scenario node = loaded(16, 8, 8, 8);
    node.gpu(2).slotLanes = 8;
    node.gpu(3).model = "Tesla T4";
    assertThat(node.seconds(70).faults())
        .extracting(LedgerRecord::card)
        .containsExactly(node.gpu(1).id);
  }

  @Test
  void anAcceptedLinkIsTheCardsBestFromThenOn() {
    Scenario node = loaded(16, 8).seconds(70);
    assertThat(node.accept(node.gpu(1).id).seconds(1).health(1)).isEqualTo(HEALTHY);
    assertThat(node.reboot().seconds(70).health(1)).isEqualTo(HEALTHY);
    node.gpu(1).reads(Reading.PCIE_WIDTH, 4);
    assertThat(node.seconds(70).words(node.gpu(1).id)).contains("4 of 8 lanes");
  }

  @Test
  void aCardThatMovesToAnotherSlotStartsAfresh() {
    Scenario node = loaded(16).seconds(1).reboot();
    node.gpu(0).reads(Reading.PCIE_WIDTH, 8).address = new PciAddress(0, 0xc1, 0, 0);
    assertThat(node.seconds(70).faults()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"16, 0, DEGRADED", "1, 0, HEALTHY", "16, 1, HEALTHY"})
  void aSlowLinkCountsOnlyOnAnOrdinaryPcieCard(int lanes, int c2c, Health health) {
    Scenario node = loaded(lanes);
    node.gpu(0).reads(Reading.PCIE_GENERATION, 1).reads(Reading.C2C_ENABLED, c2c);
    assertThat(node.seconds(70).health(0)).isEqualTo(health);
  }

  @ParameterizedTest
  @CsvSource({
    "H100 PCIe, 1, 16, DEGRADED",
    "H100 PCIe, 4, 16, DEGRADED",
    "T4, 8, 16, HEALTHY",
    "RTX 4090, 4, 4, HEALTHY",
    "GB10, 1, 16, HEALTHY",
    "GH200 480GB, 1, 16, HEALTHY"
  })
  void aLoneCardNeedsHalfOfWhatItAndItsSlotHave(String model, int lanes, int slot, Health health) {
    Scenario node = loaded(lanes);
    node.gpu(0).model = "NVIDIA " + model;
    node.gpu(0).slotLanes = slot;
    assertThat(node.seconds(70).health(0)).isEqualTo(health);
  }
}
