package gpukeeper.selftest.report.smi;

import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Tier;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Where nvidia-smi shows each reading, and how far apart the two may be. */
final class Counterparts {
  /** The absolute part, and a share of the larger of the two figures. */
  record Tolerance(double absolute, double share) {
    /** Whether nvidia-smi's figure fits ours from just before and after it. */
    boolean allows(double before, double theirs, double after) {
      double nearest = Math.max(Math.min(before, after), Math.min(Math.max(before, after), theirs));
      return Math.abs(nearest - theirs) <= absolute + share * Math.max(nearest, theirs);
    }
  }

  /** Of several keys, which differ by driver, the first with a value counts. */
  record Counterpart(Tolerance tolerance, Map<String, Integer> words, List<String> keys) {
    Figure in(SmiOutput smi, String uuid) {
      List<Figure> printed =
          keys.stream()
              .map(key -> Figure.of(key, smi.texts(uuid, key), words))
              .filter(figure -> !figure.text().isEmpty())
              .toList();
      return Stream.concat(
              printed.stream().filter(f -> Figure.isAvailable(f.text())), printed.stream())
          .findFirst()
          .orElse(Figure.NOT_PRINTED);
    }
  }

  static final Tolerance EXACT = new Tolerance(0, 0);
  static final Tolerance MEBIBYTES = new Tolerance(2 << 20, 0);
  static final Tolerance ROUNDED = new Tolerance(0.01, 0);
  private static final Tolerance WATTS = new Tolerance(3, 0.1);
  static final Tolerance SHARE = new Tolerance(0.1, 0);
  static final Tolerance DEGREES = new Tolerance(2, 0);
  static final Tolerance CLOCK = new Tolerance(0, 0.03);

  /** Each side measures for 20 ms of its own, so only a tenfold difference means anything. */
  private static final Tolerance TRAFFIC = new Tolerance(1e5, 0.9);

  private static final Map<String, Integer> SWITCH =
      Map.of(
          "yes",
          1,
          "no",
          0,
          "enabled",
          1,
          "disabled",
          0,
          "active",
          1,
          "not active",
          0,
          "licensed",
          1,
          "unlicensed",
          0);

  /** What the rise of the energy counter is held against, since nvidia-smi does not show it. */
  static final Counterpart MEAN_POWER =
      new Counterpart(new Tolerance(5, 0.25), Map.of(), List.of("power.draw"));

  /** The first four parts of the fabric's health mask, which have two bits each. */
  static final List<Counterpart> FABRIC_HEALTH =
      Stream.of(
              "Bandwidth",
              "Route Recovery in progress",
              "Route Unhealthy",
              "Access Timeout Recovery")
          .map(
              part ->
                  new Counterpart(
                      EXACT,
                      Map.of("n/a", 0, "degraded", 1, "true", 1, "full", 2, "false", 2),
                      List.of("Fabric/Health/" + part)))
          .toList();

  private static final Map<Reading, Counterpart> TABLE = new EnumMap<>(Reading.class);
  private static final Map<Reading, String> WITHOUT = new EnumMap<>(Reading.class);

