package gpukeeper.scheduler.slurm.fence;

import gpukeeper.enforce.heal.HealRecord;
import gpukeeper.enforce.heal.Healing;
import gpukeeper.scheduler.slurm.SlurmJob;
import gpukeeper.scheduler.slurm.SlurmNode;
import gpukeeper.util.Text;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Every decision of a pass, from one look and with no I/O. The steps are ordered so that each
 * prefix of them is safe: what protects a GPU is set up before what protected it is taken down.
 */
public final class Planner {
  private static final int LONGEST_PART = 400;

  /**
   * What went wrong earlier in this pass.
   *
   * @param refused whether Slurm refused to queue a placeholder
   */
  record Setback(String why, boolean refused) {}

  private final FencePolicy policy;
  private final Target target;
  private final Snapshot look;
  private final @Nullable Setback setback;
  private final SlurmNode node;
  private final GpuOccupancy occupancy;
  private final FenceBlockers blockers;
  private final Healing healing;
  private final List<Step> steps = new ArrayList<>();

  private Planner(FencePolicy policy, Target target, Snapshot look, @Nullable Setback setback) {
    this.policy = policy;
    this.target = target;
    this.look = look;
    this.setback = setback;
    node = look.node();
    occupancy = new GpuOccupancy(target, look);
    blockers = new FenceBlockers(target, look, occupancy);
    healing = healing(policy, target, look);
  }

  public static Plan plan(
      FencePolicy policy, Target target, Snapshot look, @Nullable Setback setback) {
    return new Planner(policy, target, look, setback).plan();
  }

  private static Healing healing(FencePolicy policy, Target target, Snapshot look) {
    HealRecord saved = look.heal();
    if (saved == null) {
      return Healing.none(HealRecord.EMPTY, "no healing, as " + HealRecord.FILE + " is unreadable");
    }
    if (!policy.heal().enabled()) {
      return Healing.none(saved, "");
    }
    Healing healing =
        Healing.of(
            policy.heal(),
            saved,
            target.verdicts(),
            target.fenced(),
            look.node().rebooting(),
            look.now());
    return healing.due() == null || look.preconditions().canReboot()
        ? healing
        : Healing.none(healing.record(), "no healing, as slurm.conf has no RebootProgram");
  }

  private Plan plan() {
    boolean theirs = node.outOfService() && !node.drainedByUs();
    String reason = theirs ? null : drainReason().orElse(null);
    boolean staysOut = theirs || reason != null || (node.drainedByUs() && !mayResume());
    // Slurm adds its own words to the reason, and a reboot in hand is best left alone.
    if (reason != null
        && !(node.drainedByUs() && (node.reason().startsWith(reason) || node.rebooting()))) {
      steps.add(new Step.Drain(reason));
    }
    arrangePlaceholders(staysOut);
    if (node.drainedByUs() && !staysOut) {
      thenAlone(new Step.Resume());
    }
    Healing.Due due = theirs || look.occupied() ? null : healing.due();
    if (due != null && !node.completing() && node.registered()) {
      thenAlone(new Step.Save(due.paid()), new Step.Restart(due.remedy(), due.paid()));
    } else if (look.heal() != null && !healing.record().equals(look.heal())) {
      steps.add(new Step.Save(healing.record()));
    }
    boolean placing = !staysOut && !occupancy.open.isEmpty();
    boolean aboutToGoOn =
        node.completing() && node.drainedByUs() && (reason == null || due != null);
    return new Plan(
        List.copyOf(steps),
        placing || aboutToGoOn,
        placing && node.registered() ? blockers.afterWaiting() : null,
        notes(theirs, reason, staysOut));
  }

  private Optional<String> drainReason() {
    boolean needed = !occupancy.wanted.isEmpty() || !target.fenced().isEmpty();
    Optional<String> failure = target.verdicts().failure();
    Optional<String> reason;
    if (healing.drains()) {
      reason = Optional.of(story());
    } else if (failure.isPresent()) {
      reason = failure.map(why -> "the node has failed: " + clean(why) + advice());
    } else if (!needed) {
      reason = Optional.empty();
    } else if (policy.wholeNode()) {
      reason = Optional.of(story());
    } else if (Retry.isBarred(node)) {
      return Optional.of(node.reason());
    } else {
      reason =
          Optional.ofNullable(setback)
              .map(Setback::why)
              .or(blockers::toService)
              .map(why -> Retry.NO_LIVE_FENCE + clean(why) + "; " + story());
    }
    return reason.map(text -> SlurmNode.TAG + text);
  }

