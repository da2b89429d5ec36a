package gpukeeper.doctor;

import gpukeeper.api.GpuReport;
import gpukeeper.gpu.Parts;
import gpukeeper.gpu.Reading;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What the driver refuses to give, what that costs, and how to allow it. */
final class PermissionChecks {
  private static final String LINK = "permissions";
  private static final String ADMIN =
      " grant CAP_SYS_ADMIN, which is nearly root: add it to AmbientCapabilities= and"
          + " CapabilityBoundingSet= with `systemctl edit gpukeeper`.";

  /** The driver has three gates: a card's device file, MIG's capabilities, and CAP_SYS_ADMIN. */
  private enum Gate {
    DEVICE_FILE(
        "Let the daemon's user read and write the card's /dev/nvidiaN. `systemctl restart"
            + " gpukeeper` makes a missing one. If it is for a group only, add that group to"
            + " SupplementaryGroups=. In a container or a job, check the device cgroup."),
    MIG_CAPABILITY(
        "In MIG mode the daemon's user must be able to read the monitor's and each instance's file"
            + " in /dev/nvidia-caps. `systemctl restart gpukeeper` has gpukeeper-devices.service"
            + " make them; see its journal. The monitor's mode is in"
            + " /proc/driver/nvidia/capabilities/mig/monitor. In a container, set"
            + " NVIDIA_MIG_MONITOR_DEVICES=all."),
    SRAM(
        "NVML documents this call as root's, though the kernel module of driver 595 asks for no"
            + " privilege. Upgrade the driver, run `sudo gpukeeper scan` between jobs, or"
            + ADMIN),
    OTHER(
        "No privilege is documented for this. Look for a denial by SELinux, AppArmor or seccomp in"
            + " the journal. If there is none and `sudo gpukeeper scan --json` reads it,"
            + ADMIN);

    private final String fix;

    Gate(String fix) {
      this.fix = fix;
    }
  }

  private record Refusal(Gate gate, List<String> fields) {}

  private PermissionChecks() {}

  static void examine(List<GpuReport> gpus, DoctorReport report) {
    Map<Refusal, List<String>> indices = new LinkedHashMap<>();
    for (GpuReport gpu : gpus) {
      gpu.refused().stream()
          .collect(
              Collectors.groupingBy(
                  field -> gate(gpu, field), LinkedHashMap::new, Collectors.toList()))
          .forEach(
              (gate, fields) ->
                  indices
                      .computeIfAbsent(new Refusal(gate, fields), unused -> new ArrayList<>())
                      .add(String.valueOf(gpu.index())));
    }
    indices.forEach(
        (refusal, cards) -> {
          String finding = "GPU " + String.join(", ", cards) + ": " + describe(refusal);
          // To stay unprivileged, and do without, is a sound choice.
          if (refusal.gate() == Gate.SRAM || refusal.gate() == Gate.OTHER) {
            report.note(LINK, finding, refusal.gate().fix);
          } else {
            report.broken(LINK, finding, refusal.gate().fix);
          }
        });
  }

  private static Gate gate(GpuReport gpu, String field) {
    if (field.equals(GpuReport.WHOLE_CARD)) {
      return Gate.DEVICE_FILE;
    }
    if (field.startsWith("sram_")) {
      return Gate.SRAM;
    }
    return gpu.reading(Reading.MIG_ENABLED) == 1 ? Gate.MIG_CAPABILITY : Gate.OTHER;
  }

  private static String describe(Refusal refusal) {
    if (refusal.gate() == Gate.DEVICE_FILE) {
      return "the driver refuses every call, so only the kernel log tells of the card's health.";
    }
    List<String> fields = refusal.fields();
    List<Reading> readings =
        Reading.ALL.stream().filter(reading -> fields.contains(reading.field())).toList();
    List<String> parts =
        Stream.of(Parts.Kind.values()).map(Parts.Kind::field).filter(fields::contains).toList();
    List<String> blind = BlindRules.without(fields);
    return "the driver refuses to give "
        + Topics.name(readings, parts)
        + "."
        + (blind.isEmpty()
            ? ""
            : " These health rules are blind, or partly so: " + String.join(", ", blind) + ".")
        + (parts.contains(Parts.Kind.XID_EVENTS.field())
            ? " Xids come from the kernel log alone."
            : "");
  }
}
