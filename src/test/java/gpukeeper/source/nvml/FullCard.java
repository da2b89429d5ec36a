package gpukeeper.source.nvml;

import static gpukeeper.gpu.Reading.*;

import gpukeeper.gpu.Reading;
import gpukeeper.testing.StandIn;
import gpukeeper.testing.StandInGpu;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.Map;

/** A card with every reading, set in NVML's units, beside what each must read as in ours. */
public final class FullCard {
  private static final double MIB = 1 << 20;

  public final StandIn nvml;
  public final Map<Reading, Double> expected = new EnumMap<>(Reading.class);
  final StandInGpu gpu;

  public FullCard(Path dir) {
    nvml = StandIn.withGpus(dir, 2).bridgedInPairs();
    gpu = nvml.gpu(0).supportsEverything().averageWatts(183);
    powerAndLoad();
    heatAndClocks();
    links();
    wear();
  }

  private void powerAndLoad() {
    cell("power_instant_mw", 120_500, POWER, 120.5);
    expected.put(POWER_IS_INSTANT, 1.0);
    cell("power_limit_mw", 650_000, POWER_LIMIT, 650);
    cell("power_default_limit_mw", 700_000, POWER_LIMIT_DEFAULT, 700);
    gpu.energyStuckAt(5_000_000_250L);
    expected.put(ENERGY, 5_000_000.25);
    cell("utilization", 93, UTILIZATION, 0.93);
    cell("memory_utilization", 41, MEMORY_UTILIZATION, 0.41);
    cell("encoder_utilization", 12, ENCODER_UTILIZATION, 0.12);
    cell("decoder_utilization", 7, DECODER_UTILIZATION, 0.07);
    gpu.gpm(1, 90).gpm(2, 80).gpm(3, 30).gpm(5, 55).gpm(10, 20);
    expected.putAll(Map.of(GRAPHICS_ACTIVE, 0.9, SM_ACTIVE, 0.8, SM_OCCUPANCY, 0.3));
    expected.putAll(Map.of(TENSOR_ACTIVE, 0.55, DRAM_ACTIVE, 0.2));
    cell("mig_mode", 0, MIG_ENABLED, 0);
    cell("memory_used", 61_000L << 20, MEMORY_USED, 61_000 * MIB);
    cell("memory_reserved", 480L << 20, MEMORY_RESERVED, 480 * MIB);
    cell("memory_total", 81_559L << 20, MEMORY_TOTAL, 81_559 * MIB);
  }

  private void heatAndClocks() {
    cell("temperature", 68, TEMPERATURE, 68);
    cell("memory_temperature", 74, MEMORY_TEMPERATURE, 74);
    cell("fan_speed", 45, FAN_SPEED, 0.45);
    cell("clock_mhz", 0, 1755, GRAPHICS_CLOCK, 1.755e9);
    cell("clock_mhz", 1, 1740, SM_CLOCK, 1.74e9);
    cell("clock_mhz", 2, 2619, MEMORY_CLOCK, 2.619e9);
    cell("threshold", 1, 92, TEMPERATURE_SLOWDOWN, 92);
    cell("max_clock_mhz", 0, 1980, GRAPHICS_CLOCK_MAX, 1.98e9);
    cell("max_clock_mhz", 1, 1965, SM_CLOCK_MAX, 1.965e9);
    cell("max_clock_mhz", 2, 3201, MEMORY_CLOCK_MAX, 3.201e9);
    cell("application_clock_mhz", 0, 1410, GRAPHICS_CLOCK_APPLICATION, 1.41e9);
    cell("application_clock_mhz", 2, 1593, MEMORY_CLOCK_APPLICATION, 1.593e9);
    cell("performance_state", 2, PERFORMANCE_STATE, 2);
    Reading.ALL.stream()
        .filter(reading -> reading.metric().equals(IDLE.metric()))
        .forEach(reason -> expected.put(reason, 0.0));
    expected.put(POWER_CAP, 1.0);
    cell("clock_reasons", 0x10_0004, CLOCK_EVENT_REASONS, 0x10_0004);
  }

