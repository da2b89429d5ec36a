package gpukeeper.maintenance;

import gpukeeper.api.GpuReport;
import gpukeeper.gpu.Reading;
import gpukeeper.health.Baseline;
import gpukeeper.health.Health;
import gpukeeper.health.verdict.Finding;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a card's reports show to have gone wrong since its test began. It does no I/O. */
final class Symptoms {
  /** Two readings of the link, since the first may be from before the load. */
  private static final double LOAD_SECONDS = 11;

  private record Slowdown(Reading flag, Reading seconds, String cause) {}

  /** The last is also set with the two before it. The power cap is none: a busy card sits at it. */
  private static final List<Slowdown> SLOWDOWNS =
      List.of(
          new Slowdown(Reading.SOFTWARE_THERMAL, Reading.SOFTWARE_THERMAL_SECONDS, "heat"),
          new Slowdown(Reading.HARDWARE_THERMAL, Reading.HARDWARE_THERMAL_SECONDS, "heat"),
          new Slowdown(Reading.POWER_BRAKE, Reading.POWER_BRAKE_SECONDS, "the power brake"),
          new Slowdown(
              Reading.HARDWARE_SLOWDOWN, Reading.HARDWARE_SLOWDOWN_SECONDS, "its hardware"));

  private final GpuReport before;
  private final Baseline best;
  private final Map<String, String> found = new LinkedHashMap<>();
  private double loadSeconds;
  private double lanes;
  private double generation;

  Symptoms(GpuReport before, Baseline best) {
    this.before = before;
    this.best = best;
  }

  /** One sentence each. */
  List<String> all() {
    return new ArrayList<>(found.values());
  }

  void see(GpuReport now) {
    seeCounters(now);
    for (Finding fault : now.findings()) {
      if (fault.health() == Health.FAILED
          && !fault.code().startsWith("xid-")
          && !before.has(fault.code())) {
        found.put(fault.code(), fault.meaning() + ".");
      }
    }
    if (now.reading(Reading.UTILIZATION) >= 0.5) {
      loadSeconds = rise(now, Reading.BUSY_SECONDS);
      lanes = Math.max(lanes, now.reading(Reading.PCIE_WIDTH));
      generation = Math.max(generation, now.reading(Reading.PCIE_GENERATION));
    }
  }

  /** Also for a scan, whose findings may be of other sources than the daemon's. */
  void seeCounters(GpuReport now) {
    now.xids()
        .forEach(
            (xid, count) -> {
              if (count > before.xids().getOrDefault(xid, 0L)) {
                found.put("xid-" + xid, "It raised Xid " + xid + ".");
              }
            });
    errors(now, "corrected", Reading.ECC_CORRECTED, Reading.SRAM_ECC_CORRECTED);
    errors(now, "uncorrected", Reading.ECC_UNCORRECTED, Reading.SRAM_ECC_UNCORRECTED);
    SLOWDOWNS.stream()
        .filter(it -> now.reading(it.flag) == 1 || rise(now, it.seconds) > 0)
        .findFirst()
        .ifPresent(it -> found.putIfAbsent("slowdown", "It was slowed down by " + it.cause + "."));
  }

  /** {@code last} is null if the card is no longer known. */
  void seeLast(@Nullable GpuReport last) {
    if (last != null) {
      see(last);
    }
    if (found.isEmpty() && (last == null || last.readings().isEmpty())) {
      found.put("silent", "It no longer answers.");
    }
    // Beside a Grace CPU the link carries no data.
    if (loadSeconds >= LOAD_SECONDS && before.reading(Reading.C2C_ENABLED) != 1) {
      link(lanes, Baseline.LANES, "Under load its PCIe link had %.0f of %d lanes.");
      link(
          generation,
          Baseline.GENERATION,
          "Under load its PCIe link ran at generation %.0f of %d.");
    }
  }

  private void link(double seen, String key, String sentence) {
    if (seen < best.level(key)) {
      found.put(key, sentence.formatted(seen, best.level(key)));
    }
  }

  private void errors(GpuReport now, String kind, Reading all, Reading onChip) {
    double count = rise(now, all) > 0 ? rise(now, all) : rise(now, onChip);
    if (count > 0) {
      found.put(
          kind, "It had " + (long) count + " " + kind + " ECC error" + (count > 1 ? "s." : "."));
    }
  }

  private double rise(GpuReport now, Reading counter) {
    return now.reading(counter) - before.reading(counter);
  }
}
