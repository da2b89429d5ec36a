package gpukeeper.scheduler.kubernetes.fence;

import gpukeeper.scheduler.kubernetes.fence.NodeMarks.Memo;
import gpukeeper.util.Clock;
import gpukeeper.util.Text;
import java.time.Duration;
import java.time.Instant;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Decides between the taint and a narrow fence. It does no I/O. */
final class Planner {
  /** Longer than a plugin that is no pod takes to register with a kubelet that has restarted. */
  static final Duration PLUGIN_PATIENCE = Duration.ofSeconds(30);

  private final boolean hasImage;
  private final BooleanSupplier operatorWaits;

  /** {@code operatorWaits} tells whether the taint would hold up the GPU Operator. */
  Planner(boolean hasImage, BooleanSupplier operatorWaits) {
    this.hasImage = hasImage;
    this.operatorWaits = operatorWaits;
  }

  /** Unless it {@code mayOpen}, a node that is shut stays so. */
  Plan plan(Target target, Snapshot look, boolean mayOpen) {
    Narrowing narrowing = new Narrowing();
    boolean obeyed = narrow(target, look, narrowing);
    String gap = gap(target, look, narrowing);
    boolean closing =
        gap == null ? look.marks().tainted() : gap.equals(narrowing.gap) && narrowing.waiting;
    if (gap == null && look.isShut() && (!mayOpen || !narrowing.steps.isEmpty())) {
      gap = "the fence is not confirmed yet";
    }
    Instant since = target.isEmpty() ? null : noPluginSince(look);
    Memo memo =
        target.isEmpty() && narrowing.steps.isEmpty() ? null : Memo.of(target, obeyed, since);
    // With no GPU to give, the taint would only keep away the pods that bring the driver back.
    boolean harmless = since != null && !Clock.areWithin(PLUGIN_PATIENCE, since, look.now());
    if (gap != null && closing && look.mayBeUncordoned()) {
      // Only the taint is safe from the Operator, which can wait these few seconds.
      NodeMarks marks = new NodeMarks(true, look.cordonIsShared(), memo);
      return new Plan(marks, narrowing.steps, gap, narrowing.waiting);
    }
    if (look.cordonIsShared()) {
      String why = gap == null ? "a driver upgrade or an autoscaler relies on the cordon" : gap;
      return new Plan(new NodeMarks(false, true, memo), narrowing.steps, why, false);
    }
    if (gap == null || harmless) {
      return new Plan(new NodeMarks(false, false, memo), narrowing.steps, gap, false);
    }
    if (operatorWaits.getAsBoolean()) {
      // DaemonSets tolerate a cordon. One that someone else has made serves as well.
      boolean ours = look.marks().cordoned() || !look.unschedulable();
      return new Plan(new NodeMarks(false, ours, memo), narrowing.steps, gap, true);
    }
    return new Plan(new NodeMarks(true, false, memo), narrowing.steps, gap, narrowing.waiting);
  }

  private boolean narrow(Target target, Snapshot look, Narrowing narrowing) {
    if (target.fenced().isEmpty()) {
      look.pods().stream()
          .filter(NodePod::isOurs)
          .forEach(pod -> narrowing.steps.add(new Step.DeletePod(pod.name())));
      look.dra().rules().forEach(rule -> narrowing.steps.add(new Step.DeleteRule(rule.name())));
      return false;
    }
    Snapshot.Kubelet kubelet = look.kubelet();
    if (kubelet != null) {
      new PlaceholderPlan(target, look, kubelet, hasImage, narrowing).add();
    }
    return new RulePlan(target, look, hasImage, narrowing).add();
  }

  private static @Nullable String gap(Target target, Snapshot look, Narrowing narrowing) {
    if (target.failure() != null || target.isEmpty()) {
      return target.failure();
    }
    if (look.kubelet() == null) {
      return "the kubelet does not say which pod has which GPU";
    }
    String holders =
        look.work().stream()
            .filter(it -> look.isCovered(it.device(), target))
            .map(it -> it.namespace() + "/" + it.pod())
            .distinct()
            .sorted()
            .collect(Collectors.joining(", "));
    if (!holders.isEmpty()) {
      return "a pod holds a fenced GPU (" + Text.oneLine(holders, 200) + ")";
    }
    return hasGpus(look) ? narrowing.gap : "the node offers no GPU, so no fence can be confirmed";
  }

  private static boolean hasGpus(Snapshot look) {
    Snapshot.Kubelet kubelet = look.kubelet();
    return kubelet == null || !kubelet.allocatable().isEmpty() || !look.dra().published().isEmpty();
  }

  /** A plugin's pod is bound well before it registers, which gives the time to taint. */
  private static @Nullable Instant noPluginSince(Snapshot look) {
    if (hasGpus(look)
        || look.advertised().keySet().stream().anyMatch(look::isGpus)
        || look.pods(NodePod.Role.PLUGIN).stream().anyMatch(NodePod::isActive)) {
      return null;
    }
    Memo memo = look.marks().memo();
    return memo == null || memo.noPluginSince() == null ? look.now() : memo.noPluginSince();
  }
}
