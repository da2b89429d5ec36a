package gpukeeper.gpu;

import static gpukeeper.gpu.Tier.DERIVED;
import static gpukeeper.gpu.Tier.FAST;
import static gpukeeper.gpu.Tier.LOAD;
import static gpukeeper.gpu.Tier.MINUTE;
import static gpukeeper.gpu.Tier.SECOND;
import static gpukeeper.gpu.Tier.SLOW;

import java.util.List;

/**
 * Every figure of a GPU: its name, which ends in its unit, its tier, and the range outside which it
 * cannot be true. The metric, the API field and the line in the docs follow from the row.
 */
public enum Reading {
  // Power
  POWER("power_watts", FAST, 0, 3000, "Power draw of the board."),
  POWER_IS_INSTANT(
      "power_is_instant",
      FAST,
      0,
      1,
      "1 if power is the instant figure; 0 if it may be a one-second average."),
  POWER_MAX("power_max_watts", DERIVED, 0, 3000, "Highest power sample of the last minute."),
  POWER_MEAN_5M("power_mean_5m_watts", DERIVED, 0, 3000, "Mean power of the last five minutes."),
  POWER_MAX_5M(
      "power_max_5m_watts", DERIVED, 0, 3000, "Highest power sample of the last five minutes."),
  POWER_LIMIT("power_limit_watts", SLOW, 1, 3000, "The enforced power limit."),
  POWER_LIMIT_DEFAULT("power_default_limit_watts", MINUTE, 1, 3000, "The factory power limit."),
  ENERGY(
      "energy_joules_total",
      SECOND,
      0,
      1e12,
      "Energy used, by the card's counter or else summed from samples."),

  // Load
  UTILIZATION("utilization_ratio", LOAD, 0, 1, "Share of time in which a kernel ran."),
  UTILIZATION_MEAN_5M(
      "utilization_mean_5m_ratio", DERIVED, 0, 1, "Mean utilisation of the last five minutes."),
  BUSY_SECONDS("busy_seconds_total", DERIVED, 0, 1e12, "Utilisation summed over time."),
  MEMORY_UTILIZATION(
      "memory_utilization_ratio", LOAD, 0, 1, "Share of time in which memory was read or written."),
  ENCODER_UTILIZATION("encoder_utilization_ratio", SLOW, 0, 1, "Load of the video encoder."),
  DECODER_UTILIZATION("decoder_utilization_ratio", SLOW, 0, 1, "Load of the video decoder."),
  GRAPHICS_ACTIVE(
      "graphics_active_ratio",
      SLOW,
      0,
      1,
      "Share of time with compute or graphics work (Hopper and later)."),
  SM_ACTIVE(
      "sm_active_ratio", SLOW, 0, 1, "Share of multiprocessors that were busy (Hopper and later)."),
  SM_OCCUPANCY(
      "sm_occupancy_ratio",
      SLOW,
      0,
      1,
      "Share of possible warps that were active (Hopper and later)."),
  TENSOR_ACTIVE(
      "tensor_active_ratio",
      SLOW,
      0,
      1,
      "Share of time spent on tensor operations (Hopper and later)."),
  DRAM_ACTIVE(
      "dram_active_ratio", SLOW, 0, 1, "Share of the memory bandwidth in use (Hopper and later)."),
  VGPU_LICENSED("vgpu_licensed", MINUTE, 0, 1, "1 if a vGPU feature is licensed."),
  MIG_ENABLED("mig_enabled", SLOW, 0, 1, "1 if the card is in MIG mode."),

  // Memory
  MEMORY_USED("memory_used_bytes", LOAD, 0, 1e13, "Memory in use, without the driver's reserve."),
  MEMORY_RESERVED(
      "memory_reserved_bytes", LOAD, 0, 1e13, "Memory that the driver keeps for itself."),
  MEMORY_TOTAL("memory_total_bytes", LOAD, 1, 1e13, "Memory on the card."),
  MEMORY_USED_MAX(
      "memory_used_max_bytes", DERIVED, 0, 1e13, "Highest memory sample of the last minute."),
  MEMORY_USED_MAX_5M(
      "memory_used_max_5m_bytes",
      DERIVED,
      0,
      1e13,
      "Highest memory sample of the last five minutes."),

