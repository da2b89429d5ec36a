package gpukeeper.export.dcgm;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.DriverException;
import gpukeeper.gpu.GpuSource;
import gpukeeper.gpu.Observation;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Sample;
import gpukeeper.gpu.Tier;
import gpukeeper.health.Card;
import gpukeeper.health.Health;
import gpukeeper.node.GpuState;
import gpukeeper.source.nvml.FullCard;
import gpukeeper.source.nvml.NvmlSource;
import gpukeeper.testing.Driver;
import gpukeeper.testing.Nodes;
import gpukeeper.testing.StandIn;
import gpukeeper.testing.StandInGpu;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Every field of the table, from the stand-in's cells through the binding to DCGM's unit. */
class FieldsTest {
  private final Sample sample = new Sample();
  private final Map<String, Object> expected = new TreeMap<>();
  private StandIn nvml;
  private StandInGpu gpu;
  private GpuSource.Session session;

  @BeforeEach
  void stageACardThatHasEverything(@TempDir Path dir) {
    nvml =
        new FullCard(dir)
            .nvml
            .driver(Driver.V590)
            .set("cuda_version", 13010)
            .set("confidential", 1);
    gpu = nvml.gpu(0);
    nvml.mesh(14, gpu, nvml.gpu(1));
    IntStream.range(1, 272).forEach(id -> gpu.set("other_field", id, 1000L * id));
    IntStream.range(11, 261).forEach(id -> gpu.gpm(id, id / 4.0));
    IntStream.range(0, 32).forEach(cell -> gpu.set("ecc_by_location", cell, 100 + cell));
    IntStream.range(0, 5).forEach(cell -> gpu.set("spare_rows", cell, 50 + cell));
    IntStream.range(0, 4)
        .forEach(cell -> gpu.set("threshold", cell, 95 - cell).text("inforom", cell, "7." + cell));
    gpu.set("brand", 14).set("compute_capability", 0, 8).set("compute_capability", 1, 9);
    gpu.set("compute_mode", 3).set("virtualization", 1).set("ecc_mode", 1, 1).set("auto_boost", 1);
    gpu.set("margin", -1)
        .set("power_requested_mw", 600_900)
        .set("inforom_checksum", 4_000_000_000L);
    gpu.set("power_range_mw", 0, 200_000).set("power_range_mw", 1, 700_000).persistent(true);
    gpu.set("bar1_total", 128L << 30).set("bar1_used", 8L << 20).set("link_data_errors", 17, 25);
    gpu.text("chassis_serial", "1820425190259")
        .set("chassis_tray", 2)
        .set("chassis_guid", 0xabcdef);
    gpu.set("fabric_clique", 32766)
        .set("fabric_cluster", 0, 0x0201)
        .set("fabric_cluster", 1, 0xffL << 56);
    gpu.set("other_field", 222, 0x30c - 1);
  }

  @AfterEach
  void letGo() {
    session.close();
  }

