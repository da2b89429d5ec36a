package gpukeeper.source.nvml;

import gpukeeper.gpu.Reading;

/** The plain figures of the slow tier: limits, video engines, PCIe, fabric and memory wear. */
final class SlowReadings {
  /** Far above the 64 pages that a card can retire. */
  private static final int RETIRED_PAGES_CAPACITY = 1024;

  private SlowReadings() {}

  static void read(Query gpu) {
    gpu.set(Reading.POWER_LIMIT, gpu.u32(Call.POWER_LIMIT) / 1000);
    // Not once a minute: a job's prolog sets these, and they explain a low clock.
    gpu.set(Reading.GRAPHICS_CLOCK_APPLICATION, applicationClock(gpu, Constants.CLOCK_GRAPHICS));
    gpu.set(Reading.MEMORY_CLOCK_APPLICATION, applicationClock(gpu, Constants.CLOCK_MEM));
    gpu.set(Reading.FAN_SPEED, gpu.u32(Call.FAN_SPEED) / 100);
    gpu.set(Reading.ENCODER_UTILIZATION, gpu.u32(Call.ENCODER) / 100);
    gpu.set(Reading.DECODER_UTILIZATION, gpu.u32(Call.DECODER) / 100);
    gpu.set(Reading.MIG_ENABLED, gpu.u32(Call.MIG_MODE));
    pcie(gpu);
    fabric(gpu);
    memoryWear(gpu);
    repairs(gpu);
    sram(gpu);
  }

  private static double applicationClock(Query gpu, int clock) {
    return gpu.u32(Call.CLOCK_APPLICATION, clock) * 1e6;
  }

  private static void pcie(Query gpu) {
    gpu.set(Reading.PCIE_GENERATION, gpu.u32(Call.PCIE_GENERATION));
    gpu.set(Reading.PCIE_WIDTH, gpu.u32(Call.PCIE_WIDTH));
    gpu.set(Reading.PCIE_REPLAYS, gpu.u32(Call.PCIE_REPLAYS));
    // Each of these sleeps for the 20 ms that it measures.
    gpu.set(Reading.PCIE_TX, gpu.u32(Call.PCIE_THROUGHPUT, Constants.PCIE_UTIL_TX_BYTES) * 1024);
    gpu.set(Reading.PCIE_RX, gpu.u32(Call.PCIE_THROUGHPUT, Constants.PCIE_UTIL_RX_BYTES) * 1024);
  }

  private static void fabric(Query gpu) {
    Scratch out = gpu.scratch;
    if (!gpu.fill(Call.FABRIC_V, Layout.Fabric3.SIZE, Layout.Fabric3.VERSION).unsupported()) {
      fabricState(gpu, Layout.Fabric3.STATE, Layout.Fabric3.STATUS);
      fabricHealth(gpu, Reading.FABRIC_HEALTH_MASK, out.u32(Layout.Fabric3.HEALTH_MASK));
      fabricHealth(
          gpu, Reading.FABRIC_HEALTH_SUMMARY, out.unsignedByte(Layout.Fabric3.HEALTH_SUMMARY));
    } else if (!gpu.fill(Call.FABRIC_V, Layout.Fabric2.SIZE, Layout.Fabric2.VERSION)
        .unsupported()) {
      fabricState(gpu, Layout.Fabric2.STATE, Layout.Fabric2.STATUS);
      fabricHealth(gpu, Reading.FABRIC_HEALTH_MASK, out.u32(Layout.Fabric2.HEALTH_MASK));
    } else {
      gpu.fill(Call.FABRIC, Layout.Fabric1.SIZE);
      fabricState(gpu, Layout.Fabric1.STATE, Layout.Fabric1.STATUS);
    }
  }

  private static void fabricState(Query gpu, int stateAt, int statusAt) {
    int state = gpu.scratch.unsignedByte(stateAt);
    double status = gpu.scratch.u32(statusAt);
    boolean ended =
        state == Constants.GPU_FABRIC_STATE_COMPLETED && status <= ReturnCode.UNKNOWN.number;
    gpu.set(Reading.FABRIC_STATE, state);
    gpu.set(Reading.FABRIC_FAILED, ended ? Math.signum(status) : Double.NaN);
  }

