package gpukeeper.scheduler.htcondor;

import gpukeeper.config.Setting;
import gpukeeper.config.Values;
import gpukeeper.enforce.heal.HealSettings;
import java.nio.file.Path;
import java.util.List;

/** The settings of accounting, the fence and healing under HTCondor. */
final class CondorSettings {
  static final Setting<Path> FENCE_FILE =
      new Setting<>(
          "enforce.htcondor-file",
          "PATH",
          "",
          Values::path,
          "The fence's file, if not zz-gpukeeper-fence.conf in HTCondor's LOCAL_CONFIG_DIR.");
  static final Setting<Integer> STARTD_UID =
      new Setting<>(
          "htcondor.startd-uid",
          "UID",
          "0",
          Values.integer(0, 999_999_999),
          "Who starts HTCondor. Only this user's startd, or the daemon's own user's, is believed.");
  static final HealSettings HEAL =
      HealSettings.of(
          "htcondor", "Reset a failed GPU, and drain and reboot the node if that does not help.");
  static final Setting<List<String>> REBOOT_COMMAND =
      new Setting<>(
          "htcondor.reboot-command",
          "WORDS",
          "systemctl reboot",
          Values::words,
          "Reboots the drained node, as words or a list. No shell runs it.");

  static final List<Setting<?>> ALL =
      List.of(
          FENCE_FILE, STARTD_UID, HEAL.enabled(), HEAL.perDay(), REBOOT_COMMAND, HEAL.powerCycle());

  private CondorSettings() {}
}
