package gpukeeper.scheduler.kubernetes.fence;

import gpukeeper.host.pods.Device;
import gpukeeper.scheduler.kubernetes.cluster.Names;
import gpukeeper.scheduler.kubernetes.fence.Snapshot.Published;
import io.fabric8.kubernetes.api.model.AffinityBuilder;
import io.fabric8.kubernetes.api.model.Capabilities;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.LocalObjectReference;
import io.fabric8.kubernetes.api.model.NodeAffinity;
import io.fabric8.kubernetes.api.model.NodeSelector;
import io.fabric8.kubernetes.api.model.NodeSelectorRequirement;
import io.fabric8.kubernetes.api.model.NodeSelectorTerm;
import io.fabric8.kubernetes.api.model.NodeSelectorTermBuilder;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.OwnerReferenceBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodResourceClaimBuilder;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodSpecBuilder;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.ResourceRequirementsBuilder;
import io.fabric8.kubernetes.api.model.SeccompProfile;
import io.fabric8.kubernetes.api.model.TolerationBuilder;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The objects that a fence is made of.
 *
 * @param owner takes them along when it goes
 * @param priorityClass null for the cluster's default
 */
record FenceObjects(
    String node,
    String namespace,
    OwnerReference owner,
    @Nullable String priorityClass,
    String image,
    List<LocalObjectReference> pullSecrets) {
  static final String ATTEMPT = Names.PREFIX + "attempt";

  /** How long a placeholder that someone deletes keeps its device, unless a pass ends it first. */
  private static final long GRACE_SECONDS = 300;

  private static final long NOBODY = 65534;

  /** {@code kubectl drain} refuses a pod that has no controller. */
  static OwnerReference ownedBy(HasMetadata owner) {
    return new OwnerReferenceBuilder()
        .withApiVersion(owner.getApiVersion())
        .withKind(owner.getKind())
        .withName(owner.getMetadata().getName())
        .withUid(owner.getMetadata().getUid())
        .withController(true)
        .build();
  }

  static String ruleName(Device device) {
    return Names.FENCE_NAME
        + Names.digest(device.resource() + " " + device.pool() + " " + device.id());
  }

  /** A container on a bad card may not start, so a second one makes the grace period last. */
  Pod placeholder(String name, Step.Hold hold) {
    Container holder = container("hold");
    holder.setResources(
        new ResourceRequirementsBuilder().addToLimits(hold.resource(), new Quantity("1")).build());
    Pod pod = pod(name, List.of(holder, container("stay")));
    pod.getMetadata().getAnnotations().put(ATTEMPT, Integer.toString(hold.attempt()));
    pod.getSpec().setNodeName(node);
    return pod;
  }

  /** It goes through the scheduler, and its container does not use the claim. */
  Pod canary(String name) {
    Pod pod = pod(name, List.of(container("stay")));
    pod.getSpec()
        .setResourceClaims(
            List.of(
                new PodResourceClaimBuilder().withName("gpu").withResourceClaimName(name).build()));
    NodeSelectorTerm here =
        new NodeSelectorTermBuilder()
            .withMatchFields(new NodeSelectorRequirement("metadata.name", "In", List.of(node)))
            .build();
    pod.getSpec()
        .setAffinity(
            new AffinityBuilder()
                .withNodeAffinity(new NodeAffinity(List.of(), new NodeSelector(List.of(here))))
                .build());
    return pod;
  }

  GenericKubernetesResource claim(ResourceDefinitionContext kind, Pod canary, Published device) {
    String expression =
        "cel.bind(gpu, device.attributes['%1$s'], '%2$s' in gpu && gpu.%2$s == '%3$s')"
            .formatted(DraApi.DRIVER, device.mig() ? "parentUUID" : "uuid", device.uuid());
    Map<String, Object> wish =
        Map.of(
            "deviceClassName",
            device.mig() ? "mig.nvidia.com" : DraApi.DRIVER,
            "selectors",
            List.of(Map.of("cel", Map.of("expression", expression))));
    Map<String, Object> request =
        new HashMap<>(kind.getVersion().equals("v1beta1") ? wish : Map.of("exactly", wish));
    request.put("name", "gpu");
    ObjectMeta meta = meta(canary.getMetadata().getName(), ownedBy(canary));
    meta.setNamespace(namespace);
    return generic(kind, meta, Map.of("devices", Map.of("requests", List.of(request))));
  }

  GenericKubernetesResource rule(ResourceDefinitionContext kind, Device device) {
    return generic(
        kind,
        meta(ruleName(device), owner),
        Map.of(
            "deviceSelector",
            Map.of("driver", device.resource(), "pool", device.pool(), "device", device.id()),
            "taint",
            Map.of("key", Names.TAINT, "effect", NodeMarks.NO_SCHEDULE)));
  }

  private Pod pod(String name, List<Container> containers) {
    ObjectMeta meta = meta(name, owner);
    meta.setNamespace(namespace);
    meta.setAnnotations(
        new HashMap<>(Map.of("cluster-autoscaler.kubernetes.io/safe-to-evict", "true")));
    PodSpec spec =
        new PodSpecBuilder()
            .withContainers(containers)
            .withTerminationGracePeriodSeconds(GRACE_SECONDS)
            .withPriorityClassName(priorityClass)
            .withImagePullSecrets(pullSecrets)
            .withTolerations(new TolerationBuilder().withOperator("Exists").build())
            .withAutomountServiceAccountToken(false)
            .withEnableServiceLinks(false)
            .withNewSecurityContext()
            .withRunAsNonRoot(true)
            .withRunAsUser(NOBODY)
            .withSeccompProfile(new SeccompProfile(null, "RuntimeDefault"))
            .endSecurityContext()
            .build();
    return new PodBuilder().withMetadata(meta).withSpec(spec).build();
  }

  private Container container(String name) {
    return new ContainerBuilder()
        .withName(name)
        .withImage(image)
        .withImagePullPolicy("IfNotPresent")
        .withCommand("sh", "-c", "trap '' TERM; exec sleep 2147483647")
        // It wins over the plugin's value, so that NVIDIA's runtime leaves the card alone.
        .withEnv(new EnvVar("NVIDIA_VISIBLE_DEVICES", "void", null))
        .withNewSecurityContext()
        .withAllowPrivilegeEscalation(false)
        .withReadOnlyRootFilesystem(true)
        .withCapabilities(new Capabilities(List.of(), List.of("ALL")))
        .endSecurityContext()
        .build();
  }

  private ObjectMeta meta(String name, OwnerReference ownedBy) {
    return new ObjectMetaBuilder()
        .withName(name)
        .addToLabels(Names.FENCE_LABEL, Names.fenceLabelValue(node))
        .withOwnerReferences(ownedBy)
        .build();
  }

  private static GenericKubernetesResource generic(
      ResourceDefinitionContext kind, ObjectMeta meta, Map<String, Object> spec) {
    GenericKubernetesResource object = new GenericKubernetesResource();
    object.setApiVersion(kind.getGroup() + "/" + kind.getVersion());
    object.setKind(kind.getKind());
    object.setMetadata(meta);
    object.setAdditionalProperty("spec", spec);
    return object;
  }
}