  @Test
  void eachKindOfFieldHasItsValueInDcgmsUnit() throws DriverException {
    open();
    expect("NVML_VERSION", "13.590.48.01", "CUDA_DRIVER_VERSION", 13010, "DEV_COUNT", 1);
    expect("DEV_BRAND", "NVIDIA", "DEV_CUDA_COMPUTE_CAPABILITY", 0x80009, "DEV_CC_MODE", 1);
    expect(
        "DEV_OEM_INFOROM_VER", "7.0", "DEV_ECC_INFOROM_VER", "7.1", "DEV_POWER_INFOROM_VER", "7.2");
    expect("DEV_INFOROM_IMAGE_VER", "7.3", "DEV_INFOROM_CHECKSUM", 4e9, "DEV_GPM_SUPPORT", 1);
    expect(
        "DEV_PCI_COMBINED_ID", 0x233010de, "DEV_PLATFORM_TRAY_INDEX", 2, "DEV_MIG_MAX_SLICES", 0);
    expect("DEV_PLATFORM_CHASSIS_SERIAL_NUMBER", "1820425190259");
    expect("DEV_PLATFORM_INFINIBAND_GUID", "0x0000000000abcdef", "DEV_FABRIC_CLIQUE_ID", 32766);
    expect("DEV_FABRIC_CLUSTER_UUID", "01020000-0000-0000-0000-0000000000ff");
    expect("DEV_FABRIC_MANAGER_STATUS", 4, "DEV_FABRIC_HEALTH_MASK", 0x19a);
    expect("DEV_COMPUTE_MODE", 2, "DEV_PERSISTENCE_MODE", 1, "DEV_VIRTUAL_MODE", 1);
    expect("DEV_ECC_CURRENT", 0, "DEV_ECC_PENDING", 1, "DEV_AUTOBOOST", 1);
    expect("DEV_VIDEO_CLOCK", 1545, "DEV_MAX_SM_CLOCK", 1965, "DEV_APP_SM_CLOCK", 1410);
    expect("DEV_SHUTDOWN_TEMP", 95, "DEV_SLOWDOWN_TEMP", 94, "DEV_GPU_MAX_OP_TEMP", 92);
    expect("DEV_GPU_TEMP_LIMIT", -1, "DEV_POWER_MGMT_LIMIT", 600, "DEV_POWER_MGMT_LIMIT_MIN", 200);
    expect("DEV_POWER_MGMT_LIMIT_MAX", 700, "DEV_TOTAL_ENERGY_CONSUMPTION", 5_000_000_250L);
    expect(
        "DEV_GPU_UTIL_RATIO", 93, "DEV_FB_FREE", 20_079, "DEV_FB_USED_PERCENT", 61_000 / 81_079.0);
    expect("DEV_BAR1_TOTAL", 131_072, "DEV_BAR1_USED", 8, "DEV_BAR1_FREE", 131_064);
    expect("DEV_ECC_SBE_VOL_L1", 100, "DEV_ECC_SBE_AGG_DEV", 110, "DEV_ECC_DBE_VOL_SRM", 123);
    expect(
        "DEV_ECC_DBE_AGG_L2",
        125,
        "DEV_BANKS_REMAP_ROWS_AVAIL_LOW",
        53,
        "DEV_PCIE_RX_THROUGHPUT",
        2000);
    expect(
        "DEV_LOW_UTIL_VIOLATION",
        78_000,
        "DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN_NS",
        271_000);
    expect("DEV_NVLINK_COUNT_FEC_HISTORY_15", 250_001, "DEV_NVLINK_SYMBOL_BER_RATIO", 3 / 1e12);
    expect("DEV_NVLINK_REPLAY_ERROR_COUNT_L0", 20, "DEV_NVLINK_RECOVERY_ERROR_L1_TOTAL", 22);
    expect("DEV_NVLINK_CRC_FLIT_ERROR_COUNT_L2", 23, "DEV_NVLINK_CRC_DATA_ERROR_COUNT_L17", 25);
    expect("PROF_PIPE_FP32_ACTIVE", 0.03, "PROF_NVLINK_L17_TX_BYTES", 97 << 18);
    expect("PROF_FP16_CYCLES_ACTIVE_TOTAL", 65, "DEV_NVLINK_BANDWIDTH_L3", 0);
    assertThat(read()).containsAllEntriesOf(expected);
  }

  @Test
  void everyFieldHasAValueOnACardThatHasEverything() throws DriverException {
    open();
    Map<String, Object> read = read();
    FieldTable.BY_NAME.forEach(
        (name, field) -> {
          Reading reading = field.reading();
          if (reading == null || reading.tier() != Tier.DERIVED) {
            assertThat(read.get(name))
                .as(name)
                .isInstanceOf(field.isText() ? String.class : Double.class);
          }
        });
  }

  @Test
  void aLinksRateIsItsOwnAndAbsentAfterAReset() throws DriverException {
    open();
    read();
    gpu.set("link_tx_kib", 5, 1L << 20).set("link_rx_kib", 0, 0);
    Map<String, Object> read = visit();
    assertThat((Double) read.get("DCGM_FI_DEV_NVLINK_TX_BANDWIDTH_L5")).isPositive();
    assertThat(read)
        .containsEntry(
            "DCGM_FI_DEV_NVLINK_BANDWIDTH_L5", read.get("DCGM_FI_DEV_NVLINK_TX_BANDWIDTH_L5"))
        .containsEntry("DCGM_FI_DEV_NVLINK_RX_BANDWIDTH_L5", 0.0)
        .doesNotContainKeys(
            "DCGM_FI_DEV_NVLINK_RX_BANDWIDTH_L0", "DCGM_FI_DEV_NVLINK_BANDWIDTH_L0");
  }

