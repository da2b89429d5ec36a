package gpukeeper.health;

import gpukeeper.gpu.NvLink;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Readings;
import java.util.List;

/** The rules over a card's readings. Each is a pure function. */
final class Signs {
  /** DCGM's limit. The card's own table holds 64. */
  private static final int MOST_RETIRED_PAGES = 63;

  private static final double CRC_ERRORS_A_MINUTE = 100 * 60;
  private static final double UNDER_LOAD = 0.5;

  private Signs() {}

  static Sign remapFailed(Readings now) {
    return Sign.atLeast(now.get(Reading.REMAP_FAILED), 1, "the row remapper's failure flag is set");
  }

  static Sign sramThreshold(Readings now) {
    return Sign.atLeast(
        now.get(Reading.SRAM_THRESHOLD_EXCEEDED), 1, "the SRAM threshold flag is set");
  }

  static Sign retiredPages(Readings now) {
    double pages =
        now.get(Reading.RETIRED_PAGES_CORRECTED) + now.get(Reading.RETIRED_PAGES_UNCORRECTED);
    return Sign.atLeast(pages, MOST_RETIRED_PAGES, "{} pages are retired");
  }

  /** Only the count since the driver loaded. The lifetime count is history and never clears. */
  static Sign eccUncorrected(Readings now) {
    return Sign.atLeast(now.get(Reading.ECC_UNCORRECTED), 1, "the count is {}");
  }

  static Sign repairPending(Readings now) {
    return Sign.atLeast(now.get(Reading.REMAP_PENDING), 1, "a row remap waits for the next reset")
        .or(
            Sign.atLeast(
                now.get(Reading.RETIREMENT_PENDING),
                1,
                "a page retirement waits for the next reset"));
  }

  static Sign thermalSlowdown(Readings now) {
    String heat =
        now.has(Reading.TEMPERATURE) ? " at " + (long) now.get(Reading.TEMPERATURE) + " C" : "";
    return Sign.atLeast(
            now.get(Reading.HARDWARE_THERMAL), 1, "the hardware holds the clocks down" + heat)
        .or(
            Sign.atLeast(
                now.get(Reading.SOFTWARE_THERMAL), 1, "the driver holds the clocks down" + heat));
  }

  static Sign powerBrake(Readings now) {
    return Sign.atLeast(
        now.get(Reading.POWER_BRAKE), 1, "the brake is asserted from outside the card");
  }

  /** This reason is also set with the thermal one and the brake, which say more. */
  static Sign hardwareSlowdown(Readings now) {
    boolean explained = now.get(Reading.HARDWARE_THERMAL) == 1 || now.get(Reading.POWER_BRAKE) == 1;
    return explained
        ? Sign.ABSENT
        : Sign.atLeast(now.get(Reading.HARDWARE_SLOWDOWN), 1, "the driver gives no cause");
  }

  /** An idle card slows and narrows its link to save power, which says nothing. */
  static Sign pcieDegraded(Readings now) {
    Sign below =
        below(now, Reading.PCIE_WIDTH, Reading.PCIE_WIDTH_MAX, "it has {} lanes")
            .or(
                below(
                    now,
                    Reading.PCIE_GENERATION,
                    Reading.PCIE_GENERATION_MAX,
                    "it runs at generation {}"));
    boolean loaded = now.get(Reading.UTILIZATION) >= UNDER_LOAD;
    return below.state() == Sign.State.PRESENT && !loaded ? Sign.CANNOT_TELL : below;
  }

  private static Sign below(Readings now, Reading current, Reading best, String evidence) {
    String words = evidence.replace("{}", (long) now.get(current) + " of " + (long) now.get(best));
    return Sign.atLeast(now.get(best) - now.get(current), 1, words);
  }

  /** DCGM allows 16 a minute at generation 4, and about twice that with each doubling of speed. */
  static Sign pcieReplays(Readings now, Recent recent) {
    double generation =
        now.has(Reading.PCIE_GENERATION_MAX) ? now.get(Reading.PCIE_GENERATION_MAX) : 4;
    double allowed = 16 * Math.pow(2, Math.max(0, generation - 4));
    return Sign.atLeast(recent.rise(Reading.PCIE_REPLAYS, now), allowed + 1, "{} within a minute");
  }

  static Sign nvlinkDown(List<NvLink> links, Recent recent) {
    if (links.isEmpty()) {
      return Sign.CANNOT_TELL;
    }
    List<Integer> down = recent.wentDown(links);
    return down.isEmpty() ? Sign.ABSENT : Sign.present("links " + down);
  }

  /** A link mends CRC errors by replays, so only many count. A recovery retrains the link. */
  static Sign nvlinkErrors(Readings now, Recent recent) {
    return Sign.atLeast(
            recent.rise(Reading.NVLINK_CRC_ERRORS, now),
            CRC_ERRORS_A_MINUTE,
            "{} CRC errors within a minute")
        .or(
            Sign.atLeast(
                recent.rise(Reading.NVLINK_REPLAY_ERRORS, now),
                CRC_ERRORS_A_MINUTE,
                "{} replays within a minute"))
        .or(
            Sign.atLeast(
                recent.rise(Reading.NVLINK_RECEIVE_ERRORS, now),
                CRC_ERRORS_A_MINUTE,
                "{} bad packets within a minute"))
        .or(
            Sign.atLeast(
                recent.rise(Reading.NVLINK_RECOVERY_ERRORS, now),
                1,
                "{} link recoveries within a minute"));
  }
}
