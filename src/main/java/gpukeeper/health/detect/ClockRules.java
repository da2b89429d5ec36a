package gpukeeper.health.detect;

import static gpukeeper.health.Health.DEGRADED;
import static gpukeeper.health.Remedy.RESET;
import static gpukeeper.health.detect.RuleBuilder.condition;
import static gpukeeper.health.detect.RuleBuilder.mildDefect;

import gpukeeper.gpu.Reading;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;

/** What holds a card's clocks down. The power cap is no fault: a busy card sits at it. */
final class ClockRules {
  private static final double BUSY = 0.9;
  private static final String BRAKE = "the brake is asserted from outside the card";

  /** Far below the base clock of a data-centre card, unless its application clock says so. */
  private static final double LOW = 0.5;

  static final List<Rule> ALL =
      List.of(
          mildDefect("thermal-slowdown", "The GPU is slowed down by heat (thermal slowdown)")
              .advice("Fix the cooling")
              .alarms(Reading.HARDWARE_THERMAL, Reading.SOFTWARE_THERMAL)
              .reads(Reading.TEMPERATURE)
              .ofCard(slowdown(ClockRules::thermal)),
          mildDefect("overheated", "The GPU is at or past its slowdown temperature")
              .advice("Fix the cooling")
              .reads(
                  Reading.TEMPERATURE,
                  Reading.TEMPERATURE_SLOWDOWN,
                  Reading.HARDWARE_THERMAL,
                  Reading.SOFTWARE_THERMAL)
              .ofCard(slowdown(ClockRules::overheated)),
          mildDefect("power-brake", "The GPU is slowed down by the power brake")
              .advice("Check the node's power supplies")
              .alarms(Reading.POWER_BRAKE)
              .ofCard(slowdown(gpu -> gpu.isSet(Reading.POWER_BRAKE, BRAKE))),
          mildDefect("hardware-slowdown", "The GPU is slowed down by its hardware")
              .advice("Check cooling and power")
              .alarms(Reading.HARDWARE_SLOWDOWN, Reading.HARDWARE_THERMAL, Reading.POWER_BRAKE)
              .ofCard(slowdown(ClockRules::hardware)),
          condition(
                  "low-clocks",
                  DEGRADED,
                  RESET,
                  "The GPU runs slowly under load, and the driver gives no reason")
              .advice(
                  "If its clocks were locked, `nvidia-smi -rgc -i` with its UUID frees them. The"
                      + " fault ends when it runs at speed again, or with `gpukeeper release {}`")
              .reads(
                  Reading.GRAPHICS_CLOCK,
                  Reading.SM_CLOCK,
                  Reading.GRAPHICS_CLOCK_MAX,
                  Reading.SM_CLOCK_MAX,
                  Reading.GRAPHICS_CLOCK_APPLICATION,
                  Reading.CLOCK_EVENT_REASONS,
                  Reading.UTILIZATION)
              .lasting(Duration.ofSeconds(45))
              .ofCard(ClockRules::low));

  private ClockRules() {}

  /** The site says how long a slowdown must last. */
  private static Function<CardContext, CheckResult> slowdown(
      Function<CardContext, CheckResult> reason) {
    return gpu -> reason.apply(gpu).timed(gpu.ledger().policy.slowdownAfter());
  }

  private static CheckResult thermal(CardContext gpu) {
    double celsius = gpu.get(Reading.TEMPERATURE);
    String heat = Double.isNaN(celsius) ? "" : " at " + (long) celsius + " C";
    return gpu.isSet(Reading.HARDWARE_THERMAL, "the hardware holds the clocks down" + heat)
        .or(gpu.isSet(Reading.SOFTWARE_THERMAL, "the driver holds the clocks down" + heat));
  }

  /** For a card that should slow itself down and does not say that it does. */
  private static CheckResult overheated(CardContext gpu) {
    double limit = gpu.get(Reading.TEMPERATURE_SLOWDOWN);
    return Double.isNaN(limit)
        ? CheckResult.CANNOT_TELL
        : CheckResult.atLeast(gpu.get(Reading.TEMPERATURE), limit, "{} of " + (long) limit + " C")
            .unless(thermal(gpu).isPresent());
  }

  /** This reason is also set with the thermal one and the brake, which say more. */
  private static CheckResult hardware(CardContext gpu) {
    return gpu.isSet(Reading.HARDWARE_SLOWDOWN, "the driver gives no cause")
        .unless(gpu.get(Reading.HARDWARE_THERMAL) == 1 || gpu.get(Reading.POWER_BRAKE) == 1);
  }

  private static CheckResult low(CardContext gpu) {
    CheckResult result =
        low(gpu, Reading.SM_CLOCK, Reading.SM_CLOCK_MAX)
            .or(low(gpu, Reading.GRAPHICS_CLOCK, Reading.GRAPHICS_CLOCK_MAX));
    return result.unless(
        !(gpu.get(Reading.UTILIZATION) >= BUSY && gpu.get(Reading.CLOCK_EVENT_REASONS) == 0));
  }

  /** A card that reaches its application clock runs as it was told to. */
  private static CheckResult low(CardContext gpu, Reading clock, Reading highest) {
    double now = gpu.get(clock);
    if (Double.isNaN(now + gpu.get(highest))) {
      return CheckResult.CANNOT_TELL;
    }
    double set = gpu.get(Reading.GRAPHICS_CLOCK_APPLICATION);
    return now >= LOW * gpu.get(highest) || (set > 0 && now >= 0.95 * set)
        ? CheckResult.ABSENT
        : CheckResult.present(
            Math.round(now / 1e6) + " of " + Math.round(gpu.get(highest) / 1e6) + " MHz");
  }
}
