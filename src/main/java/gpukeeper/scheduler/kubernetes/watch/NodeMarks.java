package gpukeeper.scheduler.kubernetes.watch;

import gpukeeper.scheduler.kubernetes.cluster.Names;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.NodeBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** What {@code enforce} has written on a node: taint, cordon, label, annotations and condition. */
record NodeMarks(Node node) {
  boolean any() {
    return hasCondition() || hasOthers();
  }

  private boolean hasCondition() {
    return node.getStatus().getConditions().stream().anyMatch(it -> it.getType().equals(Names.CONDITION));
  }

  private boolean hasOthers() {
    return node.getSpec().getTaints().stream().anyMatch(it -> it.getKey().equals(Names.TAINT))
        || !removal(node.getMetadata().getLabels()).isEmpty()
        || !removal(node.getMetadata().getAnnotations()).isEmpty();
  }

  /** It fails if the node has changed since it was read, for the taints are written as a whole. */
  Node remove(KubernetesClient api) {
    if (hasOthers()) {
      Map<String, Object> spec = new HashMap<>();
      spec.put("taints", node.getSpec().getTaints().stream().filter(it -> !it.getKey().equals(Names.TAINT)).toList());
      if (node.getMetadata().getAnnotations().containsKey(Names.CORDONED)) {
        spec.put("unschedulable", false);
      }
      Map<String, Object> metadata =
          Map.of(
              "resourceVersion", node.getMetadata().getResourceVersion(),
              "labels", removal(node.getMetadata().getLabels()),
              "annotations", removal(node.getMetadata().getAnnotations()));
      api.resource(node)
          .patch(
              PatchContext.of(PatchType.JSON_MERGE),
              PATCHES.toJson(Map.of("metadata", metadata, "spec", spec)));
    }
    if (hasCondition()) {
      Map<String, String> gone = Map.of("type", Names.CONDITION, "$patch", "delete");
      api.resource(node)
          .subresource("status")
          .patch(
              PatchContext.of(PatchType.STRATEGIC_MERGE),
              PATCHES.toJson(Map.of("status", Map.of("conditions", List.of(gone)))));
    }
    return node;
  }

  /** In a merge patch, null removes a key. */
  private static Map<String, JsonNull> removal(Map<String, String> marks) {
    return marks.keySet().stream()
        .filter(key -> key.startsWith(Names.PREFIX))
        .collect(Collectors.toMap(key -> key, key -> JsonNull.INSTANCE));
  }
}
