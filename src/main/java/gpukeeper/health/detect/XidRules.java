package gpukeeper.health.detect;

import static gpukeeper.health.Health.DEGRADED;
import static gpukeeper.health.Health.FAILED;
import static gpukeeper.health.Health.HEALTHY;
import static gpukeeper.health.Remedy.NOTHING;
import static gpukeeper.health.Remedy.POWER_CYCLE;
import static gpukeeper.health.Remedy.REBOOT;
import static gpukeeper.health.Remedy.REPLACE;
import static gpukeeper.health.Remedy.RESET;
import static gpukeeper.health.detect.RuleBuilder.event;
import static gpukeeper.health.detect.RuleBuilder.loss;

import gpukeeper.health.Health;
import gpukeeper.health.Remedy;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A row for every Xid that NVIDIA's catalog or the driver's {@code nverror.h} names. The catalog's
 * immediate action decides: to ignore it or restart the application is healthy, to contact support
 * is degraded, and to reset or restart is failed. Each departure has a comment.
 */
final class XidRules {
  static final int RECOVERY_ACTION = 154;
  static final int SMOOTHING_OFF = 163;

  /** The good news to {@link #SMOOTHING_OFF}. */
  static final int SMOOTHING_BACK = 162;

  static final Rule OTHER =
      event("xid-other", DEGRADED, NOTHING, "An Xid that has no rule")
          .advice("Look it up in NVIDIA's Xid catalog");

  private static final String SUPPORT =
      "If it recurs, send nvidia-bug-report.sh's output to the vendor";
  private static final Pattern FATAL = Pattern.compile("(?<![\\w-])Fatal\\b");
  private static final Pattern FIRST_REGISTER_ALONE =
      Pattern.compile("on link \\d+ ?\\(0x(\\p{XDigit}{1,8})(?:, 0x0+){1,8}\\)");

  /** The catalog's workflow for Xid 74 says to ignore bits 0, 23 and 30 of the first register. */
  private static final long HARMLESS_BITS = 1 | 1 << 23 | 1 << 30;

  private static final Rule HARMLESS_74 =
      event(
          "xid-74-harmless",
          HEALTHY,
          NOTHING,
          "Xid 74: an NVLink error of a kind that does no harm");

  private static final Map<Integer, Rule> FATAL_NVLINK = new TreeMap<>();
  private static final List<Rule> ROWS = new ArrayList<>();

