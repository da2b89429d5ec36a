package gpukeeper.health;

import static gpukeeper.health.Health.DEGRADED;
import static gpukeeper.health.Health.FAILED;
import static gpukeeper.health.Health.HEALTHY;
import static gpukeeper.health.Remedy.NOTHING;
import static gpukeeper.health.Remedy.REBOOT;
import static gpukeeper.health.Remedy.REPLACE;
import static gpukeeper.health.Remedy.RESET;
import static gpukeeper.health.Rule.Kind.CONDITION;
import static gpukeeper.health.Rule.Kind.EVENT;
import static gpukeeper.health.Rule.Kind.LOSS;

import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;

/** The one table that says what each fault means for a GPU. A site can override any row. */
public final class Rules {
  public static final Rules DEFAULTS = defaults();

  static final String OTHER_XID = "xid-other";
  private static final Pattern ANY_XID = Pattern.compile("xid-[1-9][0-9]{0,2}");

  private final Map<String, Rule> byCode;

  private Rules(Map<String, Rule> byCode) {
    this.byCode = byCode;
  }

  private static Rules defaults() {
    Rules table = new Rules(new LinkedHashMap<>());
    table.addCardEvents();
    table.addCardConditions();
    table.addNodeFaults();
    table.addXids();
    return table;
  }

  private void addCardEvents() {
    String seating = "If it recurs, check the card's seating, riser, power cables and cooling";
    add("lost", LOSS, FAILED, REBOOT, "The GPU is lost to the driver", seating);
    add("off-the-bus", LOSS, FAILED, REBOOT, "The GPU has fallen off the bus", seating);
    add("xid-79", LOSS, FAILED, REBOOT, "Xid 79: the GPU has fallen off the bus", seating);
    add("init-failed", EVENT, FAILED, REBOOT, "The GPU failed to start", "");
    add(
        "power-cable",
        EVENT,
        FAILED,
        Remedy.POWER_CYCLE,
        "The GPU lacks external power",
        "Reseat its power cables while the node is off");
    add("no-interrupts", EVENT, FAILED, REBOOT, "The GPU's interrupts do not work", "");
    add("reset-required", EVENT, FAILED, RESET, "The driver asks for a reset of the GPU", "");
    add("reboot-required", EVENT, FAILED, REBOOT, "The driver asks for a reboot", "");
    add(
        "drain-requested",
        EVENT,
        DEGRADED,
        RESET,
        "The driver asks for the GPU to be drained",
        "Let its jobs end first");
    add(
        "inforom-corrupt",
        EVENT,
        DEGRADED,
        NOTHING,
        "The card's stored records (infoROM) are damaged",
        "Have the card serviced");
    add(
        "pcie-uncorrected",
        EVENT,
        DEGRADED,
        NOTHING,
        "An uncorrected PCIe error occurred on the way to the GPU",
        seating);
  }

  private void addCardConditions() {
    String reseat = "Reseat the card and its riser";
    add("missing", CONDITION, FAILED, REBOOT, "The GPU is missing", "");
    add("silent", CONDITION, FAILED, REBOOT, "The GPU does not answer", "");
    add("remap-failed", CONDITION, FAILED, REPLACE, "A bad memory row could not be remapped", "");
    add(
        "sram-threshold",
        CONDITION,
        FAILED,
        REPLACE,
        "On-chip memory errors have passed NVIDIA's limit",
        "");
    add(
        "retired-pages",
        CONDITION,
        FAILED,
        REPLACE,
        "The card has retired as many memory pages as it can",
        "");
    add(
        "ecc-uncorrected",
        CONDITION,
        DEGRADED,
        RESET,
        "Uncorrected ECC errors occurred since the driver loaded",
        "");
    add(
        "repair-pending",
        CONDITION,
        DEGRADED,
        RESET,
        "A memory repair is pending",
        "Work may go on until the GPU is idle");
    add(
        "thermal-slowdown",
        CONDITION,
        DEGRADED,
        NOTHING,
        "The GPU is slowed down by heat (thermal slowdown)",
        "Fix the cooling");
    add(
        "power-brake",
        CONDITION,
        DEGRADED,
        NOTHING,
        "The GPU is slowed down by the power brake",
        "Check the node's power supplies");
    add(
        "hardware-slowdown",
        CONDITION,
        DEGRADED,
        NOTHING,
        "The GPU is slowed down by its hardware",
        "Check cooling and power");
    add(
        "pcie-degraded",
        CONDITION,
        DEGRADED,
        NOTHING,
        "The PCIe link stays below its best under load",
        reseat);
    add("pcie-replays", CONDITION, DEGRADED, NOTHING, "The PCIe link needs many replays", reseat);
    add(
        "nvlink-down",
        CONDITION,
        DEGRADED,
        RESET,
        "An NVLink that was up is down",
        "Reset its peers with it");
    add(
        "nvlink-errors",
        CONDITION,
        DEGRADED,
        NOTHING,
        "NVLink errors are rising",
        "Reseat the bridge");
  }

