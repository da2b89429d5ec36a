package gpukeeper.scheduler.kubernetes.fence;

import gpukeeper.host.pods.Allocation;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.Quantity;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * A pod of this node, as far as a plan must know it.
 *
 * @param devices how many it takes of each extended resource
 * @param claims whether it has a ResourceClaim
 * @param attempt of a placeholder: the round of tries that made it
 */
record NodePod(
    String namespace,
    String name,
    Role role,
    Stage stage,
    boolean deleted,
    Map<String, Integer> devices,
    boolean claims,
    Instant created,
    int attempt) {
  enum Role {
    PLACEHOLDER,
    /** Asks the scheduler for a fenced device, to see it refuse. */
    CANARY,
    /** NVIDIA's device plugin or DRA driver. */
    PLUGIN,
    /** Claims GPUs only to watch them. What a device plugin gives it, it holds like any other. */
    MONITOR,
    OTHER
  }

  enum Stage {
    /** The scheduler has not looked at it. */
    QUEUED,
    /** The scheduler found no device for its claim. */
    NO_DEVICE,
    UNSCHEDULABLE,
    /** The kubelet has yet to give it its devices. */
    BOUND,
    ADMITTED,
    RUNNING,
    ENDED
  }

  static NodePod of(Pod pod, boolean ours, boolean monitor) {
    ObjectMeta meta = pod.getMetadata();
    boolean claims = !pod.getSpec().getResourceClaims().isEmpty();
    Role ourRole = claims ? Role.CANARY : Role.PLACEHOLDER;
    Role usual = monitor ? Role.MONITOR : Role.OTHER;
    Role theirRole = isPlugin(pod) ? Role.PLUGIN : usual;
    String attempt = meta.getAnnotations().getOrDefault(FenceObjects.ATTEMPT, "");
    return new NodePod(
        meta.getNamespace(),
        meta.getName(),
        ours ? ourRole : theirRole,
        stage(pod),
        meta.getDeletionTimestamp() != null,
        devices(pod.getSpec()),
        claims,
        Instant.parse(meta.getCreationTimestamp()),
        attempt.matches("\\d{1,6}") ? Integer.parseInt(attempt) : 0);
  }

  boolean isOurs() {
    return role == Role.PLACEHOLDER || role == Role.CANARY;
  }

  /** Whether it takes room on the node. */
  boolean isActive() {
    return stage == Stage.BOUND || stage == Stage.ADMITTED || stage == Stage.RUNNING;
  }

  /** Whether it is somebody's work, which takes a device of this kind for itself. */
  boolean works(boolean byDra) {
    return isActive() && !isOurs() && !(byDra && role == Role.MONITOR);
  }

  boolean has(Allocation allocation) {
    return allocation.namespace().equals(namespace) && allocation.pod().equals(name);
  }

  static Stage stage(Pod pod) {
    PodStatus status = pod.getStatus();
    if (Set.of("Succeeded", "Failed").contains(String.valueOf(status.getPhase()))) {
      return Stage.ENDED;
    }
    if ("Running".equals(status.getPhase())
        || status.getContainerStatuses().stream()
            .anyMatch(it -> it.getState() != null && it.getState().getRunning() != null)) {
      return Stage.RUNNING;
    }
    if (pod.getSpec().getNodeName() != null) {
      return status.getStartTime() == null ? Stage.BOUND : Stage.ADMITTED;
    }
    // Only the scheduler's words tell which of its filters refused.
    return status.getConditions().stream()
        .filter(it -> "PodScheduled".equals(it.getType()))
        .map(it -> String.valueOf(it.getMessage()).contains("cannot allocate all claims"))
        .map(noDevice -> noDevice ? Stage.NO_DEVICE : Stage.UNSCHEDULABLE)
        .findFirst()
        .orElse(Stage.QUEUED);
  }

  /** An init container's devices stay the pod's, and its other containers use them again. */
  private static Map<String, Integer> devices(PodSpec spec) {
    Map<String, Integer> lasting = new HashMap<>();
    Map<String, Integer> most = new HashMap<>();
    for (Container init : spec.getInitContainers()) {
      boolean sidecar = "Always".equals(init.getRestartPolicy());
      limits(init)
          .forEach(
              (resource, count) -> {
                int sum = lasting.getOrDefault(resource, 0) + count;
                (sidecar ? lasting : most).merge(resource, sum, Math::max);
              });
    }
    for (Container container : spec.getContainers()) {
      limits(container).forEach((resource, count) -> lasting.merge(resource, count, Integer::sum));
    }
    lasting.forEach((resource, count) -> most.merge(resource, count, Math::max));
    return most;
  }

  private static Map<String, Integer> limits(Container container) {
    return container.getResources() == null
        ? Map.of()
        : counts(container.getResources().getLimits());
  }

  /** The extended resources of which there is at least one. */
  static Map<String, Integer> counts(Map<String, Quantity> resources) {
    return resources.entrySet().stream()
        .filter(it -> it.getKey().contains("/") && it.getValue().getNumericalAmount().signum() > 0)
        .collect(
            Collectors.toMap(
                Map.Entry::getKey, it -> it.getValue().getNumericalAmount().intValue()));
  }

  /** Each registers with the kubelet through a folder of the host. */
  private static boolean isPlugin(Pod pod) {
    boolean drivesGpus =
        pod.getSpec().getContainers().stream().anyMatch(it -> "gpus".equals(it.getName()));
    String folder = drivesGpus ? ".*/plugins_registry/?" : ".*/device-plugins/?";
    return pod.getMetadata().getName().contains("nvidia")
        && pod.getSpec().getVolumes().stream()
            .anyMatch(it -> it.getHostPath() != null && it.getHostPath().getPath().matches(folder));
  }
}
