package gpukeeper.scheduler.kubernetes.fence;

import gpukeeper.scheduler.kubernetes.cluster.Cluster;
import gpukeeper.scheduler.kubernetes.cluster.Names;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import io.fabric8.kubernetes.api.model.apps.DaemonSetStatus;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;

/**
 * The GPU Operator's upgrade of its driver. It halts on every node while one has a driver's pod
 * that the DaemonSet does not count, and the DaemonSet does not count a node with our taint.
 */
final class DriverUpgrade {
  private static final String DRIVER = "nvidia.com/gpu.deploy.driver";
  private static final String SKIP = "nvidia.com/gpu-driver-upgrade.skip";
  private static final String FOUND_CORDONED =
      "nvidia.com/gpu-driver-upgrade.node-initial-state.unschedulable";
  private static final String UNDER_WAY =
      "%1$s,%1$s notin (upgrade-done,upgrade-failed,),%2$s!=true"
          .formatted(Names.UPGRADE_STATE, SKIP);

  private DriverUpgrade() {}

  static Snapshot.Phase phase(Node node) {
    return switch (node.getMetadata().getLabels().getOrDefault(Names.UPGRADE_STATE, "")) {
      case "", "upgrade-done" -> Snapshot.Phase.IN_SERVICE;
      case "upgrade-required" ->
          keepsCordon(node) ? Snapshot.Phase.SET_ASIDE : Snapshot.Phase.IN_SERVICE;
      case "upgrade-failed" -> Snapshot.Phase.SET_ASIDE;
      case "validation-required", "uncordon-required" -> Snapshot.Phase.RETURNING;
      default -> Snapshot.Phase.LEAVING;
    };
  }

  /** It never uncordons a node that it found cordoned, so that cordon must stay ours to end. */
  private static boolean keepsCordon(Node node) {
    return node.getMetadata().getAnnotations().containsKey(FOUND_CORDONED)
        && !"true".equals(node.getMetadata().getLabels().get(SKIP));
  }

  static boolean isOn(Node node) {
    return phase(node) == Snapshot.Phase.LEAVING || phase(node) == Snapshot.Phase.RETURNING;
  }

  static boolean isOnAnyNode(Cluster cluster) {
    return !cluster
        .names("list the nodes in a driver upgrade", "/api/v1/nodes?resourceVersion=0&", UNDER_WAY)
        .isEmpty();
  }

  /** Whether our taint on this node would halt an upgrade that is due or under way. */
  static boolean isHalted(
      List<DaemonSet> sets, Node node, List<Pod> pods, BooleanSupplier onAnyNode) {
    List<DaemonSet> drivers =
        sets.stream()
            .filter(
                it -> it.getSpec().getTemplate().getSpec().getNodeSelector().containsKey(DRIVER))
            .toList();
    return node.getMetadata().getLabels().containsKey(Names.UPGRADE_STATE)
        && drivers.stream().anyMatch(set -> OperatorPods.isBarredByUs(set, node))
        && (drivers.stream().anyMatch(set -> hasOldPod(set, pods)) || onAnyNode.getAsBoolean());
  }

  /** The status leaves out a tainted node, and the halted Operator labels none. */
  private static boolean hasOldPod(DaemonSet set, List<Pod> pods) {
    String latest =
        set.getMetadata().getAnnotations().get("deprecated.daemonset.template.generation");
    DaemonSetStatus status = set.getStatus();
    return Objects.requireNonNullElse(status.getUpdatedNumberScheduled(), 0)
            < status.getCurrentNumberScheduled()
        || pods.stream()
            .filter(pod -> pod.hasOwnerReferenceFor(set))
            .map(pod -> pod.getMetadata().getLabels().get("pod-template-generation"))
            .anyMatch(generation -> !Objects.equals(generation, latest));
  }
}
