package gpukeeper.dcgm;

import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Readings;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.ToDoubleFunction;

/**
 * A metric of dcgm-exporter that gpukeeper can give, in dcgm-exporter's unit.
 *
 * @param standard whether it is in the default list
 * @param perInstance whether each MIG instance has a figure of its own, rather than the card's
 */
record Field(
    String name,
    String type,
    boolean standard,
    boolean perInstance,
    String help,
    ToDoubleFunction<Source> value) {
  static final String XID = "DCGM_FI_DEV_XID_ERRORS";

  /** What a figure is worked out from. */
  record Source(Readings readings, double averageWatts, int lastXid) {
    double get(Reading reading) {
      return readings.get(reading);
    }
  }

  private static final double MEBIBYTE = 1 << 20;
  private static final String GAUGE = "gauge";
  private static final String COUNTER = "counter";
  private static final List<Field> TABLE = new ArrayList<>();

  static {
    card("DEV_SM_CLOCK", GAUGE, true, "SM clock, MHz.", whole(Reading.SM_CLOCK, 1e-6));
    card("DEV_MEM_CLOCK", GAUGE, true, "Memory clock, MHz.", whole(Reading.MEMORY_CLOCK, 1e-6));
    card(
        "DEV_MEMORY_TEMP",
        GAUGE,
        true,
        "Temperature of the memory, C.",
        whole(Reading.MEMORY_TEMPERATURE, 1));
    card("DEV_GPU_TEMP", GAUGE, true, "Temperature of the chip, C.", whole(Reading.TEMPERATURE, 1));
    card("DEV_POWER_USAGE", GAUGE, true, "Mean power of the last second, W.", Source::averageWatts);
    card(
        "DEV_TOTAL_ENERGY_CONSUMPTION",
        COUNTER,
        true,
        "Energy used, mJ.",
        whole(Reading.ENERGY, 1000));
    card("DEV_PCIE_REPLAY_COUNTER", COUNTER, true, "PCIe replays.", whole(Reading.PCIE_REPLAYS, 1));
    card(
        "DEV_GPU_UTIL",
        GAUGE,
        true,
        "Time in which a kernel ran, %.",
        whole(Reading.UTILIZATION, 100));
    card(
        "DEV_MEM_COPY_UTIL",
        GAUGE,
        true,
        "Time in which memory was read or written, %.",
        whole(Reading.MEMORY_UTILIZATION, 100));
    card(
        "DEV_ENC_UTIL",
        GAUGE,
        true,
        "Load of the video encoder, %.",
        whole(Reading.ENCODER_UTILIZATION, 100));
    card(
        "DEV_DEC_UTIL",
        GAUGE,
        true,
        "Load of the video decoder, %.",
        whole(Reading.DECODER_UTILIZATION, 100));
    card("DEV_XID_ERRORS", GAUGE, true, "The last Xid, or 0.", Source::lastXid);
    instance("DEV_FB_FREE", true, "Free memory, MiB.", Field::freeMebibytes);
    instance("DEV_FB_USED", true, "Memory in use, MiB.", mebibytes(Reading.MEMORY_USED));
    instance(
        "DEV_FB_RESERVED",
        true,
        "Memory that the driver keeps, MiB.",
        mebibytes(Reading.MEMORY_RESERVED));
    card(
        "DEV_NVLINK_BANDWIDTH_TOTAL",
        COUNTER,
        true,
        "NVLink throughput, 1000 KiB/s. A rate, despite its type.",
        whole(Reading.NVLINK_THROUGHPUT, 1 / 1024e3));
    card(
        "DEV_VGPU_LICENSE_STATUS",
        GAUGE,
        true,
        "1 if a vGPU feature is licensed.",
        whole(Reading.VGPU_LICENSED, 1));
    card(
        "DEV_UNCORRECTABLE_REMAPPED_ROWS",
        COUNTER,
        true,
        "Rows remapped after uncorrected errors.",
        whole(Reading.REMAPPED_ROWS_UNCORRECTED, 1));
    card(
        "DEV_CORRECTABLE_REMAPPED_ROWS",
        COUNTER,
        true,
        "Rows remapped after corrected errors.",
        whole(Reading.REMAPPED_ROWS_CORRECTED, 1));
    card(
        "DEV_ROW_REMAP_FAILURE",
        GAUGE,
        true,
        "1 if a row could not be remapped.",
        whole(Reading.REMAP_FAILED, 1));
    instance(
        "PROF_GR_ENGINE_ACTIVE",
        true,
        "Share of time with compute or graphics work.",
        exact(Reading.GRAPHICS_ACTIVE));
    instance(
        "PROF_PIPE_TENSOR_ACTIVE",
        true,
        "Share of time spent on tensor operations.",
        exact(Reading.TENSOR_ACTIVE));
    instance(
        "PROF_DRAM_ACTIVE",
        true,
        "Share of the memory bandwidth in use.",
        exact(Reading.DRAM_ACTIVE));
    card("PROF_PCIE_TX_BYTES", GAUGE, true, "PCIe bytes sent a second.", whole(Reading.PCIE_TX, 1));
    card(
        "PROF_PCIE_RX_BYTES",
        GAUGE,
        true,
        "PCIe bytes received a second.",
        whole(Reading.PCIE_RX, 1));

    instance("PROF_SM_ACTIVE", false, "", exact(Reading.SM_ACTIVE));
    instance("PROF_SM_OCCUPANCY", false, "", exact(Reading.SM_OCCUPANCY));
    instance("DEV_FB_TOTAL", false, "", mebibytes(Reading.MEMORY_TOTAL));
    optional("DEV_POWER_USAGE_INSTANT", exact(Reading.POWER));
    optional("DEV_ENFORCED_POWER_LIMIT", exact(Reading.POWER_LIMIT));
    optional("DEV_FAN_SPEED", whole(Reading.FAN_SPEED, 100));
    optional("DEV_PSTATE", whole(Reading.PERFORMANCE_STATE, 1));
    optional("DEV_MIG_MODE", whole(Reading.MIG_ENABLED, 1));
    optional("DEV_PCIE_LINK_GEN", whole(Reading.PCIE_GENERATION, 1));
    optional("DEV_PCIE_LINK_WIDTH", whole(Reading.PCIE_WIDTH, 1));
    optional("DEV_PCIE_MAX_LINK_GEN", whole(Reading.PCIE_GENERATION_MAX, 1));
    optional("DEV_PCIE_MAX_LINK_WIDTH", whole(Reading.PCIE_WIDTH_MAX, 1));
    optional("DEV_PCIE_TX_THROUGHPUT", whole(Reading.PCIE_TX, 1 / 1024.0));
    optional("DEV_PCIE_RX_THROUGHPUT", whole(Reading.PCIE_RX, 1 / 1024.0));
    optional("DEV_ECC_SBE_VOL_TOTAL", whole(Reading.ECC_CORRECTED, 1));
    optional("DEV_ECC_DBE_VOL_TOTAL", whole(Reading.ECC_UNCORRECTED, 1));
    optional("DEV_ECC_SBE_AGG_TOTAL", whole(Reading.ECC_LIFETIME_CORRECTED, 1));
    optional("DEV_ECC_DBE_AGG_TOTAL", whole(Reading.ECC_LIFETIME_UNCORRECTED, 1));
    optional("DEV_RETIRED_SBE", whole(Reading.RETIRED_PAGES_CORRECTED, 1));
    optional("DEV_RETIRED_DBE", whole(Reading.RETIRED_PAGES_UNCORRECTED, 1));
    optional("DEV_RETIRED_PENDING", whole(Reading.RETIREMENT_PENDING, 1));
    optional("DEV_ROW_REMAP_PENDING", whole(Reading.REMAP_PENDING, 1));
    optional("DEV_POWER_VIOLATION", whole(Reading.POWER_CAP_SECONDS, 1e9));
    optional("DEV_THERMAL_VIOLATION", whole(Reading.SOFTWARE_THERMAL_SECONDS, 1e9));
    optional("DEV_SYNC_BOOST_VIOLATION", whole(Reading.SYNC_BOOST_SECONDS, 1e9));
    optional("DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL", whole(Reading.NVLINK_CRC_ERRORS, 1));
    optional("DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL", whole(Reading.NVLINK_REPLAY_ERRORS, 1));
    optional("DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL", whole(Reading.NVLINK_RECOVERY_ERRORS, 1));
  }

  static List<Field> all() {
    return List.copyOf(TABLE);
  }

  static Optional<Field> named(String name) {
    return TABLE.stream().filter(field -> field.name.equals(name)).findFirst();
  }

  /** As a site's counters file describes it. */
  Field as(String siteType, String siteHelp) {
    return new Field(name, siteType, standard, perInstance, siteHelp, value);
  }

  private static void card(
      String name, String type, boolean standard, String help, ToDoubleFunction<Source> value) {
    TABLE.add(new Field("DCGM_FI_" + name, type, standard, false, help, value));
  }

  private static void instance(
      String name, boolean standard, String help, ToDoubleFunction<Source> value) {
    TABLE.add(new Field("DCGM_FI_" + name, GAUGE, standard, true, help, value));
  }

  /** Only a counters file asks for it, and gives its type and help. */
  private static void optional(String name, ToDoubleFunction<Source> value) {
    card(name, GAUGE, false, "", value);
  }

  private static ToDoubleFunction<Source> exact(Reading reading) {
    return source -> source.get(reading);
  }

  private static ToDoubleFunction<Source> whole(Reading reading, double scale) {
    return source -> Math.rint(source.get(reading) * scale);
  }

  private static ToDoubleFunction<Source> mebibytes(Reading reading) {
    return source -> Math.floor(source.get(reading) / MEBIBYTE);
  }

  /** Old drivers count their reserve as used. */
  private static double freeMebibytes(Source source) {
    double reserved =
        source.readings().has(Reading.MEMORY_RESERVED) ? source.get(Reading.MEMORY_RESERVED) : 0;
    return Math.floor(
        Math.max(0, source.get(Reading.MEMORY_TOTAL) - reserved - source.get(Reading.MEMORY_USED))
            / MEBIBYTE);
  }
}
