package gpukeeper.scheduler.slurm.fence;

import gpukeeper.enforce.EnforceException;
import gpukeeper.enforce.GpuVerdict;
import gpukeeper.enforce.Journal;
import gpukeeper.enforce.Orders;
import gpukeeper.health.LedgerRecord;
import gpukeeper.scheduler.slurm.fence.Planner.Setback;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Looks, plans and acts until a look needs no change. That last look is the confirmation. */
final class SlurmReconciler {
  private static final Duration POLL = Duration.ofMillis(250);

  /** Against a Slurm that undoes every change, and a queue full of our tries. */
  private static final int MOST_CHANGES = 40;

  /** Rounds that find no more placeholders than the last. GPUs may come free one by one. */
  private static final int MOST_VAIN_SUBMISSIONS = 8;

  /** The guard drains the node again for each job that beats the placeholders. */
  private static final int MOST_RESUMES = 4;

  private final FencePolicy policy;
  private final Target target;
  private final Orders orders;
  private final Cluster cluster;
  private final Journal journal;
  private final List<Runnable> entries = new ArrayList<>();
  private @Nullable Setback setback;
  private final Map<Step, EnforceException> refusals = new LinkedHashMap<>();
  private final Evictions evictions;
  private long placeholdersAtLastSubmission = Long.MAX_VALUE;
  private int vainSubmissions;
  private int resumes;

  SlurmReconciler(
      FencePolicy policy, Target target, Orders orders, Cluster cluster, Journal journal) {
    this.policy = policy;
    this.target = target;
    this.orders = orders;
    evictions = new Evictions(orders);
    this.cluster = cluster;
    this.journal = journal;
  }

  /** Returns how things stand. The ledger comes last, so that a broken one stops no fence. */
  List<String> run() {
    try {
      return settle();
    } finally {
      entries.forEach(Runnable::run);
    }
  }

  private List<String> settle() {
    Snapshot first = cluster.look();
    Instant start = first.now();
    Instant deadline = start.plus(policy.patience());
    boolean changed = false;
    boolean woken = false;
    int changes = 0;
    for (Snapshot look = first; changes < MOST_CHANGES; look = cluster.look()) {
      Plan plan = Planner.plan(policy, target, orders, look, setback);
      // A slow controller may have used up the patience on the changes alone.
      deadline = changed ? look.now().plus(policy.patience()) : deadline;
      // A clock that is set back must not make the wait endless.
      boolean late = look.now().isAfter(deadline) || look.now().isBefore(start);
      List<Step> steps =
          plan.steps().stream()
              .filter(it -> !refusals.containsKey(it) && evictions.allow(it))
              .toList();
      changed = !steps.isEmpty();
      boolean submitted = plan.steps().stream().anyMatch(Step.Submit.class::isInstance);
      String stuck = plan.ifItStays();
      if (submitted && submitsInVain(look)) {
        setback = new Setback(Retry.PLACEHOLDERS_LOST.ending, true);
      } else if (resumes == MOST_RESUMES && plan.steps().contains(new Step.Resume())) {
        setback =
            new Setback("jobs get it ahead of the placeholders" + Retry.WHEN_RESUMED.ending, false);
        changes++;
      } else if (changed) {
        changes++;
        woken = false;
        take(steps, look);
      } else if (stuck != null && !woken) {
        woken = true;
        wakeScheduler(look);
      } else if (late && stuck != null) {
        setback = new Setback(stuck, false);
      } else if (plan.waiting() && !late) {
        cluster.pause(POLL);
      } else {
        enterFences(Target.kept(first.ours()), Target.kept(look.ours()));
        // A step may have been refused only because its job had just ended.
        refusals.keySet().retainAll(plan.steps());
        if (!refusals.isEmpty()) {
          throw refusals.values().iterator().next();
        }
        return Stream.concat(plan.notes().stream(), evictions.notes(plan)).toList();
      }
    }
    throw new EnforceException(
        "Slurm keeps undoing or ignoring the changes.",
        "See `scontrol show node " + first.node().name() + "` and slurmctld's log.");
  }

