package gpukeeper.scheduler.slurm;

import gpukeeper.config.ConfigException;
import gpukeeper.config.Setting;
import gpukeeper.config.Values;
import java.time.Duration;
import java.util.List;

/** The settings of the fence and of healing under Slurm. */
public final class SlurmSettings {
  /** How jobs are kept off a fenced GPU. */
  public enum Fence {
    LIVE,
    DRAIN
  }

  public static final Setting<Fence> FENCE =
      new Setting<>(
          "slurm.fence",
          "KIND",
          "live",
          Values.oneOf(Fence.class),
          "live holds only the fenced GPUs; drain takes the whole node out.");
  public static final Setting<String> PARTITION =
      new Setting<>(
          "slurm.partition",
          "NAME",
          "gpukeeper",
          SlurmSettings::name,
          "The partition of the placeholder jobs.");
  public static final Setting<String> ACCOUNT =
      new Setting<>(
          "slurm.account", "NAME", "", SlurmSettings::name, "Their account, if not root's own.");
  public static final Setting<String> QOS =
      new Setting<>(
          "slurm.qos", "NAME", "", SlurmSettings::name, "Their QOS. Needed under preempt/qos.");
  public static final Setting<Duration> PATIENCE =
      new Setting<>(
          "slurm.patience",
          "TIME",
          "20s",
          Values.duration("1s", "5m"),
          "If the placeholders have not started by then, the node is drained.");
  public static final Setting<Boolean> HEAL =
      new Setting<>(
          "slurm.heal",
          "",
          "false",
          Values::bool,
          "Reset a failed GPU, then reboot the node, then power cycle it.");
  public static final Setting<Integer> REBOOTS_PER_DAY =
      new Setting<>(
          "slurm.reboots-per-day",
          "N",
          "2",
          Values.integer(1, 24),
          "The most resets, reboots and power cycles in any 24 hours.");
  public static final Setting<List<String>> POWER_CYCLE_COMMAND =
      new Setting<>(
          "slurm.power-cycle-command",
          "WORDS",
          "",
          Values::words,
          "Run when a reboot did not bring a card back, as words or a list. No shell runs it.");

  public static final List<Setting<?>> ALL =
      List.of(FENCE, PARTITION, ACCOUNT, QOS, PATIENCE, HEAL, REBOOTS_PER_DAY, POWER_CYCLE_COMMAND);

  private SlurmSettings() {}

  private static String name(String text) {
    if (!text.matches("\\w[\\w.-]{0,63}")) {
      throw new ConfigException("Write one name of letters, digits, dots and dashes.");
    }
    return text;
  }
}