  static {
    harmless("13 31 43 137", "an application's bad instruction or address");
    harmless("45 174", "a channel was torn down");
    harmless("8 11 25 32 69 80 141", "an error in an application's command stream");
    harmless("39-41 70-72 75-77 85 126-135", "an error in an application's use of a copy engine");
    harmless(
        "60 68 82-84 86 88 89 96-105 139",
        "an error in an application's use of a video or image engine");
    harmless("37 66 67 108 152 153", "an error that NVIDIA says to ignore");
    harmless("14 106 107", "a test message");
    harmless("93 164", "a notice of wear");
    harmless("157 160 161 177", "a notice of a repair, which the readings judge");
    harmless("144-150", "an NVLink error that was survived");
    harmless("154", "the recovery action changed, and is judged by itself");
    harmless("162", "power smoothing works again");
    harmless("171 172", "detail of an Xid 48");
    ROWS.add(HARMLESS_74);

    // The catalog ignores 38 and 44, has 61 as unused and resets for 109. In the field they come
    // from both bad jobs and hung firmware, so they are shown and fence nothing.
    rows("38 44 61 109", DEGRADED, RESET, "a firmware or context switch error", "");
    // The catalog ignores it, but the bad row stays in use until a reset, and MIG mode hides the
    // reading that says so.
    rows("63", DEGRADED, RESET, "a memory row or page is marked for repair", "");
    // The catalog ignores 92 and 121, and restarts the application for 94. They are the hardware's
    // own errors, which often come before a failure.
    rows("92", DEGRADED, NOTHING, "many corrected memory errors", "");
    rows("94", DEGRADED, NOTHING, "a memory error, contained to one job", "");
    rows("121", DEGRADED, NOTHING, "a corrected error on the link to the CPU", "");
    rows(
        "1-7 9 10 12 15-24 26-30 33-36 42 49-53 55-59 81 87 90 91 111-118 122-125 138",
        DEGRADED,
        NOTHING,
        "an error that current GPUs should not give",
        SUPPORT);
    rows("47 65 73 142", DEGRADED, NOTHING, "a video encoder error", SUPPORT);
    rows(
        "78",
        DEGRADED,
        NOTHING,
        "a vGPU could not start",
        "Make the host's and the guest's drivers fit");
    // The catalog gives no action for the rest of these. The card works on, with something lost.
    rows("163 165", DEGRADED, NOTHING, "power smoothing is off", SUPPORT);
    rows("166 170", DEGRADED, RESET, "an error on an encrypted NVLink", "");
    rows("168", DEGRADED, RESET, "the GPU has less memory than it should", "");
    rows("176", DEGRADED, NOTHING, "many corrected PCIe errors", "Reseat the card and its riser");

    rows("48 95 140", FAILED, RESET, "an uncorrectable memory error", "");
    rows("74 136 155", FAILED, RESET, "an NVLink error", "");
    rows("119 120", FAILED, RESET, "the GSP firmware timed out or crashed", "");
    rows("46 62 110 143 156 158", FAILED, RESET, "the GPU stopped or could not start", "");
    // The catalog resets only where unified memory is in use. Every CUDA job loads it.
    rows("159", FAILED, RESET, "an error on the link to the CPU", "");
    // The catalog gives no action for these, or lacks them. The driver treats them as fatal.
    rows("167 182", FAILED, RESET, "the PCIe interface timed out or could not be reset", "");
    rows("169", FAILED, RESET, "the security processor halted", "");
    rows("173", FAILED, REBOOT, "the link to the CPU has failed", "");
    rows("175", FAILED, RESET, "the memory subsystem stopped", "");
    rows("151", FAILED, REBOOT, "an encryption key could not be changed", "");
    rows("54", FAILED, POWER_CYCLE, "a power cable is not connected", "");
    // The catalog resets first, but a failed remap is a criterion for returning the card.
    rows("64", FAILED, REPLACE, "a memory repair failed", "");
    ROWS.add(loss("xid-79", "Xid 79: the GPU has fallen off the bus"));
    for (int xid = 144; xid <= 150; xid++) {
      FATAL_NVLINK.put(
          xid,
          event("xid-" + xid + "-fatal", FAILED, RESET, "Xid " + xid + ": a fatal NVLink error"));
    }
    ROWS.addAll(FATAL_NVLINK.values());
    ROWS.add(OTHER);
  }

  static final List<Rule> ALL = List.copyOf(ROWS);

  private XidRules() {}

  private static void harmless(String numbers, String meaning) {
    rows(numbers, HEALTHY, NOTHING, meaning, "");
  }

  private static void rows(
      String numbers, Health health, Remedy remedy, String meaning, String advice) {
    for (String range : numbers.split(" ", -1)) {
      String[] ends = range.split("-", -1);
      int last = Integer.parseInt(ends[ends.length - 1]);
      for (int xid = Integer.parseInt(ends[0]); xid <= last; xid++) {
        ROWS.add(event("xid-" + xid, health, remedy, "Xid " + xid + ": " + meaning).advice(advice));
      }
    }
  }

  /** The row for an Xid whose text says more than its number. */
  static Optional<Rule> byText(int xid, String text) {
    Matcher registers = FIRST_REGISTER_ALONE.matcher(text);
    if (mayBeHarmless(xid) && registers.find()) {
      long bits = Long.parseLong(registers.group(1), 16);
      return Optional.of(HARMLESS_74).filter(row -> bits != 0 && (bits & ~HARMLESS_BITS) == 0);
    }
    return Optional.ofNullable(FATAL_NVLINK.get(xid)).filter(row -> FATAL.matcher(text).find());
  }

  /** Whether its text can clear an Xid whose number alone fails the card. */
  static boolean mayBeHarmless(int xid) {
    return xid == 74;
  }
}
