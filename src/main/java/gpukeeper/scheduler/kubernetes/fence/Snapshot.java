package gpukeeper.scheduler.kubernetes.fence;

import gpukeeper.gpu.GpuRef;
import gpukeeper.host.pods.Allocation;
import gpukeeper.host.pods.Device;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One look at the node. The pods are read before the kubelet, so that it knows each admitted one.
 *
 * @param unschedulable whether anyone has cordoned it
 * @param advertised how many of each extended resource the scheduler thinks that it has
 * @param kubelet null if it cannot be asked
 */
record Snapshot(
    Instant now,
    NodeMarks marks,
    boolean unschedulable,
    Phase phase,
    Map<String, Integer> advertised,
    int mostPods,
    List<NodePod> pods,
    @Nullable Kubelet kubelet,
    Dra dra) {
  enum Phase {
    IN_SERVICE,
    /** The GPU Operator will go on with it later, and counts on a cordon that it has seen. */
    SET_ASIDE,
    /** An autoscaler or the GPU Operator is emptying it. */
    LEAVING,
    /** The Operator is about to uncordon it, so the narrow fence must be up by then. */
    RETURNING
  }

  record Kubelet(List<Allocation> allocations, List<Device> allocatable) {
    long count(String resource) {
      return allocatable.stream().filter(it -> it.resource().equals(resource)).count();
    }
  }

  /**
   * The node under DRA.
   *
   * @param published the devices of the node's ResourceSlices
   * @param hasRules whether the API server has DeviceTaintRules
   * @param rules ours
   */
  record Dra(List<Published> published, boolean hasRules, List<Rule> rules) {
    static final Dra NONE = new Dra(List.of(), false, List.of());
  }

  /** {@code uuid} is the card's, also for an instance. */
  record Published(Device device, String uuid, boolean mig) {}

  /** It is not {@code intact} once someone has changed its effect. */
  record Rule(String name, Device device, boolean intact) {}

  /** Whether someone may be emptying it. A new pod of ours would fight with that. */
  boolean draining() {
    return phase == Phase.LEAVING
        || (phase == Phase.IN_SERVICE && unschedulable && !marks.cordoned());
  }

  /** Whether the Operator may uncordon it at any moment, whoever has cordoned it. */
  boolean mayBeUncordoned() {
    return phase == Phase.RETURNING || phase == Phase.SET_ASIDE;
  }

  /** By us. Someone may have undone our cordon, and left its annotation. */
  boolean isShut() {
    return marks.tainted() || (marks.cordoned() && unschedulable);
  }

  /** Whether someone found our cordon, and relies on it in place of their own. */
  boolean cordonIsShared() {
    return marks.cordoned() && unschedulable && phase != Phase.IN_SERVICE;
  }

  List<NodePod> pods(NodePod.Role role) {
    return pods.stream().filter(pod -> pod.role() == role).toList();
  }

  List<Allocation> allocations() {
    return kubelet == null ? List.of() : kubelet.allocations();
  }

  List<Device> devicesOf(NodePod pod) {
    return allocations().stream().filter(pod::has).map(Allocation::device).distinct().toList();
  }

  /** The kubelet does not list what a pod is about to get, or what only an init container had. */
  long unlisted(NodePod pod, String resource) {
    long listed = devicesOf(pod).stream().filter(it -> it.resource().equals(resource)).count();
    return pod.isActive() ? Math.max(0, pod.devices().getOrDefault(resource, 0) - listed) : 0;
  }

  boolean isAdmitting(String resource) {
    return pods.stream()
        .filter(pod -> pod.stage() == NodePod.Stage.BOUND && pod.devices().containsKey(resource))
        .anyMatch(pod -> devicesOf(pod).isEmpty());
  }

  /** A pod that was bound before the taint could get the device of a deleted placeholder. */
  boolean mayEnd(NodePod ours) {
    return !ours.deleted() || devicesOf(ours).stream().noneMatch(it -> isAdmitting(it.resource()));
  }

  /** Without those of our own pods, of monitors, and of pods that have ended. */
  List<Allocation> work() {
    return allocations().stream()
        .filter(it -> pods.stream().anyMatch(pod -> pod.has(it) && pod.works(it.device().isDra())))
        .toList();
  }

  /** Whether the scheduler may have given a pod a DRA device that the kubelet does not list yet. */
  boolean hasUnpreparedClaim() {
    return pods.stream()
        .filter(pod -> pod.claims() && pod.works(true))
        .anyMatch(pod -> pod.stage() != NodePod.Stage.RUNNING && devicesOf(pod).isEmpty());
  }

  Optional<GpuRef> card(Device device, List<GpuRef> gpus) {
    return dra.published().stream()
        .filter(it -> it.device().equals(device) && !it.uuid().isEmpty())
        .findFirst()
        .map(it -> gpus.stream().filter(gpu -> gpu.id().equals(it.uuid())).findFirst())
        .orElseGet(() -> device.card(gpus));
  }

  boolean isCovered(Device device, Target target) {
    return target.covers(card(device, target.refs()));
  }

  /** The device plugins' resources that are GPUs. NVIDIA's network cards are resources too. */
  boolean isGpus(String resource) {
    return resource.matches("nvidia\\.com/(gpu|mig-).*")
        || (kubelet != null && kubelet.count(resource) > 0);
  }
}
