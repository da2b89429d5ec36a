package gpukeeper.scheduler.kubernetes.watch;

import gpukeeper.scheduler.kubernetes.cluster.Names;
import gpukeeper.scheduler.kubernetes.cluster.NodePatch;
import gpukeeper.scheduler.kubernetes.fence.DriverUpgrade;
import gpukeeper.util.Json;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.util.List;
import java.util.Map;

/** What {@code enforce} has written on a node: taint, cordon, label, annotations and condition. */
record MarkedNode(Node node) {
  boolean any() {
    return hasCondition() || hasOthers();
  }

  private boolean hasCondition() {
    return node.getStatus().getConditions().stream()
        .anyMatch(it -> it.getType().equals(Names.CONDITION));
  }

  private boolean hasOthers() {
    return node.getSpec().getTaints().stream().anyMatch(it -> it.getKey().equals(Names.TAINT))
        || !ours(node.getMetadata().getLabels()).isEmpty()
        || !ours(node.getMetadata().getAnnotations()).isEmpty();
  }

  /** It fails if the node has changed since it was read. */
  Node remove(KubernetesClient api) {
    Node now = hasOthers() ? withoutOthers().send(api) : node;
    if (hasCondition()) {
      Map<String, String> gone = Map.of("type", Names.CONDITION, "$patch", "delete");
      now =
          api.resource(node)
              .subresource("status")
              .patch(
                  PatchContext.of(PatchType.STRATEGIC_MERGE),
                  Json.compact(Map.of("status", Map.of("conditions", List.of(gone)))));
    }
    return now;
  }

  private NodePatch withoutOthers() {
    NodePatch patch = new NodePatch(node);
    ours(node.getMetadata().getLabels()).forEach(patch::removeLabel);
    ours(node.getMetadata().getAnnotations()).forEach(key -> patch.annotate(key, null));
    patch.taints(
        node.getSpec().getTaints().stream()
            .filter(it -> !it.getKey().equals(Names.TAINT))
            .toList());
    if (node.getMetadata().getAnnotations().containsKey(Names.CORDONED)) {
      DriverUpgrade.giveUpCordon(node, patch);
    }
    return patch;
  }

  private static List<String> ours(Map<String, String> marks) {
    return marks.keySet().stream().filter(key -> key.startsWith(Names.PREFIX)).toList();
  }
}
