package gpukeeper.source.nvml;

import static gpukeeper.gpu.Reading.*;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import gpukeeper.gpu.Answer;
import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.GpuIdentity;
import gpukeeper.gpu.GpuSource.XidReport;
import gpukeeper.gpu.MigInstance;
import gpukeeper.gpu.NvLink;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Tier;
import gpukeeper.testing.Card;
import gpukeeper.testing.Driver;
import gpukeeper.testing.StandIn;
import gpukeeper.testing.StandInGpu;
import gpukeeper.testing.StandInMig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The binding, through JNA, on drivers and cards that work. */
class ReadingsTest {
  private static final List<Reading> AFTER_535 =
      List.of(
          NVLINK_RECEIVE_ERRORS,
          SRAM_THRESHOLD_EXCEEDED,
          SRAM_ECC_CORRECTED,
          SRAM_ECC_UNCORRECTED,
          RECOVERY_ACTION,
          FABRIC_HEALTH_MASK,
          FABRIC_HEALTH_SUMMARY,
          C2C_ENABLED,
          MEMORY_UNREPAIRABLE,
          CHANNEL_REPAIR_PENDING,
          TPC_REPAIR_PENDING);

  @TempDir Path dir;

  @Test
  void everyReadingHasItsValueInItsUnit() throws DriverException {
    FullCard full = new FullCard(dir);
    assertThat(full.expected.keySet())
        .containsExactlyElementsOf(
            Reading.ALL.stream().filter(reading -> reading.tier() != Tier.DERIVED).toList());
    assertThat(BindingTables.readFirstCard(full.nvml)).isEqualTo(full.expected);
  }

  @Test
  void eachReadingComesFromItsOwnTier() throws DriverException {
    try (OpenCard card = new OpenCard(new FullCard(dir).nvml)) {
      card.read();
      for (Tier tier : List.of(Tier.FAST, Tier.SECOND, Tier.SLOW)) {
        card.sample.clear();
        card.device.read(tier, card.sample);
        assertThat(Reading.ALL)
            .allMatch(reading -> card.sample.has(reading) == (reading.tier().visit() == tier));
      }
    }
  }

  @Test
  void eachClockEventBitIsItsOwnReason() throws DriverException {
    List<Reading> byBit =
        List.of(
            IDLE,
            APPLICATION_CLOCKS,
            POWER_CAP,
            HARDWARE_SLOWDOWN,
            SYNC_BOOST,
            SOFTWARE_THERMAL,
            HARDWARE_THERMAL,
            POWER_BRAKE,
            DISPLAY_CLOCKS);
    StandIn nvml = StandIn.withGpus(dir, 1);
    try (OpenCard card = new OpenCard(nvml)) {
      for (int bit = 0; bit < byBit.size(); bit++) {
        nvml.gpu(0).set("clock_reasons", 1L << bit);
        Map<Reading, Double> read = card.read();
        assertThat(byBit).filteredOn(one -> read.get(one) == 1).containsExactly(byBit.get(bit));
      }
    }
  }

  @Test
  void early535LacksOnlyWhatCameLater() throws DriverException {
    FullCard full = new FullCard(dir);
    full.nvml.driver(Driver.EARLY_535);
    AFTER_535.forEach(full.expected::remove);
    assertThat(BindingTables.readFirstCard(full.nvml)).isEqualTo(full.expected);
  }

  @Test
  void driver470FallsBackToTheOldCalls() throws DriverException {
    FullCard full = new FullCard(dir);
    full.nvml.driver(Driver.V470);
    Map<Reading, Double> expected = full.expected;
    expected.putAll(Map.of(POWER, 183.0, POWER_IS_INSTANT, 0.0));
    expected.merge(MEMORY_USED, expected.remove(MEMORY_RESERVED), Double::sum);
    AFTER_535.forEach(expected::remove);
    List.of(
            FABRIC_STATE,
            FABRIC_FAILED,
            GRAPHICS_ACTIVE,
            SM_ACTIVE,
            SM_OCCUPANCY,
            TENSOR_ACTIVE,
            DRAM_ACTIVE)
        .forEach(expected::remove);
    assertThat(BindingTables.readFirstCard(full.nvml)).isEqualTo(expected);
  }

  @Test
  void geforceLacksHalfAndIsAskedOnlyOnce() throws DriverException {
    StandIn nvml = StandIn.withGpus(dir, 1, Card.GEFORCE);
    nvml.gpu(0).set("fan_speed", 0);
    try (OpenCard card = new OpenCard(nvml)) {
      assertThat(card.read())
          .containsKeys(POWER, UTILIZATION, MEMORY_USED, TEMPERATURE, ENERGY)
          .containsEntry(FAN_SPEED, 0.0)
          .doesNotContainKeys(ECC_CORRECTED, REMAP_PENDING, MEMORY_TEMPERATURE, FABRIC_STATE)
          .doesNotContainKeys(SM_ACTIVE, NVLINK_TX, MIG_ENABLED);
      assertThat(card.identity.serial()).isNull();
      assertThat(card.identity.moduleId()).isNull();
      assertThat(card.sample.saw(Answer.ERROR)).isFalse();
      assertThat(nvml.call("RemappedRows").count()).isOne();
    }
  }

  @Test
  void gb10HasNoMemoryFigures() throws DriverException {
    assertThat(BindingTables.readFirstCard(StandIn.withGpus(dir, 1, Card.GB10)))
        .containsKeys(POWER, UTILIZATION, TEMPERATURE)
        .doesNotContainKeys(MEMORY_USED, MEMORY_TOTAL, MEMORY_RESERVED, POWER_LIMIT);
  }

