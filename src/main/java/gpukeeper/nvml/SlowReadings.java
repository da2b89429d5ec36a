package gpukeeper.nvml;

import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Sample;

/** The plain figures of the slow tier: limits, video engines, PCIe, fabric and memory wear. */
final class SlowReadings {
  /** Far above the 64 pages that a card can retire. */
  private static final int RETIRED_PAGES_CAPACITY = 1024;

  private SlowReadings() {}

  static void read(Query gpu) {
    Sample into = gpu.sample();
    into.set(Reading.POWER_LIMIT, gpu.u32(Call.POWER_LIMIT) / 1000);
    into.set(Reading.FAN_SPEED, gpu.u32(Call.FAN_SPEED) / 100);
    into.set(Reading.ENCODER_UTILIZATION, gpu.u32(Call.ENCODER) / 100);
    into.set(Reading.DECODER_UTILIZATION, gpu.u32(Call.DECODER) / 100);
    into.set(Reading.MIG_ENABLED, gpu.u32(Call.MIG_MODE));
    into.set(Reading.VGPU_LICENSED, licensed(gpu));
    pcie(gpu, into);
    fabric(gpu, into);
    memoryWear(gpu, into);
  }

  private static double licensed(Query gpu) {
    Scratch out = gpu.scratch;
    if (!gpu.ask(Call.LICENSES, out.blank(Layout.LICENSES_SIZE)).ok()) {
      return Double.NaN;
    }
    double features = out.u32(Layout.LICENSES_SUPPORTED) == 0 ? 0 : out.u32(Layout.LICENSES_COUNT);
    double licensed = features * Layout.LICENSE_SIZE <= Layout.LICENSES_SIZE ? 0 : Double.NaN;
    for (int i = 0; i < features && licensed == 0; i++) {
      licensed = out.u32(Layout.LICENSES_FIRST_STATE + i * Layout.LICENSE_SIZE);
    }
    return licensed;
  }

  private static void pcie(Query gpu, Sample into) {
    into.set(Reading.PCIE_GENERATION, gpu.u32(Call.PCIE_GENERATION));
    into.set(Reading.PCIE_GENERATION_MAX, gpu.u32(Call.PCIE_GENERATION_MAX));
    into.set(Reading.PCIE_WIDTH, gpu.u32(Call.PCIE_WIDTH));
    into.set(Reading.PCIE_WIDTH_MAX, gpu.u32(Call.PCIE_WIDTH_MAX));
    into.set(Reading.PCIE_REPLAYS, gpu.u32(Call.PCIE_REPLAYS));
    // Each of these sleeps for the 20 ms that it measures.
    into.set(Reading.PCIE_TX, gpu.u32(Call.PCIE_THROUGHPUT, Constants.PCIE_TX) * 1024);
    into.set(Reading.PCIE_RX, gpu.u32(Call.PCIE_THROUGHPUT, Constants.PCIE_RX) * 1024);
  }

  private static void fabric(Query gpu, Sample into) {
    Scratch out = gpu.scratch;
    ReturnCode code =
        gpu.ask(Call.FABRIC_V, out.versioned(Layout.FABRIC2_SIZE, Layout.FABRIC2_VERSION));
    if (code.ok()) {
      setFabric(into, out.unsignedByte(Layout.FABRIC2_STATE), out.u32(Layout.FABRIC2_STATUS));
    } else if (code.unsupported() && gpu.ask(Call.FABRIC, out.blank(Layout.FABRIC1_SIZE)).ok()) {
      setFabric(into, out.unsignedByte(Layout.FABRIC1_STATE), out.u32(Layout.FABRIC1_STATUS));
    }
  }

  private static void setFabric(Sample into, int state, double status) {
    into.set(Reading.FABRIC_STATE, state);
    if (state == Constants.FABRIC_COMPLETED && status <= ReturnCode.UNKNOWN.number()) {
      into.set(Reading.FABRIC_FAILED, status == ReturnCode.SUCCESS.number() ? 0 : 1);
    }
  }

  private static void memoryWear(Query gpu, Sample into) {
    into.set(Reading.ECC_CORRECTED, ecc(gpu, Constants.ECC_CORRECTED, Constants.ECC_VOLATILE));
    into.set(Reading.ECC_UNCORRECTED, ecc(gpu, Constants.ECC_UNCORRECTED, Constants.ECC_VOLATILE));
    into.set(
        Reading.ECC_LIFETIME_CORRECTED, ecc(gpu, Constants.ECC_CORRECTED, Constants.ECC_AGGREGATE));
    into.set(
        Reading.ECC_LIFETIME_UNCORRECTED,
        ecc(gpu, Constants.ECC_UNCORRECTED, Constants.ECC_AGGREGATE));
    into.set(Reading.RETIRED_PAGES_CORRECTED, retiredPages(gpu, Constants.RETIRED_SINGLE_BIT));
    into.set(Reading.RETIRED_PAGES_UNCORRECTED, retiredPages(gpu, Constants.RETIRED_DOUBLE_BIT));
    into.set(Reading.RETIREMENT_PENDING, gpu.u32(Call.RETIREMENT_PENDING));

    Scratch out = gpu.scratch;
    long four = out.blank(16);
    if (gpu.ask(Call.REMAPPED_ROWS, four, four + 4, four + 8, four + 12).ok()) {
      into.set(Reading.REMAPPED_ROWS_CORRECTED, out.u32(0));
      into.set(Reading.REMAPPED_ROWS_UNCORRECTED, out.u32(4));
      into.set(Reading.REMAP_PENDING, out.u32(8));
      into.set(Reading.REMAP_FAILED, out.u32(12));
    }
    if (gpu.ask(Call.SRAM_STATUS, out.versioned(Layout.SRAM_SIZE, Layout.SRAM_VERSION)).ok()) {
      into.set(Reading.SRAM_THRESHOLD_EXCEEDED, out.u32(Layout.SRAM_THRESHOLD_EXCEEDED));
    }
  }

  private static double ecc(Query gpu, int type, int counter) {
    long out = gpu.scratch.blank(Long.BYTES);
    return gpu.call(Call.ECC_ERRORS, gpu.device(), type, counter, out, 0).ok()
        ? gpu.scratch.u64(0)
        : Double.NaN;
  }

  private static double retiredPages(Query gpu, int cause) {
    long count = gpu.scratch.blank(Long.BYTES);
    gpu.scratch.putInt(0, RETIRED_PAGES_CAPACITY);
    boolean ok = gpu.ask(Call.RETIRED_PAGES, cause, count, count + Long.BYTES, 0).ok();
    // A count that is still the capacity was not written.
    return ok && gpu.scratch.u32(0) < RETIRED_PAGES_CAPACITY ? gpu.scratch.u32(0) : Double.NaN;
  }
}
