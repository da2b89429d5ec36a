package gpukeeper.scheduler.slurm.fence;

import gpukeeper.enforce.Actions;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.enforce.heal.HealRecord;
import gpukeeper.scheduler.slurm.Controller;
import gpukeeper.scheduler.slurm.GresConf;
import gpukeeper.scheduler.slurm.Hooks;
import gpukeeper.scheduler.slurm.SlurmJob;
import gpukeeper.scheduler.slurm.SlurmNode;
import gpukeeper.scheduler.slurm.WaitingJob;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Takes the snapshots of the real Slurm, and keeps the {@link FenceRecord} up with them. */
public final class Observer {
  private static final String PROLOG_ERROR = "Prolog error";
  private static final Duration SAME_MOMENT = Duration.ofSeconds(2);

  public final Target target;

  private final SlurmFence.Setup setup;
  private final FencePolicy policy;
  private final Actions actions;
  private final Controller controller;
  private final String name;
  private final Hooks hooks;
  private final BegunJobs begun;

  private @Nullable Preconditions preconditions;
  private boolean warned;
  private boolean tripped;
  private boolean scriptless;
  private Map<Long, Controller.Presence> jobs = Map.of();

  public Observer(
      SlurmFence.Setup setup,
      Actions actions,
      Controller controller,
      String name,
      NodeVerdicts verdicts) {
    this.setup = setup;
    this.policy = setup.policy();
    this.actions = actions;
    this.controller = controller;
    this.name = name;
    hooks = Hooks.readOrNone(GresConf.find(setup.environment()));
    begun = new BegunJobs(setup.runFolder());
    target = Target.read(setup, controller, name, verdicts);
    scriptless =
        FenceRecord.read(setup.runFolder(), verdicts.boot())
            .filter(FenceRecord::scriptless)
            .isPresent();
  }

  /** The node comes first, so that a job that starts meanwhile is seen in the queue. */
  public Snapshot look() {
    SlurmNode node = controller.node(name);
    List<SlurmJob> ours = controller.rootJobs(Placeholder.jobName(name), name);
    Set<Integer> wanted = target.indices(Target.kept(ours));
    boolean concerned = !wanted.isEmpty() || !target.fenced().isEmpty();
    if (concerned && preconditions == null) {
      preconditions = Preconditions.read(controller, policy, node);
    }
    Preconditions allowed = preconditions == null ? Preconditions.UNASKED : preconditions;
    boolean askQueue = concerned || node.drainedByUs();
    Set<Long> skipped = askQueue ? skippedEpilogs() : Set.of();
    List<Long> others = new ArrayList<>(askQueue ? jobs.keySet() : Set.of());
    others.removeIf(job -> Objects.requireNonNull(jobs.get(job)).completing());
    others.removeAll(ours.stream().map(SlurmJob::id).toList());
    Set<Integer> taken = new HashSet<>(wanted);
    taken.retainAll(node.used());
    ours.forEach(job -> taken.removeAll(job.gpus()));
    boolean askJobs = !taken.isEmpty() || (concerned && node.sharded() > 0);
    tripped = !wanted.isEmpty() && prologFailedForAPlaceholder(node);
    scriptless = concerned && (scriptless || tripped) && !allowed.prologAtAllocation();
    Snapshot look =
        new Snapshot(
            node,
            ours,
            askJobs ? controller.jobs(name, others) : List.of(),
            !askQueue || !others.isEmpty(),
            wanted.isEmpty() || !others.isEmpty() ? List.of() : waitingJobs(node),
            new HookState(
                hooks,
                hooks.guard() ? begun.read() : Set.of(),
                watchesEpilogs() ? skipped : Set.of(),
                tripped,
                scriptless),
            allowed,
            policy.heal().enabled() ? healRecord() : HealRecord.EMPTY,
            booted(),
            Instant.now());
    record(look);
    return look;
  }

  boolean scriptless() {
    return scriptless;
  }

  /** Whether Slurm's drain is the one that the last look traced to a placeholder. */
  boolean isTripped(SlurmNode node) {
    return tripped && node.reason().equals(PROLOG_ERROR);
  }

  /** How a command names a job of the last look. */
  String jobName(long job) {
    Controller.Presence presence = jobs.get(job);
    return presence == null ? Long.toString(job) : presence.name();
  }

  boolean anEpilogHasFailed() {
    return watchesEpilogs() && !skippedEpilogs().isEmpty();
  }

  /** Before a drain. An epilog that failed while the node was in service has had its own. */
  void forgetFailedEpilogs() {
    if (!actions.dryRun() && !begun.read().isEmpty()) {
      begun.forget(skippedEpilogs());
    }
  }

  private boolean watchesEpilogs() {
    return hooks.siteHasEpilog() && hooks.guard();
  }

  private List<WaitingJob> waitingJobs(SlurmNode node) {
    List<String> partitions = new ArrayList<>(node.partitions());
    partitions.remove(policy.partition());
    return partitions.isEmpty() ? List.of() : controller.waitingJobs(partitions);
  }

  /** Renews {@link #jobs}, and returns the jobs that have left without our epilog. */
  private Set<Long> skippedEpilogs() {
    Set<Long> skipped = new HashSet<>(begun.read());
    jobs = controller.jobsOn(name);
    skipped.removeAll(jobs.keySet());
    skipped.retainAll(begun.read());
    return skipped;
  }

  /** Slurm ends the job and drains the node at once, and keeps no other link between the two. */
  private boolean prologFailedForAPlaceholder(SlurmNode node) {
    return node.outOfService()
        && node.reason().equals(PROLOG_ERROR)
        && controller.endsOfRootJobs(Placeholder.jobName(name)).stream()
            .anyMatch(
                end -> Duration.between(end, node.reasonTime()).abs().compareTo(SAME_MOMENT) <= 0);
  }

  /** Before each change, so that the guard is never behind the placeholders. */
  private void record(Snapshot look) {
    if (actions.dryRun()) {
      return;
    }
    NodeVerdicts verdicts = target.verdicts();
    Set<Integer> standing = new HashSet<>(Target.kept(look.ours()));
    standing.addAll(Guard.standing(setup, verdicts));
    String gpus = Guard.gpus(target, standing);
    HealRecord heal = look.heal();
    boolean idle =
        gpus.isEmpty()
            && look.ours().isEmpty()
            && !look.node().drainedByUs()
            && heal != null
            && heal.attempts().isEmpty();
    String published = Guard.published(setup.runFolder(), verdicts);
    new FenceRecord(verdicts.boot(), published, gpus, policy.evict(), scriptless, idle)
        .write(setup.runFolder());
  }

  private @Nullable HealRecord healRecord() {
    try {
      return HealRecord.read(setup.healFile());
    } catch (IOException e) {
      if (!warned) {
        warned = true;
        actions.note(
            "Cannot read %s (%s). Remove it to start the reboot budget afresh."
                .formatted(setup.healFile(), SafeFiles.explain(e)));
      }
      return null;
    }
  }

  private Instant booted() {
    try {
      String seconds = Files.readString(setup.sysRoot().resolve("proc/uptime")).split("\\.", -1)[0];
      return Instant.now().minusSeconds(Integer.parseInt(seconds));
    } catch (IOException | NumberFormatException unknown) {
      return Instant.EPOCH;
    }
  }
}
