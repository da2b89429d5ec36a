package gpukeeper.scheduler.slurm.fence;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.scheduler.slurm.Hooks;
import gpukeeper.scheduler.slurm.SlurmJob;
import gpukeeper.scheduler.slurm.SlurmNode;
import gpukeeper.scheduler.slurm.WaitingJob;
import gpukeeper.testing.SimulatedClock;
import gpukeeper.util.Program;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A node on a simulated clock. Like Slurm it gives out the lowest free GPU, placeholders first. It
 * schedules after every change, and fails the test at any harm.
 */
final class SimulatedSlurm implements Cluster {
  static final SlurmJob.Terms BATCH = new SlurmJob.Terms("a100", true, true, false, 0);
  static final Path OURS = Path.of("/gpukeeper-slurm-hook");

  static final String TOO_FEW = "gres/gpu count reported lower than configured (9 < 10)";

  private static final int CORES = 32;

  /** Stands for SIGKILL. */
  static final class Killed extends RuntimeException {}

  final List<SlurmJob> ours = new ArrayList<>();
  final List<SlurmJob> users = new ArrayList<>();
  final Set<String> flags = new HashSet<>();
  final List<Step> applied = new ArrayList<>();
  final List<Instant> restarts = new ArrayList<>();

  /** No user's job may start on these. */
  final Set<Integer> promised = new TreeSet<>();

  String reason = "";
  Instant reasonTime = Instant.EPOCH;
  int queued;
  boolean mps;
  boolean refusesJobs;
  boolean rewritesComments;

  /** Whether the node lists a second GPU type, which has no card here. */
  boolean twoTypes;

  /** While it is not empty, no placeholder starts. */
  String placeholdersWaitFor = "";

  /** It has missed its scheduling run, and makes no other until it is woken. */
  boolean asleep;

  /** The pass dies after so many more changes. */
  int killAfter = -1;

  Preconditions preconditions = new Preconditions(List.of(), null, true, false);
  Hooks hooks = new Hooks(List.of(OURS), List.of(OURS), "");
  Set<Long> failedEpilogs = Set.of();
  List<WaitingJob> waiting = List.of();
  String comment = "";
  boolean healthCheckFails;
  long unmovable;
  boolean slurmdListens = true;
  GoneCards gone = GoneCards.NONE;
  NodeVerdicts verdicts;
  boolean restartDue;

  private final int gpus;
  private final SimulatedClock clock;
  private Instant askedAt = Instant.EPOCH;
  private long lastId;
  private NodeRecord seen = NodeRecord.UNKNOWN;

  /** Whether a pass has seen an administrator's drain, whatever has become of its reason. */
  private boolean theirDrainWasSeen;

  SimulatedSlurm() {
    this(10, new SimulatedClock());
  }

  SimulatedSlurm(int gpus, SimulatedClock clock) {
    this.gpus = gpus;
    this.clock = clock;
  }

  @Override
  public Snapshot look() {
    List<SlurmJob> shown =
        ours.stream().map(job -> job.pending() ? waiting(job.id(), job.comment()) : job).toList();
    seen = seen.seeing(node(), verdicts, now());
    theirDrainWasSeen |= node().outOfService() && !node().drainedByUs() && !reason.equals(TOO_FEW);
    return new Snapshot(
        node(),
        shown,
        List.copyOf(users),
        !users.isEmpty(),
        users.isEmpty() ? waiting : List.of(),
        new HookState(
            hooks,
            users.stream()
                .filter(job -> hooks.guard())
                .map(SlurmJob::id)
                .collect(Collectors.toSet()),
            failedEpilogs,
            false,
            Set.of(),
            false,
            false,
            false),
        preconditions,
        new BootState(
            Instant.EPOCH,
            seen.rebooting(node(), verdicts.boot(), now()),
            seen.takesOver(node(), verdicts, now()),
            slurmdListens,
            gone),
        now());
  }

  SlurmNode node() {
    Set<String> state = new HashSet<>(flags);
    state.add(used().isEmpty() ? "IDLE" : "MIXED");
    SlurmNode.GpuType type = new SlurmNode.GpuType("a100", gpus, gpus - used().size());
    return new SlurmNode(
        "node1",
        state,
        reason,
        reasonTime,
        false,
        6818,
        comment,
        List.of(),
        twoTypes ? List.of(type, new SlurmNode.GpuType("a40", 0, 0)) : List.of(type),
        used(),
        0,
        mps,
        freeCores(),
        1000);
  }

  @Override
  public boolean apply(Step step) {
    dieIfDue();
    applied.add(step);
    if (step instanceof Step.Submit submit) {
      if (refusesJobs) {
        Actions.outputOf(
            List.of("sbatch"), new Program.Result(1, "", "Invalid account", false), "Check it.");
      }
      String purpose = submit.placeholder().comment(submit.why());
      ours.add(waiting(++lastId, rewritesComments ? "site" : purpose));
    } else if (step instanceof Step.Cancel cancel) {
      assertThat(users).noneMatch(job -> cancel.jobs().contains(job.id()));
      for (long id : cancel.jobs()) {
        ours.removeIf(job -> job.id() == id);
        schedule();
      }
    } else if (step instanceof Step.Wake) {
      asleep = false;
    } else if (step instanceof Step.MakeDevice) {
      gone = new GoneCards(List.of(), gone.wayOut());
    } else if (step instanceof Step.Comment change) {
      comment = change.text();
    } else if (step instanceof Step.Requeue requeue) {
      if (requeue.job() == unmovable) {
        throw new EnforceException("it is refused.");
      }
      assertThat(users.removeIf(job -> job.id() == requeue.job())).isTrue();
    } else if (step instanceof Step.CheckHealth) {
      if (healthCheckFails) {
        throw new EnforceException("It exited 1.");
      }
    } else {
      changeNode(step);
    }
    schedule();
    dieIfDue();
    return true;
  }

