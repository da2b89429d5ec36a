package gpukeeper.enforce;

import gpukeeper.config.Setting;
import gpukeeper.config.Settings;
import gpukeeper.config.Values;
import gpukeeper.installation.Installation;
import gpukeeper.maintenance.BugReport;
import java.nio.file.Path;
import java.time.Duration;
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

  public static final Setting<List<String>> ON_CHANGE =
      new Setting<>(
          "enforce.on-change",
          "WORDS",
          "",
          Values::words,
          "A command that gets the verdicts as JSON when they change, as words or a list. No shell"
              + " runs it.");

  public static final Setting<Duration> ON_CHANGE_DEADLINE =
      new Setting<>(
          "enforce.on-change-deadline",
          "TIME",
          "10s",
          Values.duration("1s", "2m"),
          "After this, that command is killed. The next pass waits for it.");

  public static final List<Setting<?>> ALL =
      List.of(DRIVER_FENCE, EVICT, LOCK_FILE, ON_CHANGE, ON_CHANGE_DEADLINE, BugReport.DEADLINE);

  /** Not in the run folder: that is the daemon's, which could hold or replace the lock. */
  private static final Path ROOTS_LOCK = Path.of("/run/gpukeeper-enforce.lock");

  private EnforceSettings() {}

  static Path lockFile(Installation installation) {
    boolean root = "root".equals(System.getProperty("user.name"));
    return installation
        .settings
        .given(LOCK_FILE)
        .orElse(root ? ROOTS_LOCK : installation.runFolder.path().resolve("enforce.lock"));
  }

  /** A mistake may hide the rule by which the site lets a card work on. */
  public static boolean evicts(Settings settings) {
    return settings.get(EVICT) && settings.mistakes().isEmpty();
  }
}