  /** Without a fabric the rest of the struct means nothing. */
  private static void fabricHealth(Query gpu, Reading reading, double value) {
    gpu.set(reading, gpu.sample().has(Reading.FABRIC_STATE) ? value : Double.NaN);
  }

  private static void memoryWear(Query gpu) {
    int corrected = Constants.MEMORY_ERROR_TYPE_CORRECTED;
    int uncorrected = Constants.MEMORY_ERROR_TYPE_UNCORRECTED;
    gpu.set(Reading.ECC_CORRECTED, ecc(gpu, corrected, Constants.VOLATILE_ECC));
    gpu.set(Reading.ECC_UNCORRECTED, ecc(gpu, uncorrected, Constants.VOLATILE_ECC));
    gpu.set(Reading.ECC_LIFETIME_CORRECTED, ecc(gpu, corrected, Constants.AGGREGATE_ECC));
    gpu.set(Reading.ECC_LIFETIME_UNCORRECTED, ecc(gpu, uncorrected, Constants.AGGREGATE_ECC));
    gpu.set(Reading.RETIRED_PAGES_CORRECTED, retiredPages(gpu, Constants.RETIRED_SINGLE_BIT));
    gpu.set(Reading.RETIRED_PAGES_UNCORRECTED, retiredPages(gpu, Constants.RETIRED_DOUBLE_BIT));
    gpu.set(Reading.RETIREMENT_PENDING, gpu.u32(Call.RETIREMENT_PENDING));
  }

  private static void repairs(Query gpu) {
    Scratch out = gpu.scratch;
    long four = out.blank(16);
    gpu.blankUnlessOk(gpu.ask(Call.REMAPPED_ROWS, four, four + 4, four + 8, four + 12), 16);
    gpu.set(Reading.REMAPPED_ROWS_CORRECTED, out.u32(0));
    gpu.set(Reading.REMAPPED_ROWS_UNCORRECTED, out.u32(4));
    gpu.set(Reading.REMAP_PENDING, out.u32(8));
    gpu.set(Reading.REMAP_FAILED, out.u32(12));

    gpu.fill(Call.REPAIR_STATUS, Layout.Repair.SIZE, Layout.Repair.VERSION);
    gpu.set(Reading.CHANNEL_REPAIR_PENDING, out.u32(Layout.Repair.B_CHANNEL_REPAIR_PENDING));
    gpu.set(Reading.TPC_REPAIR_PENDING, out.u32(Layout.Repair.B_TPC_REPAIR_PENDING));

    gpu.set(Reading.MEMORY_UNREPAIRABLE, gpu.u32(Call.UNREPAIRABLE));
  }

  private static void sram(Query gpu) {
    Scratch out = gpu.scratch;
    gpu.fill(Call.SRAM_STATUS, Layout.Sram.SIZE, Layout.Sram.VERSION);
    gpu.set(Reading.SRAM_ECC_CORRECTED, out.u64(Layout.Sram.VOLATILE_COR));
    gpu.set(
        Reading.SRAM_ECC_UNCORRECTED,
        out.u64(Layout.Sram.VOLATILE_UNC_PARITY) + out.u64(Layout.Sram.VOLATILE_UNC_SEC_DED));
    gpu.set(Reading.SRAM_THRESHOLD_EXCEEDED, out.u32(Layout.Sram.B_THRESHOLD_EXCEEDED));
  }

  private static double ecc(Query gpu, int type, int counter) {
    long out = gpu.scratch.blank(Long.BYTES);
    return gpu.u64(gpu.askVariant(Call.ECC_ERRORS, 2 * type + counter, type, counter, out, 0));
  }

  private static double retiredPages(Query gpu, int cause) {
    long count = gpu.scratch.blank(Long.BYTES);
    gpu.scratch.putInt(0, RETIRED_PAGES_CAPACITY);
    boolean ok = gpu.ask(Call.RETIRED_PAGES, cause, count, count + Long.BYTES, 0).ok();
    // A count that is still the capacity was not written.
    return ok && gpu.scratch.u32(0) < RETIRED_PAGES_CAPACITY ? gpu.scratch.u32(0) : Double.NaN;
  }
}
