package gpukeeper.scheduler.htcondor;

import gpukeeper.config.Setting;
import gpukeeper.config.Settings;
import gpukeeper.config.Values;
import gpukeeper.doctor.SchedulerDoctor;
import gpukeeper.enforce.EnforceSettings;
import gpukeeper.enforce.SchedulerFence;
import gpukeeper.host.ProcessTable;
import gpukeeper.installation.Installation;
import gpukeeper.scheduler.JobContext;
import gpukeeper.scheduler.Scheduler;
import gpukeeper.scheduler.htcondor.doctor.AccountingChecks;
import gpukeeper.scheduler.htcondor.doctor.CondorDoctor;
import gpukeeper.scheduler.htcondor.fence.CondorFence;
import gpukeeper.scheduler.htcondor.history.CondorHistory;
import gpukeeper.scheduler.htcondor.usage.CondorJobs;
import gpukeeper.usage.JobHistory;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import java.util.function.Function;
import picocli.CommandLine.Option;

/** HTCondor: usage in each job's ad, and a fence by one configuration file. */
public final class Htcondor implements Scheduler {
  private static final Setting<Path> FENCE_FILE =
      new Setting<>(
          "enforce.htcondor-file",
          "PATH",
          "",
          Values::path,
          "The fence's file, if not zz-gpukeeper-fence.conf in HTCondor's LOCAL_CONFIG_DIR.");
  private static final Setting<Integer> STARTD_UID =
      new Setting<>(
          "htcondor.startd-uid",
          "UID",
          "0",
          Values.integer(0, 999_999_999),
          "Who starts HTCondor. Only this user's startd, or the daemon's own user's, is believed.");

  @Override
  public String name() {
    return "htcondor";
  }

  @Override
  public List<Setting<?>> settings() {
    return List.of(FENCE_FILE, STARTD_UID);
  }

  @Override
  public Callable<Duration> jobs(JobContext context) {
    Settings settings = context.installation().settings;
    ProcessTable processes = new ProcessTable(settings.get(Setting.SYS_ROOT));
    Set<Long> startdUsers =
        Set.copyOf(List.of((long) settings.get(STARTD_UID), processes.ownUser()));
    CondorJobs jobs =
        new CondorJobs(
            processes,
            context.installation().runFolder.path(),
            startdUsers,
            context.accountant(),
            () -> context.node().state().gpus());
    // Until then a job's GPU would seem not to exist.
    return () -> context.node().isReady() ? jobs.round() : Duration.ofMillis(100);
  }

  @Override
  public Optional<Setup> setup() {
    return Optional.of(new StartdSetup());
  }

  @Override
  public Optional<Function<Installation, SchedulerFence>> fence() {
    return Optional.of(
        installation ->
            new CondorFence(
                installation.settings.needed(FENCE_FILE).orElse(null),
                EnforceSettings.evicts(installation.settings),
                installation.runFolder.fences()));
  }

  @Override
  public Optional<SchedulerDoctor> doctor(Installation installation) {
    Settings settings = installation.settings;
    SchedulerDoctor beside =
        new CondorDoctor(
            new CondorDoctor.Fencing(
                settings.given(FENCE_FILE).map(Path::toFile).orElse(null),
                settings.get(EnforceSettings.EVICT)));
    SchedulerDoctor outside = new AccountingChecks(installation.runFolder.path());
    return Optional.of(beside.installed() || !outside.installed() ? beside : outside);
  }

  private static final class StartdSetup implements Setup {
    @Option(
        names = "--start-clause",
        description = "Turn jobs away while a power supply or fan has failed.")
    boolean startClause;

    @Option(
        names = "--update-ad",
        paramLabel = "auto|on|off",
        description =
            "Write each job's last figures to its .update.ad, which HTCondor does not promise to"
                + " allow. Default: auto, which is on.")
    StartdConfig.UpdateAd updateAd = StartdConfig.UpdateAd.AUTO;

    @Override
    public String text(Installation installation, Consumer<String> warn) {
      return StartdConfig.of(
          Installation.home(),
          installation.runFolder,
          installation.settings.get(Setting.INTERVAL),
          startClause,
          updateAd);
    }
  }

  @Override
  public Optional<JobHistory> history() {
    return Optional.of(new CondorHistory());
  }
}
