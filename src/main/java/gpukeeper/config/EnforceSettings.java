package gpukeeper.config;

import java.nio.file.Path;
import java.util.List;

/** The settings of {@code enforce}. */
public final class EnforceSettings {
  /** The schedulers that a site can name. */
  public enum SchedulerName {
    NONE,
    HTCONDOR,
    SLURM
  }

  public static final Setting<SchedulerName> SCHEDULER =
      new Setting<>(
          "enforce.scheduler",
          "NAME",
          "none",
          Values.oneOf(SchedulerName.class),
          "The scheduler that enforce acts on: none, htcondor or slurm.");
  public static final Setting<Boolean> DRIVER_FENCE =
      new Setting<>(
          "enforce.driver-fence",
          "",
          "false",
          Values::bool,
          "Put quarantined cards into the driver's drain state, which renumbers the others.");
  public static final Setting<Path> LOCK_FILE =
      new Setting<>(
          "enforce.lock-file",
          "PATH",
          "",
          Values::path,
          "Keeps two passes apart. For root it is /run/gpukeeper-enforce.lock.");
  public static final Setting<Path> HTCONDOR_FILE =
      new Setting<>(
          "enforce.htcondor-file",
          "PATH",
          "",
          Values::path,
          "The fence's file, if not zz-gpukeeper-fence.conf in HTCondor's LOCAL_CONFIG_DIR.");

  static final List<Setting<?>> ALL = List.of(SCHEDULER, DRIVER_FENCE, LOCK_FILE, HTCONDOR_FILE);

  private EnforceSettings() {}
}
