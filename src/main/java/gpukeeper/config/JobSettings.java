package gpukeeper.config;

import java.time.Duration;
import java.util.List;

/** The settings of job accounting, under any scheduler. */
public final class JobSettings {
  public static final Setting<Duration> IDLE_AFTER =
      new Setting<>(
          "jobs.idle-after",
          "TIME",
          "10m",
          Values.duration("1s", "30d"),
          "A job that leaves a GPU idle for this long is flagged.");

  static final List<Setting<?>> ALL = List.of(IDLE_AFTER);

  private JobSettings() {}
}
