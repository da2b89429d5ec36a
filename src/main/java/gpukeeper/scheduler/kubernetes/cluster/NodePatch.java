package gpukeeper.scheduler.kubernetes.cluster;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Taint;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A change of a node. The taints are replaced as a whole, so it holds only for one version. */
public final class NodePatch {
  private final Node node;
  private final Map<String, @Nullable String> labels = new HashMap<>();
  private final Map<String, @Nullable String> annotations = new HashMap<>();
  private final Map<String, Object> spec = new HashMap<>();

  public NodePatch(Node node) {
    this.node = node;
  }

  public void removeLabel(String key) {
    labels.put(key, null);
  }

  /** Null removes it. */
  public void annotate(String key, @Nullable String value) {
    annotations.put(key, value);
  }

  public void taints(List<Taint> all) {
    spec.put("taints", all);
  }

  public void cordon(boolean cordoned) {
    spec.put("unschedulable", cordoned);
  }

  /** The server answers 409 if the node has changed since it was read. */
  public Node send(KubernetesClient api) {
    return api.resource(node).patch(PatchContext.of(PatchType.JSON_MERGE), json());
  }

  public String json() {
    String version = node.getMetadata().getResourceVersion();
    Map<String, Object> metadata =
        Map.of("resourceVersion", version, "labels", labels, "annotations", annotations);
    // The library's own mapper leaves out the nulls that remove a key.
    return new ObjectMapper().valueToTree(Map.of("metadata", metadata, "spec", spec)).toString();
  }
}
