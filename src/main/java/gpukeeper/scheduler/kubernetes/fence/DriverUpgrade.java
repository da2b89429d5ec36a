package gpukeeper.scheduler.kubernetes.fence;

import gpukeeper.scheduler.kubernetes.cluster.Cluster;
import gpukeeper.scheduler.kubernetes.cluster.Names;
import gpukeeper.scheduler.kubernetes.cluster.NodePatch;
import gpukeeper.scheduler.kubernetes.fence.Snapshot.Phase;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ListOptions;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.apps.DaemonSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The GPU Operator's upgrade of its driver, as seen at one moment. It halts on every node while one
 * has a driver's pod that the DaemonSet does not count, and the DaemonSet does not count a node
 * with our taint.
 */
public final class DriverUpgrade {
  private static final String DRIVER = "nvidia.com/gpu.deploy.driver";
  private static final String ENABLED = "nvidia.com/gpu-driver-upgrade-enabled";
  private static final String SKIP = "nvidia.com/gpu-driver-upgrade.skip";

  /** The Operator never uncordons a node that has this annotation. */
  static final String FOUND_CORDONED =
      "nvidia.com/gpu-driver-upgrade.node-initial-state.unschedulable";

  private static final String UNDER_WAY =
      "%1$s,%1$s notin (upgrade-done,upgrade-failed,),%2$s!=true"
          .formatted(Names.UPGRADE_STATE, SKIP);
  private static final String SKIPPED =
      "%s=upgrade-required,%s=true".formatted(Names.UPGRADE_STATE, SKIP);

  private final Cluster cluster;
  private final Map<String, Integer> nodeCounts = new HashMap<>();
  private @Nullable List<DaemonSet> daemonSets;

  DriverUpgrade(Cluster cluster) {
    this.cluster = cluster;
  }

  /** Ends our cordon, or leaves it for the Operator to end if that counts on it. */
  public static void giveUpCordon(Node node, NodePatch patch) {
    patch.annotate(FOUND_CORDONED, null);
    if (labelledPhase(node) == Phase.IN_SERVICE) {
      patch.cordon(false);
    }
  }

  public static boolean isValidating(Node node) {
    return state(node).equals("validation-required");
  }

  /** The Operator can uncordon a moment after the new driver is ready, which is too late to act. */
  Phase phase(Node node, List<Pod> pods) {
    return state(node).equals("pod-restart-required")
            && drivers().stream().anyMatch(set -> runsLatest(set, pods))
        ? Phase.RETURNING
        : labelledPhase(node);
  }

  private static Phase labelledPhase(Node node) {
    return switch (state(node)) {
      case "", "upgrade-done" -> Phase.IN_SERVICE;
      case "upgrade-required" ->
          node.getMetadata().getAnnotations().containsKey(FOUND_CORDONED) && !isSkipped(node)
              ? Phase.SET_ASIDE
              : Phase.IN_SERVICE;
      case "upgrade-failed" -> Phase.SET_ASIDE;
      case "validation-required", "uncordon-required" -> Phase.RETURNING;
      default -> Phase.LEAVING;
    };
  }

  private static boolean isSkipped(Node node) {
    return "true".equals(node.getMetadata().getLabels().get(SKIP));
  }

  private static String state(Node node) {
    return node.getMetadata().getLabels().getOrDefault(Names.UPGRADE_STATE, "");
  }

  /** Whether our taint on this node would halt an upgrade that is due or under way. */
  boolean isHalted(Node node, List<Pod> pods) {
    List<DaemonSet> drivers = drivers();
    // A halted Operator cannot give the node its first state.
    boolean enabled =
        !state(node).isEmpty() || "true".equals(node.getMetadata().getAnnotations().get(ENABLED));
    if (!enabled || drivers.stream().noneMatch(set -> OperatorPods.isBarredByUs(set, node))) {
      return false;
    }
    Phase phase = labelledPhase(node);
    int outdated = drivers.stream().mapToInt(DriverUpgrade::outdated).sum();
    // The status leaves out a tainted node, and the halted Operator labels none.
    boolean dueHere =
        !isSkipped(node)
            && drivers.stream().anyMatch(set -> pods.stream().anyMatch(pod -> isOld(set, pod)));
    return phase == Phase.LEAVING
        || phase == Phase.RETURNING
        || dueHere
        || (outdated > 0 && outdated > nodes(SKIPPED))
        || nodes(UNDER_WAY) > 0;
  }

  List<DaemonSet> daemonSets() {
    if (daemonSets == null) {
      ListOptions cached = new ListOptionsBuilder().withResourceVersion("0").build();
      daemonSets =
          cluster.ask(
              "list the DaemonSets",
              api -> api.apps().daemonSets().inAnyNamespace().list(cached).getItems());
    }
    return daemonSets;
  }

  private List<DaemonSet> drivers() {
    return daemonSets().stream()
        .filter(it -> it.getSpec().getTemplate().getSpec().getNodeSelector().containsKey(DRIVER))
        .toList();
  }

  private int nodes(String selector) {
    String what = "list the nodes in a driver upgrade";
    return nodeCounts.computeIfAbsent(
        selector, it -> cluster.names(what, "/api/v1/nodes?resourceVersion=0&", it).size());
  }

  private static int outdated(DaemonSet set) {
    return set.getStatus().getCurrentNumberScheduled()
        - Objects.requireNonNullElse(set.getStatus().getUpdatedNumberScheduled(), 0);
  }

  private static boolean runsLatest(DaemonSet set, List<Pod> pods) {
    return pods.stream()
        .filter(pod -> pod.hasOwnerReferenceFor(set) && isLatest(set, pod))
        .anyMatch(pod -> NodePod.stage(pod) == NodePod.Stage.RUNNING && !pod.isMarkedForDeletion());
  }

  private static boolean isLatest(DaemonSet set, Pod pod) {
    return Objects.equals(
        set.getMetadata().getAnnotations().get("deprecated.daemonset.template.generation"),
        pod.getMetadata().getLabels().get("pod-template-generation"));
  }

  /** A rollback gives the pod's own template a new generation. */
  private static boolean isOld(DaemonSet set, Pod pod) {
    List<Container> running = pod.getSpec().getContainers();
    return pod.hasOwnerReferenceFor(set)
        && !isLatest(set, pod)
        && !set.getSpec().getTemplate().getSpec().getContainers().stream()
            .allMatch(wanted -> running.stream().anyMatch(it -> fulfils(it, wanted)));
  }

  private static boolean fulfils(Container running, Container wanted) {
    return running.getImage().equals(wanted.getImage())
        && running.getEnv().containsAll(wanted.getEnv());
  }
}