  @Test
  void strayNotSupportedIsAskedAgainWithinAMinute() throws DriverException {
    StandIn nvml = StandIn.withGpus(dir, 1);
    nvml.call("UtilizationRates").returns(3);
    try (OpenCard card = new OpenCard(nvml)) {
      assertThat(card.read()).doesNotContainKey(UTILIZATION);
      nvml.call("UtilizationRates").recovers();
      for (int visit = 0; visit < 12; visit++) {
        card.device.read(Tier.SLOW, card.sample);
      }
      assertThat(card.read()).containsKey(UTILIZATION);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3, 4, 5, 6})
  void fieldIsReadByItsType(int type) throws DriverException {
    StandIn nvml = StandIn.withGpus(dir, 1);
    nvml.gpu(0).instantWatts(55.5).fieldType(186, type);
    assertThat(BindingTables.readFirstCard(nvml)).containsEntry(POWER, 55.5);
  }

  @Test
  void identityAndLinksAreRead() throws DriverException {
    FullCard full = new FullCard(dir);
    StandInGpu gpu = full.gpu.minor(4).text("chassis_serial", "1820425190259");
    gpu.set("chassis_slot", 9).set("chassis_tray", 2).links().down(1);
    gpu.links().toSwitch(full.nvml.gpu(1).address());
    try (OpenCard card = new OpenCard(full.nvml)) {
      assertThat(card.identity)
          .isEqualTo(
              new GpuIdentity(
                  gpu.uuid(),
                  gpu.address(),
                  "NVIDIA H100 80GB HBM3",
                  gpu.serial(),
                  "692-2G520-0200-000",
                  "96.00.99.00.01",
                  4,
                  1,
                  "chassis 1820425190259, slot 9, tray 2"));
      card.read();
      assertThat(card.sample.parts().links())
          .hasSize(5)
          .contains(
              new NvLink(0, true, full.nvml.gpu(1).address(), false),
              new NvLink(1, false, null, false),
              new NvLink(4, true, null, true));
    }
  }

  @Test
  void migInstancesComeAndGoWithTheirOwnFigures() throws DriverException {
    StandIn nvml = StandIn.withGpus(dir, 1);
    StandInMig small = nvml.gpu(0).addMig("1g.10gb", 9984).memoryUsedMib(100).gpm(2, 25);
    StandInMig large = nvml.gpu(0).addMig("3g.40gb", 40_192).memoryUsedMib(7).gpm(2, 75);
    try (OpenCard card = new OpenCard(nvml)) {
      assertThat(card.read())
          .containsEntry(MIG_ENABLED, 1.0)
          .containsKeys(POWER, MEMORY_USED, ECC_CORRECTED)
          .doesNotContainKeys(UTILIZATION, REMAP_PENDING);
      List<MigInstance> found = card.sample.parts().instances();
      assertThat(found).extracting(MigInstance::uuid).containsExactly(small.uuid(), large.uuid());
      assertThat(found).extracting(mig -> mig.readings().get(SM_ACTIVE)).containsExactly(.25, .75);
      assertThat(found.get(0).readings().get(MEMORY_USED)).isEqualTo(100 << 20);
      assertThat(found.get(0).name()).endsWith("MIG 1g.10gb");

      small.destroy();
      card.read();
      assertThat(card.sample.parts().instances()).hasSize(1);
      large.destroy();
      nvml.gpu(0).set("mig_mode", 0);
      card.read();
      assertThat(card.read()).containsKeys(UTILIZATION, REMAP_PENDING);
    }
    assertThat(nvml.call("nvmlGpmSampleFree").count())
        .isEqualTo(nvml.call("nvmlGpmSampleAlloc").count());
  }

  @Test
  void xidEventNamesItsCard() throws DriverException {
    StandIn nvml = StandIn.withGpus(dir, 2);
    try (OpenCard card = new OpenCard(nvml)) {
      card.session.devices().get(1).identify(card.sample);
      nvml.gpu(1).raisesXid(31).raisesXid(999);
      assertThat(card.session.awaitXid(Duration.ofSeconds(5))).contains(new XidReport(1, 31));
      assertThat(card.session.awaitXid(Duration.ZERO)).isEmpty();
    }
  }

  @Test
  void noWaitForXidsHoldsUpACardThatHasYetToRegister() throws DriverException {
    try (OpenCard first = new OpenCard(StandIn.withGpus(dir, 2))) {
      assertThat(CompletableFuture.supplyAsync(() -> first.session.awaitXid(Duration.ofMinutes(1))))
          .succeedsWithin(Duration.ofSeconds(30))
          .isEqualTo(Optional.empty());
    }
  }

  @ParameterizedTest
  @CsvSource({"9, modprobe nvidia", "18, mismatch", "4, /dev/nvidiactl", "12345, kernel log"})
  void failedInitNamesCauseAndRemedy(int code, String words) {
    StandIn nvml = StandIn.withGpus(dir, 1);
    nvml.init().returns(code);
    assertThatThrownBy(() -> new OpenCard(nvml)).hasMessageContainingAll(words, "nvmlInit_v2");
  }

  @Test
  void fileThatIsNotNvmlIsNamed() throws IOException {
    Path text = Files.writeString(dir.resolve("text.so"), "not a library");
    assertThatThrownBy(new NvmlSource(text)::open)
        .isInstanceOf(DriverException.class)
        .hasMessageContainingAll(text.toString(), "cannot be loaded");
    assertThatThrownBy(() -> new OpenCard(StandIn.withGpus(dir, 1).without("nvmlInit_v2")))
        .hasMessageContaining("has no nvmlInit_v2");
  }
}