  static {
    row(Reading.POWER, WATTS, "power.draw.instant", "power.draw");
    WITHOUT.put(Reading.POWER_IS_INSTANT, "it says which figure gpukeeper took");
    WITHOUT.put(Reading.ENERGY, "its rise is held against the power");
    row(Reading.POWER_LIMIT, ROUNDED, "enforced.power.limit");
    row(Reading.POWER_LIMIT_DEFAULT, ROUNDED, "power.default_limit");

    row(Reading.UTILIZATION, SHARE, "utilization.gpu");
    row(Reading.MEMORY_UTILIZATION, SHARE, "utilization.memory");
    row(Reading.ENCODER_UTILIZATION, SHARE, "utilization.encoder", "Utilization/Encoder");
    row(Reading.DECODER_UTILIZATION, SHARE, "utilization.decoder", "Utilization/Decoder");
    row(Reading.GRAPHICS_ACTIVE, SHARE, "dmon/gract");
    row(Reading.SM_ACTIVE, SHARE, "dmon/smutil");
    row(Reading.SM_OCCUPANCY, SHARE, "dmon/smocc");
    row(Reading.TENSOR_ACTIVE, SHARE, "dmon/mmaact");
    row(Reading.DRAM_ACTIVE, SHARE, "dmon/dram");
    row(Reading.VGPU_LICENSED, EXACT, "vGPU Software Licensed Product/License Status");
    row(Reading.MIG_ENABLED, EXACT, "mig.mode.current");

    row(Reading.MEMORY_USED, MEBIBYTES, "memory.used");
    row(Reading.MEMORY_RESERVED, MEBIBYTES, "memory.reserved");
    row(Reading.MEMORY_TOTAL, MEBIBYTES, "memory.total");

    row(Reading.TEMPERATURE, DEGREES, "temperature.gpu");
    row(Reading.MEMORY_TEMPERATURE, DEGREES, "temperature.memory");
    row(Reading.TEMPERATURE_SLOWDOWN, EXACT, "Temperature/GPU Slowdown Temp");
    row(Reading.FAN_SPEED, new Tolerance(0.03, 0), "fan.speed");
    row(Reading.GRAPHICS_CLOCK, CLOCK, "clocks.current.graphics");
    row(Reading.SM_CLOCK, CLOCK, "clocks.current.sm");
    row(Reading.MEMORY_CLOCK, CLOCK, "clocks.current.memory");
    row(Reading.GRAPHICS_CLOCK_MAX, EXACT, "clocks.max.graphics");
    row(Reading.SM_CLOCK_MAX, EXACT, "clocks.max.sm");
    row(Reading.MEMORY_CLOCK_MAX, EXACT, "clocks.max.memory");
    row(Reading.GRAPHICS_CLOCK_APPLICATION, EXACT, "clocks.applications.graphics");
    row(Reading.MEMORY_CLOCK_APPLICATION, EXACT, "clocks.applications.memory");
    row(Reading.PERFORMANCE_STATE, EXACT, "pstate");
    reason(Reading.CLOCK_EVENT_REASONS, "active");
    reason(Reading.IDLE, "gpu_idle");
    reason(Reading.APPLICATION_CLOCKS, "applications_clocks_setting");
    reason(Reading.POWER_CAP, "sw_power_cap");
    reason(Reading.HARDWARE_SLOWDOWN, "hw_slowdown");
    reason(Reading.SYNC_BOOST, "sync_boost");
    reason(Reading.SOFTWARE_THERMAL, "sw_thermal_slowdown");
    reason(Reading.HARDWARE_THERMAL, "hw_thermal_slowdown");
    reason(Reading.POWER_BRAKE, "hw_power_brake_slowdown");
    row(
        Reading.DISPLAY_CLOCKS,
        EXACT,
        "Clocks Event Reasons/Display Clock Setting",
        "Clocks Throttle Reasons/Display Clock Setting");

    row(Reading.PCIE_GENERATION, EXACT, "pcie.link.gen.current");
    row(Reading.PCIE_GENERATION_MAX, EXACT, "pcie.link.gen.max");
    row(Reading.PCIE_WIDTH, EXACT, "pcie.link.width.current");
    row(Reading.PCIE_WIDTH_MAX, EXACT, "pcie.link.width.max");
    row(Reading.PCIE_REPLAYS, EXACT, "PCI/Replays Since Reset");
    row(Reading.PCIE_TX, TRAFFIC, "PCI/Tx Throughput");
    row(Reading.PCIE_RX, TRAFFIC, "PCI/Rx Throughput");
    row(Reading.NVLINK_TX, MEBIBYTES, "nvlink -gt d/Data Tx");
    row(Reading.NVLINK_RX, MEBIBYTES, "nvlink -gt d/Data Rx");
    row(Reading.NVLINK_REPLAY_ERRORS, EXACT, "nvlink -e/Replay Errors");
    row(
        Reading.NVLINK_RECOVERY_ERRORS,
        EXACT,
        "nvlink -e/Recovery Errors",
        "nvlink -e/Total link recovery events");
    row(Reading.NVLINK_CRC_ERRORS, EXACT, "nvlink -e/CRC Errors");
    row(Reading.NVLINK_RECEIVE_ERRORS, EXACT, "nvlink -e/Rx Errors");
    row(Reading.C2C_ENABLED, EXACT, "c2c.mode", "GPU C2C Mode");
    words(
        Reading.FABRIC_STATE,
        "fabric.state",
        Map.of("not started", 1, "in progress", 2, "completed", 3));
    words(Reading.FABRIC_FAILED, "fabric.status", Map.of("success", 0));
    WITHOUT.put(Reading.FABRIC_HEALTH_MASK, "its first four parts are compared one by one");
    words(
        Reading.FABRIC_HEALTH_SUMMARY,
        "Fabric/Health/Summary",
        Map.of("n/a", 0, "healthy", 1, "unhealthy", 2, "limited capacity", 3));

    row(Reading.ECC_CORRECTED, EXACT, "ecc.errors.corrected.volatile.total");
    row(Reading.ECC_UNCORRECTED, EXACT, "ecc.errors.uncorrected.volatile.total");
    row(Reading.ECC_LIFETIME_CORRECTED, EXACT, "ecc.errors.corrected.aggregate.total");
    row(Reading.ECC_LIFETIME_UNCORRECTED, EXACT, "ecc.errors.uncorrected.aggregate.total");
    row(Reading.SRAM_ECC_CORRECTED, EXACT, "ecc.errors.corrected.volatile.sram");
    row(Reading.SRAM_ECC_UNCORRECTED, EXACT, "ecc.errors.uncorrected.volatile.sram");
    row(Reading.SRAM_THRESHOLD_EXCEEDED, EXACT, "ECC Errors/Aggregate/SRAM Threshold Exceeded");
    row(Reading.RETIRED_PAGES_CORRECTED, EXACT, "retired_pages.single_bit_ecc.count");
    row(Reading.RETIRED_PAGES_UNCORRECTED, EXACT, "retired_pages.double_bit.count");
    row(Reading.RETIREMENT_PENDING, EXACT, "retired_pages.pending");
    row(
        Reading.REMAPPED_ROWS_CORRECTED,
        EXACT,
        "remapped_rows.correctable",
        "Remapped Rows/Correctable Error");
    row(
        Reading.REMAPPED_ROWS_UNCORRECTED,
        EXACT,
        "remapped_rows.uncorrectable",
        "Remapped Rows/Uncorrectable Error");
    row(Reading.REMAP_PENDING, EXACT, "Remapped Rows/Pending");
    row(Reading.REMAP_FAILED, EXACT, "Remapped Rows/Remapping Failure Occurred");
    row(Reading.MEMORY_UNREPAIRABLE, EXACT, "ECC Errors/Unrepairable Memory");
    row(Reading.CHANNEL_REPAIR_PENDING, EXACT, "ECC Errors/Channel Repair Pending");
    row(Reading.TPC_REPAIR_PENDING, EXACT, "ECC Errors/TPC Repair Pending");
    words(
        Reading.RECOVERY_ACTION,
        "GPU Recovery Action",
        Map.of(
            "none",
            0,
            "reset",
            1,
            "gpu reset",
            1,
            "reboot",
            2,
            "node reboot",
            2,
            "drain p2p",
            3,
            "drain and reset",
            4));
  }

  private Counterparts() {}

  private static void row(Reading reading, Tolerance tolerance, String... keys) {
    TABLE.put(reading, new Counterpart(tolerance, SWITCH, List.of(keys)));
  }

  private static void reason(Reading reading, String name) {
    row(reading, EXACT, "clocks_event_reasons." + name, "clocks_throttle_reasons." + name);
  }

  private static void words(Reading reading, String key, Map<String, Integer> words) {
    TABLE.put(reading, new Counterpart(EXACT, words, List.of(key)));
  }

  static Optional<Counterpart> of(Reading reading) {
    return Optional.ofNullable(TABLE.get(reading));
  }

  /** Empty if nobody has looked for a counterpart yet. */
  static Optional<String> whyNone(Reading reading) {
    return reading.tier() == Tier.DERIVED
        ? Optional.of("gpukeeper works it out from other readings")
        : Optional.ofNullable(WITHOUT.get(reading));
  }

  static Stream<String> keys() {
    return Stream.concat(
            TABLE.values().stream(),
            ExtraCounterparts.rows().stream().map(ExtraCounterparts.Row::counterpart))
        .flatMap(counterpart -> counterpart.keys().stream());
  }
}