  @Test
  void anOlderDriverLacksOnlyTheIdsThatMovedOrCameLater() throws DriverException {
    nvml.driver(Driver.CURRENT);
    open();
    assertThat(read())
        .containsKeys(
            "DCGM_FI_DEV_NVLINK_COUNT_FEC_HISTORY_15",
            "DCGM_FI_PROF_PIPE_FP32_ACTIVE",
            "DCGM_FI_PROF_SM_ACTIVE")
        .doesNotContainKeys(
            "DCGM_FI_DEV_PWR_SMOOTHING_ENABLED", "DCGM_FI_PROF_SM_CYCLES_ELAPSED_TOTAL");
  }

  @Test
  void theLateDriversOfBranch580HaveTheIdsThatMoved() throws DriverException {
    nvml.driverVersion("580.178.04");
    open();
    assertThat(read()).containsKey("DCGM_FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN_NS");
  }

  @Test
  void eachIsAskedAtItsPaceAndAStructOnlyOnce() throws DriverException {
    open();
    IntStream.range(0, 13).forEach(unused -> visit());
    assertThat(List.of("Brand", "EccMode", "RowRemapperHistogram", "BAR1MemoryInfo"))
        .map(function -> nvml.call(function).count())
        .containsExactly(1L, 2L, 2L, 13L);
  }

  @Test
  void aCallThatFailsOrWritesNothingGivesNoOtherValue() throws DriverException {
    open();
    Map<String, Object> sound = read();
    for (String function :
        StandIn.functions().stream().dropWhile(name -> !name.contains("NVMLVersion")).toList()) {
      for (int code : new int[] {0, 3, 4, 999}) {
        session.close();
        var call =
            code == 0 ? nvml.call(function).writesNothing() : nvml.call(function).returns(code);
        open();
        Map<String, Object> read = read();
        read.keySet().removeIf(name -> FieldTable.BY_NAME.get(name).extras().isEmpty());
        assertThat(sound).as("%s gives %d", function, code).containsAllEntriesOf(read);
        assertThat(sample.parts().refused().isEmpty()).as(function).isEqualTo(code != 4);
        call.recovers();
      }
    }
  }

  private void expect(Object... namesAndValues) {
    for (int i = 0; i < namesAndValues.length; i += 2) {
      Object value = namesAndValues[i + 1];
      expected.put(
          "DCGM_FI_" + namesAndValues[i],
          value instanceof Number number ? (Object) number.doubleValue() : value);
    }
  }

  private void open() throws DriverException {
    NvmlSource source = new NvmlSource(nvml.library());
    source.want(
        FieldTable.BY_NAME.values().stream()
            .flatMap(field -> field.extras().stream())
            .collect(Collectors.toSet()));
    session = source.open();
    session.devices().get(0).identify(sample);
  }

  /** Rates need two visits. */
  private Map<String, Object> read() {
    visit();
    return visit();
  }

  private Map<String, Object> visit() {
    sample.clear();
    List.of(Tier.FAST, Tier.SECOND, Tier.SLOW)
        .forEach(tier -> session.devices().get(0).read(tier, sample));
    GpuState plain = Nodes.gpu(0, "text", Health.HEALTHY, Map.of());
    Observation seen =
        new Observation(
            0,
            null,
            Observation.Contact.ANSWERING,
            false,
            Duration.ZERO,
            Duration.ZERO,
            sample.readings(),
            sample.parts(),
            1,
            Observation.BackOff.NONE);
    GpuState card =
        new GpuState(
            new Card(plain.card().id(), plain.card().facts(), seen),
            plain.verdict(),
            plain.location(),
            Map.of(),
            0,
            0,
            0);
    Field.Source source = new Field.Source(Nodes.of(List.of(card)), card, card.readings(), 100);
    Map<String, Object> values = new TreeMap<>();
    FieldTable.BY_NAME.forEach(
        (name, field) -> values.computeIfAbsent(name, unused -> field.value(source)));
    return values;
  }
}