  /**
   * The scheduling run that follows a resume can come before slurmd has registered. That causes
   * another only if no earlier answer was counted first, so a quiet controller may sit for a
   * minute.
   */
  private void wakeScheduler(Snapshot look) {
    try {
      new GpuOccupancy(target, look)
          .queued(Placeholder.AT_ONCE).stream()
              .findFirst()
              .ifPresent(job -> cluster.apply(new Step.Wake(job.id())));
    } catch (EnforceException refused) {
      // It has started meanwhile, or the wait will show that it does not.
    }
  }

  private boolean submitsInVain(Snapshot look) {
    long placeholders =
        look.ours().stream()
            .filter(job -> !Placeholder.of(job.comment()).keeps().isEmpty())
            .count();
    if (placeholders <= placeholdersAtLastSubmission) {
      vainSubmissions++;
    }
    placeholdersAtLastSubmission = placeholders;
    return vainSubmissions > MOST_VAIN_SUBMISSIONS;
  }

  private void take(List<Step> steps, Snapshot look) {
    for (Step step : steps) {
      if (step instanceof Step.LookAgain) {
        return;
      }
      try {
        if (!cluster.apply(step)) {
          return;
        }
      } catch (EnforceException e) {
        if (step instanceof Step.Requeue) {
          String problem = "The fence stands, but " + e.problem;
          refusals.put(step, new EnforceException(problem, "Requeue or cancel that job by hand."));
          continue;
        }
        // If the placeholder has ended, as in a site's prolog, the spares are still needed.
        if (step instanceof Step.Prolong) {
          refusals.put(step, e);
          return;
        }
        if (step instanceof Step.MakeDevice) {
          refusals.put(step, e);
          continue;
        }
        if (step instanceof Step.CheckHealth) {
          String reason = "The HealthCheckProgram failed as gpukeeper was to end its drain";
          enter(LedgerRecord.NODE, "slurm-health-check-failed", e.problem);
          take(List.of(new Step.HandOver(reason)), look);
          return;
        }
        if (!(step instanceof Step.Submit)) {
          throw e;
        }
        String said = e.refusal.isEmpty() ? e.getMessage() : "(" + e.refusal + ")";
        setback = new Setback("sbatch failed " + said, true);
        return;
      }
      if (step instanceof Step.Drain drain) {
        enter(LedgerRecord.NODE, "slurm-drain", drain.reason());
      } else if (step instanceof Step.HandOver handOver) {
        enter(LedgerRecord.NODE, "slurm-hand-over", handOver.reason());
      } else if (step instanceof Step.Requeue requeue) {
        enter(requeue.card(), "slurm-evict", "Requeued job " + requeue.job());
      } else if (step instanceof Step.MakeDevice device) {
        enter(LedgerRecord.NODE, "slurm-device", "Made " + device.file() + " for slurmd");
      } else if (step instanceof Step.Resume) {
        resumes++;
        enter(LedgerRecord.NODE, "slurm-resume", "Ended the drain: " + look.node().reason());
      }
    }
  }

  private void enterFences(Set<Integer> before, Set<Integer> after) {
    for (GpuVerdict gpu : target.verdicts().gpus()) {
      List<Integer> indices = target.cards().of(gpu);
      boolean was = !Collections.disjoint(indices, before);
      boolean is = !Collections.disjoint(indices, after);
      String which = "Slurm's GPU " + Placeholder.list(indices, ",");
      if (is && !was) {
        enter(gpu.id(), "slurm-fence", "Placeholders keep jobs off " + which);
      } else if (was && !is) {
        enter(gpu.id(), "slurm-unfence", "Cancelled the placeholders of " + which);
      }
    }
  }

  private void enter(String card, String code, String text) {
    entries.add(() -> journal.record(card, code, text));
  }
}
