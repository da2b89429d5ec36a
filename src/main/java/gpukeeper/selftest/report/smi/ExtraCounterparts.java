package gpukeeper.selftest.report.smi;

import static gpukeeper.selftest.report.smi.Counterparts.CLOCK;
import static gpukeeper.selftest.report.smi.Counterparts.DEGREES;
import static gpukeeper.selftest.report.smi.Counterparts.EXACT;
import static gpukeeper.selftest.report.smi.Counterparts.MEBIBYTES;
import static gpukeeper.selftest.report.smi.Counterparts.ROUNDED;
import static gpukeeper.selftest.report.smi.Counterparts.SHARE;

import gpukeeper.gpu.Extra;
import gpukeeper.gpu.Extra.Kind;
import gpukeeper.selftest.report.smi.Counterparts.Counterpart;
import gpukeeper.selftest.report.smi.Counterparts.Tolerance;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Those of the figures for DCGM's names that nvidia-smi shows too. */
public final class ExtraCounterparts {
  /** {@code scale} takes NVML's unit to that of a {@link Figure}. */
  record Row(Extra extra, double scale, Counterpart counterpart) {}

  private static final Map<String, Integer> WORDS =
      Map.of(
          "disabled",
          0,
          "enabled",
          1,
          "default",
          0,
          "prohibited",
          2,
          "exclusive_process",
          3,
          "none",
          0,
          "pass-through",
          1,
          "vgpu",
          2);

  private static final List<Row> ROWS = new ArrayList<>();

  static {
    row(Kind.PCI, 28, 1, EXACT, "pci.device_id");
    row(Kind.PCI, 32, 1, EXACT, "pci.sub_device_id");
    row(Kind.COMPUTE_MODE, 0, 1, EXACT, "compute_mode");
    row(Kind.PERSISTENCE, 0, 1, EXACT, "persistence_mode");
    row(Kind.VIRTUALIZATION, 0, 1, EXACT, "GPU Virtualization Mode/Virtualization Mode");
    row(Kind.CLIQUE, 0, 1, EXACT, "Fabric/CliqueId");
    row(Kind.CLOCK, 3, 1e6, CLOCK, "clocks.current.video");
    row(Kind.CLOCK_MAX, 3, 1e6, EXACT, "Max Clocks/Video");
    row(Kind.FIELD, 74, 1e-9, ROUNDED, "clocks_event_reasons_counters.sw_power_cap");
    row(Kind.FIELD, 76, 1e-9, ROUNDED, "clocks_event_reasons_counters.sync_boost");
    row(Kind.FIELD, 269, 1e-9, ROUNDED, "clocks_event_reasons_counters.sw_thermal_slowdown");
    row(Kind.FIELD, 270, 1e-9, ROUNDED, "clocks_event_reasons_counters.hw_thermal_slowdown");
    row(Kind.FIELD, 271, 1e-9, ROUNDED, "clocks_event_reasons_counters.hw_power_brake_slowdown");
    row(Kind.THRESHOLD, 0, 1, EXACT, "Temperature/GPU Shutdown Temp");
    row(Kind.THRESHOLD, 1, 1, EXACT, "Temperature/GPU Slowdown Temp");
    row(Kind.THRESHOLD, 2, 1, EXACT, "Temperature/Memory Max Operating Temp");
    row(Kind.THRESHOLD, 3, 1, EXACT, "Temperature/GPU Max Operating Temp");
    row(Kind.MARGIN, 0, 1, DEGREES, "temperature.gpu.tlimit");
    row(Kind.POWER_LIMIT, 0, 1e-3, ROUNDED, "power.limit");
    row(Kind.POWER_RANGE, 0, 1e-3, ROUNDED, "power.min_limit");
    row(Kind.POWER_RANGE, 1, 1e-3, ROUNDED, "power.max_limit");
    row(Kind.BAR1, 0, 1, MEBIBYTES, "BAR1 Memory Usage/Total");
    row(Kind.BAR1, 8, 1, MEBIBYTES, "BAR1 Memory Usage/Free");
    row(Kind.BAR1, 16, 1, MEBIBYTES, "BAR1 Memory Usage/Used");
    row(Kind.ECC_MODE, 0, 1, EXACT, "ecc.mode.current");
    row(Kind.ECC_MODE, 1, 1, EXACT, "ecc.mode.pending");
    row(Kind.ECC_CORRECTED, 2, 1, EXACT, "ecc.errors.corrected.volatile.dram");
    row(Kind.ECC_UNCORRECTED, 2, 1, EXACT, "ecc.errors.uncorrected.volatile.dram");
    row(Kind.ECC_LIFETIME_CORRECTED, 2, 1, EXACT, "ecc.errors.corrected.aggregate.dram");
    row(Kind.ECC_LIFETIME_UNCORRECTED, 2, 1, EXACT, "ecc.errors.uncorrected.aggregate.dram");
    row(Kind.SPARE_ROWS, 0, 1, EXACT, "Remapped Rows/Bank Remap Availability Histogram/Max");
    row(Kind.SPARE_ROWS, 16, 1, EXACT, "Remapped Rows/Bank Remap Availability Histogram/None");
    row(Kind.GPM, 12, 0.01, SHARE, "dmon/fp32");
  }

  private ExtraCounterparts() {}

  private static void row(Kind kind, int number, double scale, Tolerance tolerance, String key) {
    ROWS.add(
        new Row(new Extra(kind, number), scale, new Counterpart(tolerance, WORDS, List.of(key))));
  }

  static List<Row> rows() {
    return List.copyOf(ROWS);
  }

  public static List<Extra> extras() {
    return ROWS.stream().map(Row::extra).toList();
  }
}
