package gpukeeper.scheduler.htcondor;

import gpukeeper.config.Setting;
import gpukeeper.config.Values;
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
  static final Setting<Boolean> HEAL =
      new Setting<>(
          "htcondor.heal",
          "",
          "false",
          Values::bool,
          "Reset a failed GPU, and drain and reboot the node if that does not help.");
  static final Setting<Integer> REBOOTS_PER_DAY =
      new Setting<>(
          "htcondor.reboots-per-day",
          "N",
          "2",
          Values.integer(1, 24),
          "The most resets, reboots and power cycles in any 24 hours.");
  static final Setting<List<String>> REBOOT_COMMAND =
      new Setting<>(
          "htcondor.reboot-command",
          "WORDS",
          "systemctl reboot",
          Values::words,
          "Reboots the drained node, as words or a list. No shell runs it.");
  static final Setting<List<String>> POWER_CYCLE_COMMAND =
      new Setting<>(
          "htcondor.power-cycle-command",
          "WORDS",
          "",
          Values::words,
          "Run when a reboot did not bring a card back, as words or a list. No shell runs it.");

  static final List<Setting<?>> ALL =
      List.of(FENCE_FILE, STARTD_UID, HEAL, REBOOTS_PER_DAY, REBOOT_COMMAND, POWER_CYCLE_COMMAND);

  private CondorSettings() {}
}
