package gpukeeper.scheduler.kubernetes.fence;

import gpukeeper.scheduler.kubernetes.cluster.Names;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.Taint;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The GPU Operator's DaemonSets do not tolerate the taint. Their controller then makes no pod at
 * all, so only the DaemonSets themselves show that a driver or a plugin waits for the node.
 */
final class OperatorPods {
  private static final String SWITCH = "nvidia.com/gpu.deploy.";

  private OperatorPods() {}

  static boolean manages(Node node) {
    return node.getMetadata().getLabels().keySet().stream().anyMatch(it -> it.startsWith(SWITCH));
  }

  /** Whether it has no pod here, and would get one but for our taint. */
  static boolean waits(DaemonSet set, Node node, List<Pod> pods) {
    PodSpec spec = set.getSpec().getTemplate().getSpec();
    return set.getMetadata().getDeletionTimestamp() == null
        && spec.getNodeSelector().keySet().stream().anyMatch(it -> it.startsWith(SWITCH))
        && node.getMetadata().getLabels().entrySet().containsAll(spec.getNodeSelector().entrySet())
        // The Operator sets none, and one that bars this node would make the wait endless.
        && (spec.getAffinity() == null || spec.getAffinity().getNodeAffinity() == null)
        && !tolerates(spec, NodeMarks.taint())
        && node.getSpec().getTaints().stream()
            .filter(taint -> !Names.TAINT.equals(taint.getKey()))
            .filter(taint -> !"PreferNoSchedule".equals(taint.getEffect()))
            // The controller adds tolerations for the node's own conditions.
            .filter(taint -> !taint.getKey().startsWith("node.kubernetes.io/"))
            .allMatch(taint -> tolerates(spec, taint))
        && pods.stream().noneMatch(pod -> pod.hasOwnerReferenceFor(set));
  }

  private static boolean tolerates(PodSpec spec, Taint taint) {
    return spec.getTolerations().stream()
        .filter(it -> text(it.getKey()).isEmpty() || it.getKey().equals(taint.getKey()))
        .filter(it -> text(it.getEffect()).isEmpty() || it.getEffect().equals(taint.getEffect()))
        .anyMatch(
            it ->
                "Exists".equals(it.getOperator())
                    || text(it.getValue()).equals(text(taint.getValue())));
  }

  private static String text(@Nullable String field) {
    return field == null ? "" : field;
  }
}
