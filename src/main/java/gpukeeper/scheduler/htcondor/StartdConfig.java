package gpukeeper.scheduler.htcondor;

import gpukeeper.api.RunFolder;
import java.nio.file.Path;
import java.time.Duration;

/** The configuration that makes a startd publish the snapshot and the jobs' usage. */
public final class StartdConfig {
  public static final Duration STALE_AFTER = Duration.ofSeconds(30);

  private static final String SNAPSHOT =
      """
      # gpukeeper. Save this as /etc/condor/config.d/50-gpukeeper.conf, then run condor_reconfig.

      # The job prints a file every 5 s, and asks for an update of the collector only when the
      # health or the fences change.
      STARTD_CRON_JOBLIST = $(STARTD_CRON_JOBLIST) GPUKEEPER
      STARTD_CRON_GPUKEEPER_EXECUTABLE = %s
      STARTD_CRON_GPUKEEPER_ARGS = "%s 5"
      STARTD_CRON_GPUKEEPER_MODE = WaitForExit
      STARTD_CRON_GPUKEEPER_PERIOD = 1
      STARTD_CRON_GPUKEEPER_RECONFIG = true

      # True when the figures were already old as the slot's ad was made. The collector's copy
      # is up to UPDATE_INTERVAL older than that, so time() would raise false alarms here.
      GpuStatsStale = isUndefined(GpuStatsLastRun) || (max({MyCurrentTime, LastUpdate}) - GpuStatsLastRun > %s)
      STARTD_ATTRS = $(STARTD_ATTRS) GpuStatsStale

      # Turns new jobs away while a power supply or fan has failed.%s
      %sSTART = ($(START)) && (PowerOrCoolingFault =!= true)
      """;

  private static final String USAGE =
      """

      # Each job's usage. These lines must come after "use feature : GPUs". The rest is in the
      # package, so that an upgrade keeps it right. Without the package, they do nothing.
      GPUKEEPER_LIBEXEC = %s
      GPUKEEPER_RUN_DIR = %s
      GPUKEEPER_RUN_DIR_ARGUMENT = %s
      %sinclude ifexist : $(GPUKEEPER_LIBEXEC)/gpukeeper-startd.conf
      """;

  /** Whether gpukeeper writes each job's {@code .update.ad} itself. */
  public enum UpdateAd {
    AUTO,
    ON,
    OFF
  }

  private StartdConfig() {}

  /** Neither path may hold a control character. */
  public static String of(
      Path home, RunFolder runFolder, Duration interval, boolean startClause, UpdateAd updateAd) {
    return SNAPSHOT.formatted(
            literal(home.resolve("libexec/gpukeeper-startd-cron").toString()),
            argument(runFolder.machineAd()),
            STALE_AFTER.plus(interval).toSeconds(),
            startClause ? "" : " Remove the # to use it.",
            startClause ? "" : "#")
        + USAGE.formatted(
            literal(home.resolve("libexec").toString()),
            literal(runFolder.path().toString()),
            argument(runFolder.path()),
            (updateAd == UpdateAd.OFF ? "GPUKEEPER_UPDATE_AD = off\n" : "")
                // The path would go into PostArguments as it is.
                + (home.toString().matches("[^'\"\\\\]*") ? "" : "GPUKEEPER_NO_POST_CMD = true\n"));
  }

  /** One argument in HTCondor's quoted syntax, where a quote is doubled. */
  private static String argument(Path path) {
    return literal("'" + path.toString().replace("'", "''").replace("\"", "\"\"") + "'");
  }

  private static String literal(String text) {
    return text.replace("$", "$(DOLLAR)");
  }
}
