package gpukeeper.scheduler.slurm;

import gpukeeper.config.ConfigException;
import gpukeeper.config.Setting;
import gpukeeper.config.Values;
import gpukeeper.enforce.heal.HealSettings;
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
  public static final HealSettings HEAL =
      HealSettings.of("slurm", "Reset a failed GPU, then reboot the node, then power cycle it.");

  public static final List<Setting<?>> ALL =
      List.of(
          FENCE,
          PARTITION,
          ACCOUNT,
          QOS,
          PATIENCE,
          HEAL.enabled(),
          HEAL.perDay(),
          HEAL.powerCycle());

  private SlurmSettings() {}

  private static String name(String text) {
    if (!text.matches("\\w[\\w.-]{0,63}")) {
      throw new ConfigException("Write one name of letters, digits, dots and dashes.");
    }
    return text;
  }
}
