package gpukeeper.scheduler.kubernetes.fence;

import gpukeeper.host.pods.Device;
import gpukeeper.scheduler.kubernetes.fence.NodePod.Role;
import gpukeeper.scheduler.kubernetes.fence.NodePod.Stage;
import gpukeeper.scheduler.kubernetes.fence.Snapshot.Published;
import gpukeeper.util.Clock;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * The fence under DRA: a DeviceTaintRule for each device. An API server takes a rule even if the
 * scheduler's feature gate is off, so a canary asks for a fenced device and must be refused.
 */
final class RulePlan {
  private static final String UNPROVEN = "the scheduler was not yet seen to obey DeviceTaintRules";

  /** A canary whose pass was killed may have no claim, and is then never looked at. */
  private static final Duration CANARY_PATIENCE = Duration.ofSeconds(30);

  private final Target target;
  private final Snapshot look;
  private final boolean hasImage;
  private final Narrowing plan;
  private final List<Published> covered;

  RulePlan(Target target, Snapshot look, boolean hasImage, Narrowing plan) {
    this.target = target;
    this.look = look;
    this.hasImage = hasImage;
    this.plan = plan;
    covered =
        look.dra().published().stream().filter(it -> look.isCovered(it.device(), target)).toList();
  }

  /** Returns whether the scheduler is known to obey the rules. */
  boolean add() {
    boolean ruled = look.dra().hasRules() && addRules();
    // A device that is taken is refused with or without a rule, and may have got past one.
    boolean taken =
        look.work().stream()
            .anyMatch(it -> it.device().isDra() && look.isCovered(it.device(), target));
    NodeMarks.Memo memo = look.marks().memo();
    boolean obeyed = memo != null && memo.rulesObeyed() && !taken;
    if (!covered.isEmpty() && !look.dra().hasRules()) {
      plan.stuck("the cluster has no DeviceTaintRule");
    } else if (!covered.isEmpty() && !ruled) {
      plan.await("the DeviceTaintRules do not stand yet");
    } else if (!covered.isEmpty() && !obeyed && !taken) {
      if (target.failure() == null && !look.draining()) {
        return prove();
      }
      plan.stuck(UNPROVEN);
    }
    look.pods(Role.CANARY).forEach(this::delete);
    return obeyed;
  }

  /** Returns whether they all stand. */
  private boolean addRules() {
    Set<Device> missing = new LinkedHashSet<>();
    covered.forEach(it -> missing.add(it.device()));
    missing.addAll(foreseen());
    boolean stand = true;
    for (Snapshot.Rule rule : look.dra().rules()) {
      // The rule of a device that the driver has dropped is there for when it comes back.
      boolean needed = missing.remove(rule.device()) || !isPublished(rule.device());
      if (!needed || !rule.intact() || target.fenced().isEmpty()) {
        plan.steps.add(new Step.DeleteRule(rule.name()));
      }
      stand &= rule.intact();
    }
    missing.forEach(device -> plan.steps.add(new Step.AddRule(device)));
    return stand && missing.isEmpty();
  }

  /** The names under which NVIDIA's driver would bring back the fenced cards that it lacks. */
  private List<Device> foreseen() {
    return look.dra().published().stream()
        .limit(1)
        .map(Published::device)
        .flatMap(
            other ->
                target.cards().stream()
                    .filter(card -> card.fenced() && card.minor() != null)
                    .filter(card -> covered.stream().noneMatch(it -> it.uuid().equals(card.id())))
                    .map(card -> new Device(other.resource(), "gpu-" + card.minor(), other.pool())))
        .filter(device -> !isPublished(device))
        .toList();
  }

  private boolean isPublished(Device device) {
    return look.dra().published().stream().anyMatch(it -> it.device().equals(device));
  }

  private boolean prove() {
    List<NodePod> canaries = look.pods(Role.CANARY);
    Optional<Published> asked = covered.stream().filter(it -> !it.uuid().isEmpty()).findFirst();
    if (canaries.stream().anyMatch(NodePod::deleted)) {
      canaries.forEach(this::delete);
      plan.await(UNPROVEN);
    } else if (canaries.stream().anyMatch(NodePod::isActive)) {
      // It stays, or each pass would try again.
      plan.stuck("the scheduler ignores DeviceTaintRules");
    } else if (!hasImage) {
      plan.stuck("the check of the scheduler needs the setting kubernetes.placeholder-image");
    } else if (asked.isEmpty()) {
      plan.stuck("the ResourceSlices do not tell the GPUs' UUIDs");
    } else if (look.hasUnpreparedClaim()) {
      canaries.forEach(this::delete);
      plan.await("a pod that is starting may have a fenced GPU");
    } else if (canaries.isEmpty()) {
      plan.steps.add(new Step.Canary(asked.get()));
      plan.await(UNPROVEN);
    } else if (canaries.stream().anyMatch(pod -> pod.stage() == Stage.NO_DEVICE)) {
      canaries.forEach(this::delete);
      return true;
    } else {
      canaries.stream()
          .filter(pod -> pod.stage() != Stage.UNSCHEDULABLE)
          .filter(pod -> !Clock.areWithin(CANARY_PATIENCE, pod.created(), look.now()))
          .forEach(this::delete);
      plan.await(UNPROVEN);
    }
    return false;
  }

  private void delete(NodePod pod) {
    plan.steps.add(new Step.DeletePod(pod.name()));
  }
}
