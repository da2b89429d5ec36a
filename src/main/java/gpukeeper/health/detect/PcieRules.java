package gpukeeper.health.detect;

import static gpukeeper.health.Health.DEGRADED;
import static gpukeeper.health.Remedy.NOTHING;
import static gpukeeper.health.detect.RuleBuilder.event;
import static gpukeeper.health.detect.RuleBuilder.mildDefect;

import gpukeeper.gpu.Reading;
import gpukeeper.health.Baseline;
import java.time.Duration;
import java.util.List;
import java.util.Locale;

/** A card's link to the host. */
final class PcieRules {
  private static final double UNDER_LOAD = 0.5;

  static final Rule UNCORRECTED =
      event(
              "pcie-uncorrected",
              DEGRADED,
              NOTHING,
              "An uncorrected PCIe error occurred on the way to the GPU")
          .advice("If it recurs, reseat the card and its riser");

  static final List<Rule> ALL =
      List.of(
          UNCORRECTED,
          mildDefect("pcie-degraded", "The PCIe link stays below its best under load")
              .advice(
                  "Reseat the card and its riser. If the slot is built so, run `gpukeeper accept"
                      + " {}`")
              .watches(Reading.PCIE_WIDTH, Reading.PCIE_GENERATION)
              .reads(
                  Reading.UTILIZATION,
                  Reading.C2C_ENABLED,
                  Reading.PCIE_WIDTH_MAX,
                  Reading.PCIE_GENERATION_MAX)
              .lasting(Duration.ofMinutes(1))
              .ofCard(PcieRules::belowItsBest),
          mildDefect("pcie-replays", "The PCIe link needs many replays")
              .advice("Reseat the card and its riser")
              .watches(Reading.PCIE_REPLAYS)
              .reads(Reading.PCIE_GENERATION_MAX)
              .ofCard(PcieRules::replays));

  private PcieRules() {}

  /**
   * An idle card slows and narrows its link to save power. Beside a Grace CPU it carries no data.
   */
  private static CheckResult belowItsBest(CardContext gpu) {
    if (gpu.get(Reading.C2C_ENABLED) == 1) {
      return CheckResult.ABSENT;
    }
    CheckResult narrow = below(gpu, Reading.PCIE_WIDTH, Baseline.LANES, "it has %d of %d lanes");
    CheckResult slow =
        below(gpu, Reading.PCIE_GENERATION, Baseline.GENERATION, "it runs at generation %d of %d");
    return narrow.orAlso(slow).unless(!(gpu.get(Reading.UTILIZATION) >= UNDER_LOAD));
  }

  private static CheckResult below(CardContext gpu, Reading reading, String key, String evidence) {
    double now = gpu.get(reading);
    int best = gpu.baseline().level(key);
    return best == 0
        ? CheckResult.ABSENT
        : CheckResult.atLeast(
            best - now, 1, String.format(Locale.ROOT, evidence, (long) now, best));
  }

  /** DCGM allows 16 a minute at generation 4, and about twice that with each doubling of speed. */
  private static CheckResult replays(CardContext gpu) {
    double generation = gpu.get(Reading.PCIE_GENERATION_MAX);
    double allowed = 16 * (generation > 4 ? Math.pow(2, generation - 4) : 1);
    return gpu.recent().rose(Reading.PCIE_REPLAYS, allowed + 1, "{} within a minute");
  }
}