  // Heat and clocks. A temperature of 0 is how some cards say that they have no such sensor.
  TEMPERATURE("temperature_celsius", SECOND, 1, 150, "Temperature of the chip."),
  MEMORY_TEMPERATURE("memory_temperature_celsius", SECOND, 1, 150, "Temperature of the memory."),
  TEMPERATURE_SLOWDOWN(
      "slowdown_temperature_celsius",
      MINUTE,
      50,
      150,
      "Temperature at which the hardware slows the chip."),
  FAN_SPEED("fan_speed_ratio", SLOW, 0, 2, "Intended fan speed, as a share of its rated maximum."),
  GRAPHICS_CLOCK("clock_hertz", SECOND, 0, 5e10, "Current clock rate.", "clock", "graphics"),
  SM_CLOCK(GRAPHICS_CLOCK, "sm"),
  MEMORY_CLOCK(GRAPHICS_CLOCK, "memory"),
  GRAPHICS_CLOCK_MAX("clock_max_hertz", MINUTE, 1, 5e10, "Top clock rate.", "clock", "graphics"),
  SM_CLOCK_MAX(GRAPHICS_CLOCK_MAX, "sm"),
  MEMORY_CLOCK_MAX(GRAPHICS_CLOCK_MAX, "memory"),
  GRAPHICS_CLOCK_APPLICATION(
      "clock_application_hertz", SLOW, 1, 5e10, "Clock rate set for work.", "clock", "graphics"),
  MEMORY_CLOCK_APPLICATION(GRAPHICS_CLOCK_APPLICATION, "memory"),
  PERFORMANCE_STATE(
      "performance_state", SECOND, 0, 15, "Performance state, from 0 (fastest) to 15."),
  CLOCK_EVENT_REASONS(
      "clock_event_reasons", SECOND, 0, 0xffffffffL, "NVML's whole mask of clock event reasons."),
  IDLE(
      "clock_event_active",
      SECOND,
      0,
      1,
      "1 while this reason holds the clocks down.",
      "reason",
      "idle"),
  APPLICATION_CLOCKS(IDLE, "application_clocks"),
  POWER_CAP(IDLE, "power_cap"),
  HARDWARE_SLOWDOWN(IDLE, "hardware_slowdown"),
  SYNC_BOOST(IDLE, "sync_boost"),
  SOFTWARE_THERMAL(IDLE, "software_thermal"),
  HARDWARE_THERMAL(IDLE, "hardware_thermal"),
  POWER_BRAKE(IDLE, "power_brake"),
  DISPLAY_CLOCKS(IDLE, "display_clocks"),
  IDLE_SECONDS(
      "clock_event_seconds_total",
      DERIVED,
      0,
      1e12,
      "Time for which this reason held the clocks down.",
      "reason",
      "idle"),
  APPLICATION_CLOCKS_SECONDS(IDLE_SECONDS, "application_clocks"),
  POWER_CAP_SECONDS(IDLE_SECONDS, "power_cap"),
  HARDWARE_SLOWDOWN_SECONDS(IDLE_SECONDS, "hardware_slowdown"),
  SYNC_BOOST_SECONDS(IDLE_SECONDS, "sync_boost"),
  SOFTWARE_THERMAL_SECONDS(IDLE_SECONDS, "software_thermal"),
  HARDWARE_THERMAL_SECONDS(IDLE_SECONDS, "hardware_thermal"),
  POWER_BRAKE_SECONDS(IDLE_SECONDS, "power_brake"),
  DISPLAY_CLOCKS_SECONDS(IDLE_SECONDS, "display_clocks"),

  // Links
  PCIE_GENERATION(
      "pcie_generation", SLOW, 1, 10, "Current PCIe generation. Many cards lower it when idle."),
  PCIE_GENERATION_MAX(
      "pcie_max_generation", MINUTE, 1, 10, "Highest PCIe generation of this card in this slot."),
  PCIE_WIDTH("pcie_lanes", SLOW, 1, 32, "Current PCIe link width."),
  PCIE_WIDTH_MAX("pcie_max_lanes", MINUTE, 1, 32, "Widest PCIe link of this card in this slot."),
  PCIE_REPLAYS("pcie_replays_total", SLOW, 0, 4e9, "PCIe packets that had to be sent again."),
  PCIE_TX("pcie_bytes_per_second", SLOW, 0, 1e12, "PCIe throughput.", "direction", "transmit"),
  PCIE_RX(PCIE_TX, "receive"),
  NVLINK_TX(
      "nvlink_bytes_total", SLOW, 0, 1e21, "Data moved over all NVLinks.", "direction", "transmit"),
  NVLINK_RX(NVLINK_TX, "receive"),
  NVLINK_THROUGHPUT(
      "nvlink_bytes_per_second", DERIVED, 0, 1e14, "Recent data rate of all NVLinks, both ways."),
  NVLINK_REPLAY_ERRORS(
      "nvlink_errors_total", SLOW, 0, 1e15, "Errors on all NVLinks.", "type", "replay"),
  NVLINK_RECOVERY_ERRORS(NVLINK_REPLAY_ERRORS, "recovery"),
  NVLINK_CRC_ERRORS(NVLINK_REPLAY_ERRORS, "crc"),
  NVLINK_RECEIVE_ERRORS(NVLINK_REPLAY_ERRORS, "receive"),
  FABRIC_STATE(
      "fabric_state",
      SLOW,
      1,
      3,
      "Joining the NVSwitch fabric: 1 not started, 2 under way, 3 done."),
  FABRIC_FAILED("fabric_failed", SLOW, 0, 1, "1 if joining the NVSwitch fabric ended in an error."),
  FABRIC_HEALTH_MASK(
      "fabric_health_mask", SLOW, 0, 0xffffff, "NVML's mask of the fabric's health."),
  FABRIC_HEALTH_SUMMARY(
      "fabric_health_summary", SLOW, 0, 15, "0 not told, 1 healthy, 2 unhealthy, 3 limited."),
  C2C_ENABLED("c2c_enabled", MINUTE, 0, 1, "1 if the card has an NVLink-C2C link to the CPU."),

