package gpukeeper.scheduler.kubernetes.fence;

import gpukeeper.scheduler.kubernetes.cluster.Names;
import io.fabric8.kubernetes.api.model.Affinity;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeAffinity;
import io.fabric8.kubernetes.api.model.NodeSelectorTerm;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.Taint;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The GPU Operator's DaemonSets do not tolerate the taint. Their controller then makes no pod at
 * all, so only the DaemonSets themselves show that a driver or a plugin waits for the node.
 */
public final class OperatorPods {
  private static final String SWITCH = "nvidia.com/gpu.deploy.";

  private OperatorPods() {}

  static boolean manages(Node node) {
    return node.getMetadata().getLabels().keySet().stream().anyMatch(it -> it.startsWith(SWITCH));
  }

  /** Whether it has no pod here, and would get one but for our taint. */
  static boolean waits(DaemonSet set, Node node, List<Pod> pods) {
    return isBarredByUs(set, node)
        // One that claims GPUs may be waiting for the fenced one, which would have no end.
        && set.getSpec().getTemplate().getSpec().getResourceClaims().isEmpty()
        && pods.stream().noneMatch(pod -> pod.hasOwnerReferenceFor(set));
  }

  /** Whether it is the Operator's, and nothing but our taint would keep it off the node. */
  static boolean isBarredByUs(DaemonSet set, Node node) {
    PodSpec spec = set.getSpec().getTemplate().getSpec();
    return set.getMetadata().getDeletionTimestamp() == null
        && spec.getNodeSelector().keySet().stream().anyMatch(it -> it.startsWith(SWITCH))
        && node.getMetadata().getLabels().entrySet().containsAll(spec.getNodeSelector().entrySet())
        && fitsAffinity(spec, node.getMetadata().getLabels())
        && !toleratesUs(spec)
        && node.getSpec().getTaints().stream()
            .filter(taint -> !Names.TAINT.equals(taint.getKey()))
            .filter(taint -> !"PreferNoSchedule".equals(taint.getEffect()))
            // The controller adds tolerations for the node's own conditions.
            .filter(taint -> !taint.getKey().startsWith("node.kubernetes.io/"))
            .allMatch(taint -> tolerates(spec, taint));
  }

  public static boolean toleratesUs(PodSpec spec) {
    return tolerates(spec, NodeMarks.taint());
  }

  private static boolean fitsAffinity(PodSpec spec, Map<String, String> labels) {
    return Optional.ofNullable(spec.getAffinity())
        .map(Affinity::getNodeAffinity)
        .map(NodeAffinity::getRequiredDuringSchedulingIgnoredDuringExecution)
        .map(it -> it.getNodeSelectorTerms().stream().anyMatch(term -> fits(term, labels)))
        .orElse(true);
  }

  /** A form that the Operator does not use fits no node, since a wrong wait would be endless. */
  private static boolean fits(NodeSelectorTerm term, Map<String, String> labels) {
    return term.getMatchFields().isEmpty()
        && term.getMatchExpressions().stream()
            .allMatch(
                it ->
                    switch (it.getOperator()) {
                      case "In" -> it.getValues().contains(labels.get(it.getKey()));
                      case "NotIn" -> !it.getValues().contains(labels.get(it.getKey()));
                      case "Exists" -> labels.containsKey(it.getKey());
                      case "DoesNotExist" -> !labels.containsKey(it.getKey());
                      default -> false;
                    });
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
