package gpukeeper.enforce;

import gpukeeper.config.Setting;
import gpukeeper.config.Settings;
import gpukeeper.config.Values;
import java.nio.file.Path;
import java.util.List;

/** The settings of {@code enforce}. */
public final class EnforceSettings {

  public static final Setting<Boolean> DRIVER_FENCE =
      new Setting<>(
          "enforce.driver-fence",
          "",
          "false",
          Values::bool,
          "Put quarantined cards into the driver's drain state, which renumbers the others.");
  public static final Setting<Boolean> EVICT =
      new Setting<>(
          "enforce.evict",
          "",
          "false",
          Values::bool,
          "Requeue the jobs that hold a failed card, if they may be requeued.");
  public static final Setting<Path> LOCK_FILE =
      new Setting<>(
          "enforce.lock-file",
          "PATH",
          "",
          Values::path,
          "Keeps two passes apart. For root it is /run/gpukeeper-enforce.lock.");

  public static final List<Setting<?>> ALL = List.of(DRIVER_FENCE, EVICT, LOCK_FILE);

  private EnforceSettings() {}

  /** A mistake may hide the rule by which the site lets a card work on. */
  public static boolean evicts(Settings settings) {
    return settings.get(EVICT) && settings.mistakes().isEmpty();
  }
}
