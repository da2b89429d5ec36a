package gpukeeper.scheduler.htcondor;

import gpukeeper.api.RunFolder;
import java.nio.file.Path;
import java.time.Duration;

/** The configuration that makes a startd publish the snapshot and the jobs' usage. */
public final class StartdConfig {
  /** Only what these name passes from a slot to its job. */
  public static final String METRICS =
      "SUM:GPUs, PEAK:GPUsMemory, PEAK:GPUsEnergy, PEAK:GPUsMeanPower, PEAK:GPUsPeakPower,"
          + " PEAK:GPUsCoverage";

  /** A configuration from before it was known goes on working without it. */
  public static final String FAULT_METRIC = "PEAK:GPUsFault";

  public static final Duration STALE_AFTER = Duration.ofSeconds(30);

  private static final String SNAPSHOT =
      """
      # gpukeeper. Save this as /etc/condor/config.d/50-gpukeeper.conf, then run condor_reconfig.

      # The job prints a file every 5 s, and asks for an update of the collector only when the
      # health or the fences change. Do not set STARTD_CRON_AUTOPUBLISH for it.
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

      # Each job's usage. These lines must come after "use feature : GPUs".
      GPUKEEPER_LIBEXEC = %s
      GPUKEEPER_RUN_DIR = %s

      # The stock monitor's figures would replace ours. A new mode ends one that is running.
      STARTD_CRON_GPUs_MONITOR_MODE = OneShot
      STARTD_CRON_GPUs_MONITOR_CONDITION = false

      # How a job's last figures get into its .update.ad, which HTCondor does not promise to allow:
      # hook, sandbox or off. With off they are as old as the slot's last collector update.
      %s

      # METRICS also names the attributes that may pass from a slot to its job.
      STARTD_CRON_JOBLIST = $(STARTD_CRON_JOBLIST) GPUKEEPER_GPUS GPUKEEPER_JOBS
      STARTD_CRON_GPUKEEPER_GPUS_EXECUTABLE = $(GPUKEEPER_LIBEXEC)/gpukeeper-gpu-totals
      STARTD_CRON_GPUKEEPER_GPUS_ARGS = "%4$s 10"
      STARTD_CRON_GPUKEEPER_GPUS_MODE = WaitForExit
      STARTD_CRON_GPUKEEPER_GPUS_PERIOD = 10
      STARTD_CRON_GPUKEEPER_GPUS_METRICS = %5$s
      # This ties GPUsFaultUsage to one attempt of the job.
      STARTD_JOB_ATTRS = $(STARTD_JOB_ATTRS) JobCurrentStartDate

      STARTD_CRON_GPUKEEPER_JOBS_EXECUTABLE = $(GPUKEEPER_LIBEXEC)/gpukeeper-job-watch
      STARTD_CRON_GPUKEEPER_JOBS_ARGS = "%4$s '$(LOCK)/gpukeeper.slots' $(GPUKEEPER_UPDATE_AD) '$(BIN)'"
      STARTD_CRON_GPUKEEPER_JOBS_MODE = WaitForExit
      STARTD_CRON_GPUKEEPER_JOBS_PERIOD = 1
      STARTD_CRON_GPUKEEPER_JOBS_RECONFIG = true

      # A missing hook would keep jobs from starting, so it is set only if it can be included.
      # A job has one hook keyword. The site's own stays, and so does each hook that it has.
      GPUKEEPER_HOOK_WANTED_hook = true
      GPUKEEPER_HOOK_WANTED_sandbox = %6$s
      if $(GPUKEEPER_HOOK_WANTED_$(GPUKEEPER_UPDATE_AD):false)
        include ifexist : $(GPUKEEPER_LIBEXEC)/gpukeeper-job-exit
      endif
      if defined GPUKEEPER_HOOK_IS_THERE
        if ! defined STARTER_DEFAULT_JOB_HOOK_KEYWORD
          STARTER_DEFAULT_JOB_HOOK_KEYWORD = GPUKEEPER
        endif
        GPUKEEPER_KEYWORD = $(STARTER_JOB_HOOK_KEYWORD:$(STARTER_DEFAULT_JOB_HOOK_KEYWORD))
        # Turns back a job whose GPU was fenced while its input was on its way.
        if ! defined $(GPUKEEPER_KEYWORD)_HOOK_PREPARE_JOB
          $(GPUKEEPER_KEYWORD)_HOOK_PREPARE_JOB = $(GPUKEEPER_LIBEXEC)/gpukeeper-job-guard
        endif
        GPUKEEPER_EXIT_HOOK_hook = true
        if $(GPUKEEPER_EXIT_HOOK_$(GPUKEEPER_UPDATE_AD):false)
          if ! defined $(GPUKEEPER_KEYWORD)_HOOK_JOB_EXIT
            $(GPUKEEPER_KEYWORD)_HOOK_JOB_EXIT = $(GPUKEEPER_LIBEXEC)/gpukeeper-job-exit
            $(GPUKEEPER_KEYWORD)_HOOK_JOB_EXIT_TIMEOUT = 60
          endif
        elif defined STARTER_ALLOW_JOB_PRE_AND_POST_CMD
          # The site has decided about PostCmd.
        elif ! defined $(GPUKEEPER_KEYWORD)_HOOK_PREPARE_JOB_BEFORE_TRANSFER
          # It makes the same program a GPU job's PostCmd. No job is allowed any other by this.
          $(GPUKEEPER_KEYWORD)_HOOK_PREPARE_JOB_BEFORE_TRANSFER = $(GPUKEEPER_LIBEXEC)/gpukeeper-job-prepare
          STARTER_ALLOW_JOB_PRE_AND_POST_CMD = \\
            evalInEachContext(unparse(PostCmd) =?= "\\"/bin/bash\\"" && \\
              unparse(PostArguments) =?= "\\"-p '$(GPUKEEPER_LIBEXEC)/gpukeeper-job-final'\\"" && \\
              strcat(unparse(PreCmd), unparse(PostEnvironment), unparse(PostEnv)) =?= "", {TARGET})[0] =?= true
        endif
      endif
      """;

  /** Whether gpukeeper writes each job's {@code .update.ad} itself. */
  public enum UpdateAd {
    /** On the release series that the tests prove. */
    AUTO(
        """
        if version == 23.9
          GPUKEEPER_UPDATE_AD = hook
        elif version == 25.14
          GPUKEEPER_UPDATE_AD = sandbox
        else
          GPUKEEPER_UPDATE_AD = off
        endif\
        """),
    /** On 25.14 any exit hook keeps a job with file transfer from finishing. */
    ON(
        """
        if version >= 25.0
          GPUKEEPER_UPDATE_AD = sandbox
        else
          GPUKEEPER_UPDATE_AD = hook
        endif\
        """),
    OFF("GPUKEEPER_UPDATE_AD = off");

    private final String choice;

    UpdateAd(String choice) {
      this.choice = choice;
    }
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
            updateAd.choice,
            argument(runFolder.path()),
            METRICS + ", " + FAULT_METRIC,
            // The path goes into PostArguments as it is.
            home.toString().matches("[^'\"\\\\]*"));
  }

  /** One argument in HTCondor's quoted syntax, where a quote is doubled. */
  private static String argument(Path path) {
    return literal("'" + path.toString().replace("'", "''").replace("\"", "\"\"") + "'");
  }

  private static String literal(String text) {
    return text.replace("$", "$(DOLLAR)");
  }
}