  private void changeNode(Step step) {
    assertThat(
            !node().outOfService()
                || node().drainedByUs()
                || (reason.equals(TOO_FEW) && !theirDrainWasSeen))
        .as("%s over: %s", step, reason)
        .isTrue();
    if (step instanceof Step.Drain drain) {
      drain(drain.reason());
    } else if (step instanceof Step.HandOver handOver) {
      drain(handOver.reason());
    } else {
      assertThat(slurmdListens && !node().refused()).as("slurmd is there at a resume").isTrue();
      resume();
    }
  }

  /** A reboot through Slurm, or a power cycle past it. */
  void restart(boolean reboot) {
    assertThat(node().drainedByUs()).as("drained by us at a restart, not: %s", reason).isTrue();
    assertThat(used()).as("GPUs in use at a restart").isEmpty();
    if (reboot) {
      seen = seen.askingForReboot(verdicts.boot(), null);
      flags.add("REBOOT_ISSUED");
      reason += " : reboot issued";
    }
    restartDue = true;
    askedAt = now();
  }

  void assertKeptFromJobs(List<Integer> indices) {
    assertThat(users).allMatch(job -> Collections.disjoint(job.gpus(), indices));
    assertThat(flags.contains("DRAIN") || held().containsAll(indices)).as("kept").isTrue();
  }

  void dieIfDue() {
    if (killAfter-- == 0) {
      throw new Killed();
    }
  }

  Instant now() {
    return clock.now();
  }

  @Override
  public void pause(Duration time) {
    clock.advance(time);
    ours.removeIf(
        job ->
            !job.pending()
                && Collections.disjoint(job.gpus(), Placeholder.of(job.comment()).keeps())
                && job.start().plusSeconds(Placeholder.SPARE_SECONDS).isBefore(now()));
    schedule();
  }

  void drain(String why) {
    flags.add("DRAIN");
    reason = why;
  }

  void resume() {
    flags.clear();
    theirDrainWasSeen = false;
    reason = "";
    schedule();
  }

  void comeBack() {
    restarts.add(askedAt);
    restartDue = false;
    flags.removeAll(Set.of("REBOOT_ISSUED", "INVALID_REG"));
  }

  /** As under AutoDetect with a card too few. Slurm then never takes the reboot as done. */
  void comeBackShort() {
    restarts.add(askedAt);
    restartDue = false;
    flags.add("INVALID_REG");
    drain(TOO_FEW);
  }

  void end(SlurmJob job) {
    users.remove(job);
    schedule();
  }

  /** The indices of the placeholders that run. */
  List<Integer> held() {
    return ours.stream().flatMap(job -> job.gpus().stream()).sorted().toList();
  }

  void schedule() {
    if (asleep || flags.contains("DRAIN")) {
      return;
    }
    for (int place = 0;
        place < ours.size() && hasRoom() && placeholdersWaitFor.isEmpty();
        place++) {
      SlurmJob job = ours.get(place);
      long after = Placeholder.of(job.comment()).after();
      if (job.pending() && !runs(after)) {
        ours.set(place, started(job.id(), job.comment()));
      }
    }
    for (; queued > 0 && hasRoom(); queued--) {
      SlurmJob job = started(++lastId, "");
      if (!Collections.disjoint(job.gpus(), promised)) {
        throw new AssertionError("A job got " + job.gpus() + " after " + applied);
      }
      users.add(job);
    }
  }

  private boolean runs(long id) {
    return users.stream().anyMatch(job -> job.id() == id)
        || ours.stream().anyMatch(job -> job.id() == id);
  }

  private SlurmJob waiting(long id, String comment) {
    String why = placeholdersWaitFor.isEmpty() ? "Resources" : placeholdersWaitFor;
    return new SlurmJob(id, true, why, comment, Instant.EPOCH, Set.of(), Set.of(), 0, false, BATCH);
  }

  private SlurmJob started(long id, String comment) {
    Set<Integer> used = used();
    int gpu = IntStream.range(0, gpus).filter(it -> !used.contains(it)).min().orElseThrow();
    return new SlurmJob(id, false, "None", comment, now(), Set.of(gpu), Set.of(), 1, false, BATCH);
  }

  private boolean hasRoom() {
    return freeCores() > 0 && used().size() < gpus;
  }

  private int freeCores() {
    return CORES - used().size();
  }

  private Set<Integer> used() {
    Set<Integer> used = new HashSet<>();
    ours.forEach(job -> used.addAll(job.gpus()));
    users.forEach(job -> used.addAll(job.gpus()));
    return used;
  }
}
