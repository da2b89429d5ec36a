package gpukeeper.maintenance;

import gpukeeper.config.Setting;
import gpukeeper.config.Values;
import java.time.Duration;
import java.util.List;

/** The settings of the test and the reset. */
public final class MaintenanceSettings {
  public static final Setting<Duration> TEST_DURATION =
      new Setting<>(
          "test.duration", "TIME", "1m", Values.duration("1s", "7d"), "How long a test takes.");
  public static final Setting<List<String>> TEST_COMMAND =
      new Setting<>(
          "test.command",
          "WORDS",
          "",
          Values::words,
          "The site's own test, in place of the built-in one. It passes by exiting 0.");
  public static final Setting<Duration> TEST_GRACE =
      new Setting<>(
          "test.grace",
          "TIME",
          "30m",
          Values.duration("1s", "1d"),
          "How far test.command may run past the test's duration before the card fails.");
  public static final Setting<Duration> RESET_DEADLINE =
      new Setting<>(
          "reset.deadline",
          "TIME",
          "3m",
          Values.duration("1s", "30m"),
          "After this, nvidia-smi is killed and the reset has failed.");

  public static final List<Setting<?>> ALL =
      List.of(TEST_DURATION, TEST_COMMAND, TEST_GRACE, RESET_DEADLINE);

  private MaintenanceSettings() {}
}
