package gpukeeper.scheduler.kubernetes.fence;

import gpukeeper.enforce.EnforceException;
import gpukeeper.scheduler.kubernetes.cluster.Names;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Looks, plans and acts until a look needs no change. That last look is the confirmation. */
final class Reconciler {
  /** For the scheduler to see a taint or a rule, and to bind the pods that it had placed before. */
  static final Duration SETTLE = Duration.ofSeconds(1);

  private static final Duration POLL = Duration.ofMillis(250);

  /** The node's status follows the kubelet within ten seconds. */
  private static final int POLLS_AFTER_A_CHANGE = 60;

  /** For a wait that an earlier pass began, and that may have no end. */
  private static final int POLLS_AT_FIRST = 8;

  private static final int MOST_CHANGES = 40;

  private final FencedNode node;
  private final Planner planner;
  private final boolean dryRun;
  private final Consumer<String> onShut;
  private @Nullable Snapshot last;
  private boolean shut;

  /** {@code onShut} is told why, each time that this shuts the node. */
  Reconciler(FencedNode node, boolean hasImage, boolean dryRun, Consumer<String> onShut) {
    this.node = node;
    this.dryRun = dryRun;
    this.onShut = onShut;
    planner = new Planner(hasImage, node::operatorWaits);
  }

  Optional<Snapshot> lastLook() {
    return Optional.ofNullable(last);
  }

  /** Whether our taint or cordon stands, as far as was seen. */
  boolean isShut() {
    return shut;
  }

  /** {@code before} are the marks as just read. If it fails, it leaves the node shut if it can. */
  Plan run(Target target, NodeMarks before) {
    shut = before.shut();
    try {
      if (target.exceeds(before.target()) && !dryRun) {
        String why = target.failure() == null ? "a GPU is fenced" : target.failure();
        shut(before, marks -> target, why);
      }
      return settle(target);
    } catch (EnforceException e) {
      throw shutAfter(e, marks -> target);
    }
  }

  private Plan settle(Target target) {
    int polls = POLLS_AT_FIRST;
    boolean settled = false;
    for (int changes = 0; changes < MOST_CHANGES; ) {
      Snapshot look = look();
      Plan plan = planner.plan(target, look, true);
      if (dryRun) {
        mark(plan, look);
        plan.steps().forEach(node::apply);
        return plan;
      }
      boolean opens = shut && !plan.marks().shut() && !target.isEmpty();
      boolean acts = shut && !plan.steps().isEmpty() && !target.isEmpty();
      if (differs(plan.marks(), look) && (settled || !opens)) {
        settled &= shut;
        mark(plan, look);
      } else if (!settled && (opens || acts)) {
        node.pause(SETTLE);
        settled = true;
        continue;
      } else if (!plan.steps().isEmpty()) {
        plan.steps().forEach(node::apply);
        settled &= plan.steps().stream().noneMatch(Step.AddRule.class::isInstance);
      } else if (plan.waiting() && polls-- > 0) {
        node.pause(POLL);
        continue;
      } else {
        return plan;
      }
      changes++;
      polls = POLLS_AFTER_A_CHANGE;
    }
    throw new EnforceException(
        "The cluster keeps undoing or ignoring the changes.",
        "See who else writes to the node, or deletes the objects labelled "
            + Names.FENCE_LABEL
            + ".");
  }

  /**
   * Shuts the node if the fence on record no longer holds. It makes nothing and lifts no fence, so
   * it can run beside a pass.
   */
  Optional<Plan> keepStanding() {
    try {
      for (int tries = 0; tries < MOST_CHANGES; tries++) {
        if (node.marks().target().isEmpty()) {
          return Optional.empty();
        }
        Snapshot look = look();
        Target target = look.marks().target();
        Plan plan = planner.plan(target, look, false);
        if (target.isEmpty() || mark(plan, look)) {
          endDeleted(plan, look);
          return Optional.of(plan);
        }
      }
      throw keepsChanging();
    } catch (EnforceException e) {
      throw shutAfter(e, NodeMarks::target);
    }
  }

  /** The daemon is away during a driver upgrade, and the fence on record must be up at its end. */
  Optional<Plan> runWithoutVerdicts() {
    Optional<Plan> kept = keepStanding();
    return kept.isPresent() && last != null && last.mayBeUncordoned()
        ? Optional.of(run(last.marks().target(), last.marks()))
        : kept;
  }

  void shutIfFenced() {
    NodeMarks marks = node.marks();
    if (!marks.shut()) {
      shut(marks, NodeMarks::target, "enforce has stopped");
    }
  }

  /** A drain waits for them, and the Operator's comes while the daemon is away. */
  private void endDeleted(Plan plan, Snapshot first) {
    if (plan.gap() == null || first.pods().stream().noneMatch(it -> it.isOurs() && it.deleted())) {
      return;
    }
    node.pause(dryRun ? Duration.ZERO : SETTLE);
    Snapshot look = look();
    for (NodePod pod : look.pods()) {
      if (pod.isOurs() && pod.deleted() && look.mayEnd(pod) && look.marks().equals(plan.marks())) {
        node.apply(new Step.DeletePod(pod.name()));
      }
    }
  }

  private Snapshot look() {
    last = node.look();
    shut = last.marks().shut();
    return last;
  }

  /** Someone may have undone our cordon, and left its annotation. */
  private static boolean differs(NodeMarks marks, Snapshot look) {
    return !marks.equals(look.marks()) || (marks.cordoned() && !look.unschedulable());
  }

  private boolean mark(Plan plan, Snapshot look) {
    return !differs(plan.marks(), look) || mark(plan.marks(), String.valueOf(plan.gap()));
  }

  private boolean mark(NodeMarks marks, String why) {
    if (!node.mark(marks)) {
      return false;
    }
    if (marks.shut() && !shut) {
      onShut.accept(why);
    }
    shut = marks.shut();
    return true;
  }

  /** It needs nothing but the node's own object. */
  private void shut(NodeMarks read, Function<NodeMarks, Target> wanted, String why) {
    NodeMarks marks = read;
    for (int tries = 0; tries < MOST_CHANGES; tries++, marks = node.marks()) {
      shut = marks.shut();
      Target target = wanted.apply(marks);
      boolean obeyed = marks.memo() != null && marks.memo().rulesObeyed();
      // Only a look can tell whether someone relies on our cordon.
      NodeMarks next =
          new NodeMarks(true, marks.cordoned(), NodeMarks.Memo.of(target, obeyed, null));
      if (target.isEmpty() || next.equals(marks) || mark(next, why)) {
        return;
      }
    }
    throw keepsChanging();
  }

  private EnforceException shutAfter(EnforceException failure, Function<NodeMarks, Target> wanted) {
    try {
      shut(node.marks(), wanted, "the fence cannot be confirmed");
    } catch (EnforceException too) {
      failure.addSuppressed(too);
    }
    return failure;
  }

  private static EnforceException keepsChanging() {
    return new EnforceException(
        "The node changes too often to be tainted.", "See who else writes to it.");
  }
}
