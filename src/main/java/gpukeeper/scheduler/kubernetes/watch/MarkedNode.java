package gpukeeper.scheduler.kubernetes.watch;

import com.google.gson.JsonNull;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import gpukeeper.scheduler.kubernetes.cluster.Names;
import gpukeeper.util.Json;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Taint;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.Resource;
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
        || !removal(node.getMetadata().getLabels()).isEmpty()
        || !removal(node.getMetadata().getAnnotations()).isEmpty();
  }

  /** It fails if the node has changed since it was read, for the taints are written as a whole. */
  Node remove(KubernetesClient api) {
    Resource<Node> resource = api.nodes().resource(node);
    Node now = node;
    if (hasOthers()) {
      now = resource.patch(PatchContext.of(PatchType.JSON_MERGE), withoutOthers(api).toString());
    }
    if (hasCondition()) {
      Map<String, String> gone = Map.of("type", Names.CONDITION, "$patch", "delete");
      now =
          resource
              .subresource("status")
              .patch(
                  PatchContext.of(PatchType.STRATEGIC_MERGE),
                  Json.compact(Map.of("status", Map.of("conditions", List.of(gone)))));
    }
    return now;
  }

  private JsonObject withoutOthers(KubernetesClient api) {
    JsonObject metadata = new JsonObject();
    metadata.addProperty("resourceVersion", node.getMetadata().getResourceVersion());
    metadata.add("labels", removal(node.getMetadata().getLabels()));
    metadata.add("annotations", removal(node.getMetadata().getAnnotations()));
    List<Taint> taints =
        node.getSpec().getTaints().stream().filter(it -> !it.getKey().equals(Names.TAINT)).toList();
    JsonObject spec = new JsonObject();
    spec.add("taints", JsonParser.parseString(api.getKubernetesSerialization().asJson(taints)));
    if (node.getMetadata().getAnnotations().containsKey(Names.CORDONED)) {
      spec.addProperty("unschedulable", false);
    }
    JsonObject patch = new JsonObject();
    patch.add("metadata", metadata);
    patch.add("spec", spec);
    return patch;
  }

  /** In a merge patch, null removes a key. */
  private static JsonObject removal(Map<String, String> marks) {
    JsonObject patch = new JsonObject();
    marks.keySet().stream()
        .filter(key -> key.startsWith(Names.PREFIX))
        .forEach(key -> patch.add(key, JsonNull.INSTANCE));
    return patch;
  }
}