  private void addNodeFaults() {
    add(
        "driver-silent",
        CONDITION,
        FAILED,
        REBOOT,
        "The driver hangs or fails for every GPU at once",
        "");
    add("driver-mismatch", CONDITION, FAILED, REBOOT, "New jobs cannot use the driver", "");
    add(
        "node-reboot-required",
        EVENT,
        FAILED,
        REBOOT,
        "The driver asks for a reboot of the whole node",
        "");
    add("nvswitch-fatal", EVENT, FAILED, REBOOT, "An NVSwitch reported a fatal error", "");
    add(
        "fabric-failed",
        CONDITION,
        FAILED,
        REBOOT,
        "The GPUs have not joined the NVSwitch fabric",
        "Try restarting nvidia-fabricmanager first");
    add(
        "power-or-cooling",
        CONDITION,
        DEGRADED,
        NOTHING,
        "A power supply or fan has failed",
        "Repair it");
  }

  private void addXids() {
    xids(HEALTHY, NOTHING, "an application's bad instruction or address", 13, 31, 43, 137);
    xids(HEALTHY, NOTHING, "a channel was torn down", 45);
    xids(
        HEALTHY,
        NOTHING,
        "an error in an application's command stream",
        8,
        11,
        25,
        32,
        39,
        40,
        41,
        68,
        69,
        70,
        71,
        72,
        80);
    xids(HEALTHY, NOTHING, "a test message", 106, 107);
    xids(HEALTHY, NOTHING, "an NVLink error that was survived", 144, 145, 146, 147, 148, 149, 150);
    xids(HEALTHY, NOTHING, "the recovery action changed, and is judged by itself", 154);
    xids(HEALTHY, NOTHING, "detail of an Xid 48", 171, 172);
    xids(DEGRADED, RESET, "a firmware or context switch error", 38, 44, 61, 109);
    xids(DEGRADED, RESET, "a memory row or page is marked for repair", 63);
    xids(DEGRADED, NOTHING, "many corrected memory errors", 92);
    xids(DEGRADED, NOTHING, "a memory error, contained to one job", 94);
    xids(DEGRADED, NOTHING, "a corrected error on the link to the CPU", 121);
    xids(FAILED, RESET, "an uncorrectable memory error", 48, 95, 140);
    xids(FAILED, RESET, "an NVLink error", 74, 136, 155);
    xids(FAILED, RESET, "the GSP firmware timed out or crashed", 119, 120);
    xids(FAILED, RESET, "the GPU stopped or could not start", 46, 62, 110, 143, 156, 158);
    xids(FAILED, Remedy.POWER_CYCLE, "a power cable is not connected", 54);
    xids(FAILED, REPLACE, "a memory repair failed", 64);
    for (int xid = 144; xid <= 150; xid++) {
      add(
          "xid-" + xid + "-fatal",
          EVENT,
          FAILED,
          RESET,
          "Xid " + xid + ": a fatal NVLink error",
          "");
    }
    add(
        OTHER_XID,
        EVENT,
        DEGRADED,
        NOTHING,
        "An Xid that has no rule",
        "Look it up in NVIDIA's Xid catalog");
  }

  private void xids(Health health, Remedy remedy, String meaning, int... numbers) {
    for (int xid : numbers) {
      add("xid-" + xid, EVENT, health, remedy, "Xid " + xid + ": " + meaning, "");
    }
  }

  private void add(
      String code, Rule.Kind kind, Health health, Remedy remedy, String meaning, String advice) {
    byCode.put(code, new Rule(code, kind, health, remedy, meaning, advice));
  }

  public Collection<Rule> all() {
    return Collections.unmodifiableCollection(byCode.values());
  }

  /** The row that an override of this code starts from. Any Xid can be given a row. */
  public Optional<Rule> overridable(String code) {
    if (byCode.containsKey(code) || !ANY_XID.matcher(code).matches()) {
      return Optional.ofNullable(byCode.get(code));
    }
    Rule other = get(OTHER_XID);
    return Optional.of(
        new Rule(code, EVENT, other.health(), other.remedy(), "Xid " + code.substring(4), ""));
  }

  public Rules with(Rule row, Health health, Remedy remedy) {
    Rules changed = new Rules(new LinkedHashMap<>(byCode));
    changed.add(row.code(), row.kind(), health, remedy, row.meaning(), row.advice());
    return changed;
  }

  /** A code without a row, such as one whose override was taken out, is judged as an odd Xid. */
  public Rule get(String code) {
    return Objects.requireNonNull(byCode.getOrDefault(code, byCode.get(OTHER_XID)));
  }

  /** Xids 144 to 150 say in their text whether they are fatal. */
  Rule forXid(int xid, boolean saysFatal) {
    Rule fatal = saysFatal ? byCode.get("xid-" + xid + "-fatal") : null;
    return fatal != null ? fatal : get("xid-" + xid);
  }
}