  private void links() {
    cell("pcie_generation", 4, PCIE_GENERATION, 4);
    cell("pcie_max_generation", 5, PCIE_GENERATION_MAX, 5);
    cell("pcie_width", 8, PCIE_WIDTH, 8);
    cell("pcie_max_width", 16, PCIE_WIDTH_MAX, 16);
    cell("pcie_replays", 3_000_000_000L, PCIE_REPLAYS, 3e9);
    cell("pcie_kb_per_second", 0, 1000, PCIE_TX, 1_024_000);
    cell("pcie_kb_per_second", 1, 2000, PCIE_RX, 2_048_000);
    gpu.set("link_tx_kib", 3, 1).set("link_replays", 3, 1);
    cell("link_tx_kib", 9, NVLINK_TX, 10_240);
    cell("link_rx_kib", 20, NVLINK_RX, 20_480);
    cell("link_replays", 20, NVLINK_REPLAY_ERRORS, 21);
    cell("link_recoveries", 1, 22, NVLINK_RECOVERY_ERRORS, 22);
    gpu.set("link_recovery_events", 22);
    cell("link_crc_errors", 2, 23, NVLINK_CRC_ERRORS, 23);
    cell("link_receive_errors", 3, 24, NVLINK_RECEIVE_ERRORS, 24);
    cell("fabric_state", 3, FABRIC_STATE, 3);
    cell("fabric_status", 999, FABRIC_FAILED, 1);
    cell("fabric_health_mask", 0x19a, FABRIC_HEALTH_MASK, 0x19a);
    cell("fabric_health_summary", 2, FABRIC_HEALTH_SUMMARY, 2);
    cell("c2c_enabled", 1, C2C_ENABLED, 1);
  }

  private void wear() {
    cell("ecc_corrected", 0, 31, ECC_CORRECTED, 31);
    cell("ecc_uncorrected", 0, 32, ECC_UNCORRECTED, 32);
    cell("ecc_corrected", 1, 33, ECC_LIFETIME_CORRECTED, 33);
    cell("ecc_uncorrected", 1, 34, ECC_LIFETIME_UNCORRECTED, 34);
    cell("retired_pages", 0, 5, RETIRED_PAGES_CORRECTED, 5);
    cell("retired_pages", 1, 6, RETIRED_PAGES_UNCORRECTED, 6);
    cell("retirement_pending", 1, RETIREMENT_PENDING, 1);
    cell("remapped_corrected", 7, REMAPPED_ROWS_CORRECTED, 7);
    cell("remapped_uncorrected", 8, REMAPPED_ROWS_UNCORRECTED, 8);
    cell("remap_pending", 1, REMAP_PENDING, 1);
    cell("remap_failed", 0, REMAP_FAILED, 0);
    cell("memory_unrepairable", 1, MEMORY_UNREPAIRABLE, 1);
    cell("channel_repair_pending", 0, CHANNEL_REPAIR_PENDING, 0);
    cell("tpc_repair_pending", 1, TPC_REPAIR_PENDING, 1);
    gpu.set("sram_corrected", 1, 500).set("sram_parity", 1, 600).set("sram_sec_ded", 1, 700);
    cell("sram_corrected", 41, SRAM_ECC_CORRECTED, 41);
    gpu.set("sram_parity", 2);
    cell("sram_sec_ded", 40, SRAM_ECC_UNCORRECTED, 42);
    cell("sram_threshold_exceeded", 1, SRAM_THRESHOLD_EXCEEDED, 1);
    cell("vgpu_licensed", 1, Reading.VGPU_LICENSED, 1);
    cell("recovery_action", 2, RECOVERY_ACTION, 2);
  }

  private void cell(String cell, long raw, Reading reading, double value) {
    cell(cell, 0, raw, reading, value);
  }

  private void cell(String cell, int index, long raw, Reading reading, double value) {
    gpu.set(cell, index, raw);
    expected.put(reading, value);
  }
}
