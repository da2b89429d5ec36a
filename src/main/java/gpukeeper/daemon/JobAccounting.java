package gpukeeper.daemon;

import gpukeeper.config.CondorSettings;
import gpukeeper.config.JobSettings;
import gpukeeper.config.Setting;
import gpukeeper.gpu.GpuRef;
import gpukeeper.host.ProcessTable;
import gpukeeper.installation.Installation;
import gpukeeper.jobs.Accountant;
import gpukeeper.jobs.JobFiles;
import gpukeeper.jobs.JobRecorder;
import gpukeeper.node.GpuState;
import gpukeeper.node.Node;
import gpukeeper.node.NodeSetup;
import gpukeeper.node.NodeState;
import gpukeeper.scheduler.htcondor.usage.CondorJobs;
import gpukeeper.scheduler.slurm.jobs.SlurmJobs;
import gpukeeper.source.demo.DemoJobs;
import gpukeeper.source.demo.Simulator;
import gpukeeper.util.Clock;
import gpukeeper.util.Threads;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Wires the daemon's job accounting to the node and to the schedulers. */
public final class JobAccounting {
  private static final Duration ROUND = Duration.ofSeconds(1);

  /** The first job loses nothing by it, since the last minute of samples is kept. */
  private static final Duration UNUSED_REST = Duration.ofSeconds(4);

  public final Accountant accountant;

  private final NodeSetup setup;
  private final Node node;
  private final SlurmJobs slurm;
  private final CondorJobs condor;

  public JobAccounting(Installation installation, NodeSetup setup, Node node) {
    this.setup = setup;
    this.node = node;
    accountant =
        new Accountant(
            node.meters(),
            setup.interval(),
            installation.settings.get(JobSettings.IDLE_AFTER),
            Clock.SYSTEM,
            setup.system()::processName);
    slurm =
        new SlurmJobs(
            accountant,
            installation.runFolder.path(),
            installation.settings.get(Setting.SYS_ROOT),
            Clock.SYSTEM);
    ProcessTable processes = new ProcessTable(installation.settings.get(Setting.SYS_ROOT));
    Set<Long> startdUsers =
        Set.copyOf(
            List.of(
                (long) installation.settings.get(CondorSettings.STARTD_UID), processes.ownUser()));
    condor =
        new CondorJobs(
            processes,
            installation.runFolder.path(),
            startdUsers,
            accountant,
            () -> node.state().gpus());
  }

  public void start() {
    JobRecorder books =
        new JobRecorder(accountant, new JobFiles(setup.stateFolder()), setup.boot());
    if (setup.source() instanceof Simulator demo) {
      playJobs(new DemoJobs(demo, Instant.now()));
    }
    Threads.start(
        "jobs",
        () -> {
          while (true) {
            Threads.pause(ROUND);
            slurm.round(this::cards);
            books.round(() -> node.state().gpus().stream().map(gpu -> gpu.card().id()).toList());
            if (accountant.isUnused()) {
              Threads.pause(UNUSED_REST);
            }
          }
        });
    Threads.start(
        "htcondor",
        () -> {
          // Until then the list of cards is partial, and a job's GPU would seem not to exist.
          while (!node.state().ready()) {
            Threads.pause(Duration.ofMillis(100));
          }
          while (true) {
            Threads.pause(condor.round());
          }
        });
  }

  private void playJobs(DemoJobs jobs) {
    Threads.start(
        "demo-jobs",
        () -> {
          while (true) {
            accountant.update(DemoJobs.SCHEDULER, jobs.at(Instant.now()), pid -> Optional.empty());
            Threads.pause(ROUND);
          }
        });
  }

  private List<GpuRef> cards() {
    NodeState state = node.state();
    return state.ready() ? state.gpus().stream().map(GpuState::ref).toList() : List.of();
  }
}