  private boolean mayResume() {
    return target.verdicts().allKnown()
        && node.registered()
        && !node.rebooting()
        && (occupancy.open.isEmpty() || !node.completing());
  }

  /**
   * Out of service, running placeholders would only block a reboot or an administrator who waits
   * for the node to empty. Queued ones take their place, and win the GPUs on any resume.
   */
  private void arrangePlaceholders(boolean staysOut) {
    Set<SlurmJob> keep = new HashSet<>();
    boolean allowed =
        !policy.wholeNode()
            && blockers.toQueueing().isEmpty()
            && (setback == null || !setback.refused());
    if (allowed) {
      List<SlurmJob> started = look.ours().stream().filter(job -> !job.pending()).toList();
      boolean taking = !staysOut && !occupancy.open.isEmpty();
      if (!staysOut) {
        keep.addAll(occupancy.holders.values());
        keep.addAll(occupancy.tenants.values());
      }
      if (taking) {
        // A spare that went now would only hand its GPU to the next placeholder.
        keep.addAll(look.ours());
        queue(Placeholder.AT_ONCE, node.gpus() - started.size(), keep);
      } else if (staysOut && (!occupancy.open.isEmpty() || sitsOnAWantedGpu(started))) {
        queue(Placeholder.AT_ONCE, node.gpus(), keep);
      }
      for (long tenant : occupancy.tenantIds()) {
        if (!staysOut || started.stream().noneMatch(job -> job.id() == tenant)) {
          queue(tenant, node.gpus(), keep);
        }
      }
    }
    List<Long> surplus =
        look.ours().stream()
            .filter(job -> !keep.contains(job))
            .sorted(Comparator.comparing(job -> !job.pending()))
            .map(SlurmJob::id)
            .toList();
    if (!surplus.isEmpty()) {
      steps.add(new Step.Cancel(surplus));
    }
  }

  private boolean sitsOnAWantedGpu(List<SlurmJob> jobs) {
    return jobs.stream().anyMatch(job -> !Collections.disjoint(job.gpus(), occupancy.wanted));
  }

  private void queue(long after, int count, Set<SlurmJob> keep) {
    List<SlurmJob> queued = occupancy.queued(after);
    keep.addAll(queued);
    for (int have = queued.size(); have < count; have++) {
      steps.add(new Step.Submit(new Placeholder(occupancy.wanted, after), node.gpus(), story()));
    }
  }

  /** Slurm has no conditional update, so an administrator's drain is looked for right before. */
  private void thenAlone(Step... last) {
    if (!steps.isEmpty()) {
      steps.add(new Step.LookAgain());
    }
    steps.addAll(List.of(last));
  }

  private List<String> notes(boolean theirs, @Nullable String reason, boolean staysOut) {
    List<String> notes = new ArrayList<>();
    if (reason != null) {
      notes.add(node.name() + " is drained. " + reason + ".");
    } else if (!target.fenced().isEmpty()) {
      notes.add(story() + ".");
    }
    if (theirs) {
      notes.add(
          "%s is out of service for a reason that is not ours (%s), and stays so."
              .formatted(node.name(), node.reason()));
    } else if (staysOut && reason == null) {
      notes.add(node.name() + " stays drained until every GPU is read and slurmd is ready.");
    }
    notes.addAll(occupancy.describe());
    return notes.isEmpty() ? List.of("No GPU of " + node.name() + " needs a fence.") : notes;
  }

  private String story() {
    return clean(target.story()) + advice();
  }

  private String advice() {
    return healing.advice().isEmpty() ? "" : "; " + healing.advice();
  }

  /** scontrol drops quotes, and the reason would never read back as it was written. */
  private static String clean(String text) {
    return Text.oneLine(text.replaceAll("[^ -~]|[\"\\\\|]", " "), LONGEST_PART);
  }
}