  // Wear and damage
  ECC_CORRECTED(
      "ecc_errors_total",
      SLOW,
      0,
      1e12,
      "ECC errors since the driver loaded.",
      "type",
      "corrected"),
  ECC_UNCORRECTED(ECC_CORRECTED, "uncorrected"),
  ECC_LIFETIME_CORRECTED(
      "ecc_lifetime_errors_total",
      SLOW,
      0,
      1e12,
      "ECC errors over the card's life.",
      "type",
      "corrected"),
  ECC_LIFETIME_UNCORRECTED(ECC_LIFETIME_CORRECTED, "uncorrected"),
  RETIRED_PAGES_CORRECTED(
      "retired_pages",
      SLOW,
      0,
      1e4,
      "Memory pages taken out of use (before Ampere).",
      "cause",
      "corrected"),
  RETIRED_PAGES_UNCORRECTED(RETIRED_PAGES_CORRECTED, "uncorrected"),
  RETIREMENT_PENDING(
      "page_retirement_pending", SLOW, 0, 1, "1 if a page will be retired at the next reset."),
  REMAPPED_ROWS_CORRECTED(
      "remapped_rows",
      SLOW,
      0,
      1e5,
      "Memory rows replaced by spares (Ampere and later).",
      "cause",
      "corrected"),
  REMAPPED_ROWS_UNCORRECTED(REMAPPED_ROWS_CORRECTED, "uncorrected"),
  REMAP_PENDING("row_remap_pending", SLOW, 0, 1, "1 if a row will be remapped at the next reset."),
  REMAP_FAILED("row_remap_failed", SLOW, 0, 1, "1 if a row could not be remapped."),
  MEMORY_UNREPAIRABLE("memory_unrepairable", SLOW, 0, 1, "1 if the memory is beyond repair."),
  CHANNEL_REPAIR_PENDING(
      "repair_pending", SLOW, 0, 1, "1 if a spare waits to take over.", "part", "channel"),
  TPC_REPAIR_PENDING(CHANNEL_REPAIR_PENDING, "tpc"),
  SRAM_ECC_CORRECTED(
      "sram_ecc_errors_total",
      SLOW,
      0,
      1e12,
      "Errors of on-chip memory since the driver loaded.",
      "type",
      "corrected"),
  SRAM_ECC_UNCORRECTED(SRAM_ECC_CORRECTED, "uncorrected"),
  SRAM_THRESHOLD_EXCEEDED(
      "sram_threshold_exceeded", SLOW, 0, 1, "1 if on-chip memory errors passed NVIDIA's limit."),
  RECOVERY_ACTION(
      "recovery_action",
      SECOND,
      0,
      31,
      "What the driver asks for: 0 nothing, 1 reset, 2 reboot, 3 and up a drain.");

  public static final List<Reading> ALL = List.of(values());

  private final String metric;
  private final Tier tier;
  private final double lowest;
  private final double highest;
  private final String help;
  private final String label;
  private final String labelValue;
  private final String field;

  Reading(String metric, Tier tier, double lowest, double highest, String help) {
    this(metric, tier, lowest, highest, help, "", "");
  }

  /** Another series of the metric that {@code first} declares. */
  Reading(Reading first, String labelValue) {
    this(
        first.metric, first.tier, first.lowest, first.highest, first.help, first.label, labelValue);
  }

  Reading(
      String metric,
      Tier tier,
      double lowest,
      double highest,
      String help,
      String label,
      String labelValue) {
    this.metric = metric;
    this.tier = tier;
    this.lowest = lowest;
    this.highest = highest;
    this.help = help;
    this.label = label;
    this.labelValue = labelValue;
    this.field = label.isEmpty() ? metric : metric + "." + labelValue;
  }

  /** The metric's name after {@code gpukeeper_}. A counter's ends in {@code _total}. */
  public String metric() {
    return metric;
  }

  public Tier tier() {
    return tier;
  }

  public String help() {
    return help;
  }

  /** The label that tells this reading from others of its metric, or empty. */
  public String label() {
    return label;
  }

  public String labelValue() {
    return labelValue;
  }

  /** The reading's key in JSON. */
  public String field() {
    return field;
  }

  /** The value if it can be true, else NaN. */
  public double plausible(double value) {
    return value >= lowest && value <= highest ? value : Double.NaN;
  }
}
