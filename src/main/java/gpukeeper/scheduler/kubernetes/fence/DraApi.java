package gpukeeper.scheduler.kubernetes.fence;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import gpukeeper.enforce.NodeVerdicts;
import gpukeeper.host.pods.Device;
import gpukeeper.scheduler.kubernetes.cluster.Cluster;
import gpukeeper.scheduler.kubernetes.cluster.Names;
import gpukeeper.scheduler.kubernetes.fence.Snapshot.Published;
import io.fabric8.kubernetes.api.model.APIGroup;
import io.fabric8.kubernetes.api.model.APIResource;
import io.fabric8.kubernetes.api.model.APIResourceList;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The group {@code resource.k8s.io}, in whichever versions the cluster serves. */
public final class DraApi {
  static final String DRIVER = "gpu.nvidia.com";
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final String GROUP = "resource.k8s.io";
  private static final List<String> NEWEST_FIRST = List.of("v1", "v1beta2", "v1beta1", "v1alpha3");

  private final Cluster cluster;
  private final Map<String, ResourceDefinitionContext> kinds = new HashMap<>();

  /** Asks which versions there are. */
  public DraApi(Cluster cluster) {
    this.cluster = cluster;
    APIGroup group = cluster.ask("discover " + GROUP, api -> api.getApiGroup(GROUP));
    for (String version : NEWEST_FIRST) {
      if (group == null
          || group.getVersions().stream().noneMatch(it -> version.equals(it.getVersion()))) {
        continue;
      }
      String path = GROUP + "/" + version;
      APIResourceList served = cluster.ask("discover " + path, api -> api.getApiResources(path));
      for (APIResource it : served == null ? List.<APIResource>of() : served.getResources()) {
        kinds.putIfAbsent(it.getName(), ResourceDefinitionContext.fromApiResource(path, it));
      }
    }
  }

  /** Empty if the cluster has no DeviceTaintRule. */
  public Optional<ResourceDefinitionContext> rules() {
    return Optional.ofNullable(kinds.get("devicetaintrules"));
  }

  public Optional<ResourceDefinitionContext> slices() {
    return Optional.ofNullable(kinds.get("resourceslices"));
  }

  Optional<ResourceDefinitionContext> claims() {
    return Optional.ofNullable(kinds.get("resourceclaims"));
  }

  /** Whether this node's GPUs come by DRA. */
  public boolean publishesGpus() {
    return !published().isEmpty();
  }

  Snapshot.Dra look() {
    return new Snapshot.Dra(
        published(), rules().isPresent(), rules().map(this::ourRules).orElse(List.of()));
  }

  private List<Published> published() {
    ResourceDefinitionContext kind = slices().orElse(null);
    if (kind == null) {
      return List.of();
    }
    return devices(
        cluster.ask(
            "list this node's ResourceSlices",
            api ->
                api.genericKubernetesResources(kind)
                    .withField("spec.nodeName", cluster.nodeName)
                    .list()
                    .getItems()));
  }

  /** The scheduler heeds only the latest generation of a pool. */
  static List<Published> devices(List<GenericKubernetesResource> slices) {
    List<JsonNode> specs =
        slices.stream()
            .map(DraApi::spec)
            .filter(spec -> DRIVER.equals(spec.path("driver").asText()))
            .toList();
    Map<String, Long> latest = new HashMap<>();
    for (JsonNode spec : specs) {
      latest.merge(spec.at("/pool/name").asText(), spec.at("/pool/generation").asLong(), Math::max);
    }
    List<Published> devices = new ArrayList<>();
    for (JsonNode spec : specs) {
      String pool = spec.at("/pool/name").asText();
      if (spec.at("/pool/generation").asLong() < latest.getOrDefault(pool, 0L)) {
        continue;
      }
      for (JsonNode device : spec.path("devices")) {
        String parent = attribute(device, "parentUUID");
        String uuid = parent.isEmpty() ? attribute(device, "uuid") : parent;
        devices.add(
            new Published(
                new Device(DRIVER, device.path("name").asText(), pool),
                // It goes into a canary's expression.
                NodeVerdicts.ID.matcher(uuid).matches() ? uuid : "",
                !parent.isEmpty()));
      }
    }
    return devices;
  }

  private static JsonNode spec(GenericKubernetesResource object) {
    return JSON.valueToTree(object.getAdditionalProperties()).path("spec");
  }

  /** In v1beta1 they are under {@code basic}. */
  private static String attribute(JsonNode device, String name) {
    JsonNode attributes = (device.has("basic") ? device.path("basic") : device).path("attributes");
    return attributes
        .path(attributes.has(name) ? name : DRIVER + "/" + name)
        .path("string")
        .asText();
  }

  private List<Snapshot.Rule> ourRules(ResourceDefinitionContext kind) {
    return cluster
        .ask(
            "list this node's DeviceTaintRules",
            api ->
                api.genericKubernetesResources(kind)
                    .withLabel(Names.FENCE_LABEL, Names.fenceLabelValue(cluster.nodeName))
                    .list()
                    .getItems())
        .stream()
        .filter(rule -> rule.getMetadata().getName().startsWith(Names.FENCE_NAME))
        .map(DraApi::rule)
        .toList();
  }

  private static Snapshot.Rule rule(GenericKubernetesResource rule) {
    JsonNode spec = spec(rule);
    JsonNode selector = spec.path("deviceSelector");
    Device device =
        new Device(
            selector.path("driver").asText(),
            selector.path("device").asText(),
            selector.path("pool").asText());
    String name = rule.getMetadata().getName();
    boolean intact =
        name.equals(FenceObjects.ruleName(device))
            && spec.at("/taint/effect").asText().matches("NoSchedule|NoExecute");
    return new Snapshot.Rule(name, device, intact);
  }
}
