package gpukeeper.endurance;

import static gpukeeper.daemon.faults.Checks.eventually;
import static gpukeeper.daemon.faults.Checks.succeeds;
import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.endurance.Workload.Job;
import gpukeeper.ledger.KernelCursor;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandInGpu;
import java.nio.file.Files;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** Does random things to a node, and tells the models. */
final class Happenings {
  // One number from both sources would pair up as one Xid, so each way has numbers of its own.
  private static final List<Integer> LOGGED_XIDS = List.of(13, 13, 94, 48, 119);
  private static final List<Integer> EVENT_XIDS = List.of(43, 92, 95);
  private static final List<Integer> TWICE_TOLD_XIDS = List.of(31, 74);
  private static final int MOST_LOST = 2;

  private final Random random;
  private final Daemon daemon;
  private final List<StandInGpu> gpus;
  private final Workload workload;
  private final HealthModel health;
  private final JobModel jobs;
  private final Story story;

  /** NVML's repeats of an Xid within a moment count as one, so a daemon is told of each once. */
  private final Set<String> raised = new HashSet<>();

  private int serial;

  Happenings(
      Random random,
      Daemon daemon,
      List<StandInGpu> gpus,
      Workload workload,
      HealthModel health,
      JobModel jobs,
      Story story) {
    this.random = random;
    this.daemon = daemon;
    this.gpus = gpus;
    this.workload = workload;
    this.health = health;
    this.jobs = jobs;
    this.story = story;
  }

  /** Things whose outcome depends on their order, or that only a running daemon can hear. */
  void whileWatched() {
    raised.clear();
    for (int left = 1 + random.nextInt(3); left > 0; left--) {
      switch (random.nextInt(8)) {
        case 0, 1 -> onSome(this::works, gpu -> raiseXid(gpu, pick(EVENT_XIDS)));
        case 2 -> onSome(this::works, gpu -> raiseXid(gpu, pick(TWICE_TOLD_XIDS)));
        case 3, 4 -> onSome(this::canBeReleased, this::release);
        default -> atAnyTime();
      }
      eventually(health::checkVerdicts);
    }
  }

  /** A thing that leaves a trace, so a daemon must catch up with it whenever it happens. */
  void atAnyTime() {
    switch (random.nextInt(12)) {
      case 0 -> onSome(gpu -> true, this::quarantine);
      case 1 -> onSome(this::canBeLost, this::lose);
      case 2, 3, 4, 5 -> kernelXid();
      default -> changeJobs();
    }
  }

  void kernelXid() {
    onSome(
        this::works,
        gpu -> {
          int xid = pick(LOGGED_XIDS);
          note("Xids", xid + " in the kernel log", gpu);
          log(gpu, xid);
          health.xid(gpu, xid);
        });
  }

  private void raiseXid(StandInGpu gpu, int xid) {
    if (!raised.add(gpu.uuid() + xid)) {
      return;
    }
    note("Xids", xid + " as an event", gpu);
    long before = cursor().xids().getOrDefault(gpu.uuid(), Map.of()).getOrDefault("" + xid, 0L);
    if (TWICE_TOLD_XIDS.contains(xid)) {
      log(gpu, xid);
    }
    gpu.raisesXid(xid);
    health.xid(gpu, xid);
    // Nothing can tell an event again, so it is safe only once its count is stored.
    eventually(
        () -> {
          KernelCursor stored = cursor();
          assertThat(stored.sequence()).isEqualTo(daemon.host().lastSequence());
          assertThat(stored.xids().get(gpu.uuid())).containsEntry("" + xid, before + 1);
        });
  }

  private KernelCursor cursor() {
    return KernelCursor.read(daemon.stateDir(), daemon.host().bootId());
  }

  private void lose(StandInGpu gpu) {
    note("losses", "", gpu);
    log(gpu.fallsOffTheBus(), 79);
    health.lost(gpu);
  }

  private void log(StandInGpu gpu, int xid) {
    daemon.host().logsXid(gpu.address(), xid, "pid=" + ++serial + ", name=train, Ch 00000008");
  }

  private void quarantine(StandInGpu gpu) {
    String reason = "ticket " + ++serial;
    note("quarantines", reason, gpu);
    succeeds(daemon.cli("quarantine", gpu.uuid(), "--reason", reason));
    health.quarantined(gpu, reason);
  }

  private void release(StandInGpu gpu) {
    String reason = "ticket " + ++serial;
    note("releases", reason, gpu);
    succeeds(daemon.cli("release", gpu.uuid(), "--reason", reason));
    health.released(gpu, reason);
  }

  /** Ends the job on some GPU, or starts one if it has none. */
  void changeJobs() {
    StandInGpu gpu = pick(gpus);
    // The prolog makes no run folder.
    boolean underSlurm = random.nextBoolean() && Files.exists(daemon.runDir());
    boolean wide = random.nextBoolean();
    if (!jobsOn(gpu).isEmpty()) {
      jobsOn(gpu).forEach(this::end);
      return;
    }
    StandInGpu peer = health.peerOf(gpu);
    Job job =
        workload.start(
            underSlurm, wide && jobsOn(peer).isEmpty() ? List.of(gpu, peer) : List.of(gpu));
    jobs.started(job);
    note("jobs", job.id() + " starts", gpu);
  }

  void end(Job job) {
    story.note("job " + job.id() + " ends");
    workload.end(job);
    jobs.ended(job);
  }

  /** With no daemon. */
  void reboot() {
    story.count("reboots", "");
    jobs.reboot();
    health.reboot();
    workload.powerOff();
    daemon.reboot();
    gpus.forEach(StandInGpu::comesBack);
  }

  private List<Job> jobsOn(StandInGpu gpu) {
    return workload.running().stream().filter(job -> job.gpus().contains(gpu)).toList();
  }

  private boolean works(StandInGpu gpu) {
    return !health.isLost(gpu);
  }

  private boolean canBeLost(StandInGpu gpu) {
    return works(gpu) && gpus.stream().filter(health::isLost).count() < MOST_LOST;
  }

  /** A lost card gives new cause at moments that the model does not know. */
  private boolean canBeReleased(StandInGpu gpu) {
    return health.isFenced(gpu) && works(gpu) && works(health.peerOf(gpu));
  }

  private void onSome(Predicate<StandInGpu> fits, Consumer<StandInGpu> action) {
    List<StandInGpu> fitting = gpus.stream().filter(fits).toList();
    if (!fitting.isEmpty()) {
      action.accept(pick(fitting));
    }
  }

  private <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  private void note(String kind, String detail, StandInGpu gpu) {
    story.count(kind, detail + " on " + gpu.uuid());
  }
}
