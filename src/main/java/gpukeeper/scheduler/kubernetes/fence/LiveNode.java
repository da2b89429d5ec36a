package gpukeeper.scheduler.kubernetes.fence;

import static java.util.stream.Collectors.toSet;

import gpukeeper.config.Settings;
import gpukeeper.enforce.Actions;
import gpukeeper.host.pods.PodResources;
import gpukeeper.scheduler.kubernetes.KubernetesSettings;
import gpukeeper.scheduler.kubernetes.cluster.Cluster;
import gpukeeper.scheduler.kubernetes.cluster.Names;
import gpukeeper.util.Text;
import gpukeeper.util.Threads;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiPredicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The real node, for the length of one pass. */
final class LiveNode implements FencedNode {
  private static final Set<String> AUTOSCALERS_TAINTS =
      Set.of("ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption");

  private static final int MOST_WRITES = 5;

  /** Each keeps its connection, and {@code --watch} makes many passes. */
  private static final Map<Path, PodResources> KUBELETS = new ConcurrentHashMap<>();

  private final Cluster cluster;
  private final Settings settings;
  private final Actions actions;
  private final Path socket;
  private final BiPredicate<String, String> monitors;
  private DriverUpgrade upgrade;
  private @Nullable Node node;
  private List<Pod> pods = List.of();
  private @Nullable DraApi dra;
  private @Nullable LiveSteps steps;
  private String kubeletProblem = "";

  LiveNode(Cluster cluster, Settings settings, Actions actions) {
    this.cluster = cluster;
    this.settings = settings;
    this.actions = actions;
    socket = KubernetesSettings.podResourcesSocket(settings);
    upgrade = new DriverUpgrade(cluster);
    monitors = KubernetesSettings.monitors(settings);
  }

  @Override
  public NodeMarks marks() {
    Node now = cluster.node();
    // Two threads that judged by facts of different ages would undo each other's marks.
    if (node != null
        && !node.getMetadata()
            .getResourceVersion()
            .equals(now.getMetadata().getResourceVersion())) {
      upgrade = new DriverUpgrade(cluster);
    }
    node = now;
    return NodeMarks.of(now);
  }

  @Override
  public Snapshot look() {
    NodeMarks marks = marks();
    pods = cluster.pods();
    Snapshot.Kubelet kubelet = kubelet();
    Snapshot.Dra devices = dra().look();
    Map<String, Quantity> allocatable = node().getStatus().getAllocatable();
    return new Snapshot(
        Instant.now(),
        marks,
        Boolean.TRUE.equals(node().getSpec().getUnschedulable()),
        node().getSpec().getTaints().stream()
                .anyMatch(it -> AUTOSCALERS_TAINTS.contains(it.getKey()))
            ? Snapshot.Phase.LEAVING
            : upgrade.phase(node(), pods),
        NodePod.counts(allocatable),
        allocatable.getOrDefault("pods", new Quantity("0")).getNumericalAmount().intValue(),
        Stream.concat(pods.stream(), devices.hasRules() ? unbound() : Stream.empty())
            .map(pod -> NodePod.of(pod, isOurs(pod), isMonitor(pod.getMetadata())))
            .toList(),
        kubelet,
        devices);
  }

  private boolean isMonitor(ObjectMeta pod) {
    return monitors.test(pod.getNamespace(), pod.getName());
  }

  /** Those of the last look. */
  List<Pod> pods() {
    return pods;
  }

  /** Why the last look has no word from the kubelet, or else empty. */
  String kubeletProblem() {
    return kubeletProblem;
  }

  private Snapshot.@Nullable Kubelet kubelet() {
    PodResources kubelet = KUBELETS.computeIfAbsent(socket, PodResources::at);
    kubeletProblem = "";
    try {
      return new Snapshot.Kubelet(kubelet.list(), kubelet.allocatable());
    } catch (IOException e) {
      kubeletProblem =
          "Cannot ask the kubelet at %s (%s). Check it, and kubernetes.pod-resources-socket."
              .formatted(socket, Text.oneLine(String.valueOf(e.getMessage()), 200));
      return null;
    }
  }

  /** A canary that was bound between the two lists is in this one alone. */
  private Stream<Pod> unbound() {
    Set<String> listed = pods.stream().map(it -> it.getMetadata().getUid()).collect(toSet());
    return cluster
        .ask(
            "list the fence's pods",
            api ->
                api.pods()
                    .inNamespace(cluster.namespace)
                    .withLabel(Names.FENCE_LABEL, Names.fenceLabelValue(cluster.nodeName))
                    .list()
                    .getItems())
        .stream()
        .filter(pod -> isOurs(pod) && !pod.getSpec().getResourceClaims().isEmpty())
        .filter(pod -> !listed.contains(pod.getMetadata().getUid()));
  }

  /** Anyone can copy the label and the name, but not into our namespace. */
  private boolean isOurs(Pod pod) {
    ObjectMeta meta = pod.getMetadata();
    return cluster.namespace.equals(meta.getNamespace())
        && meta.getName().startsWith(Names.FENCE_NAME)
        && meta.getLabels().containsKey(Names.FENCE_LABEL);
  }

  @Override
  public boolean operatorWaits() {
    return OperatorPods.manages(node())
        && (upgrade.daemonSets().stream().anyMatch(set -> OperatorPods.waits(set, node(), pods))
            || upgrade.isHalted(node(), pods));
  }

  @Override
  public boolean mark(NodeMarks marks) {
    AtomicBoolean written = new AtomicBoolean(actions.dryRun());
    String what = change(NodeMarks.of(node()), marks) + " the node " + cluster.nodeName;
    cluster.change(actions, what, api -> written.getAndSet(write(api, marks)));
    return written.get();
  }

  /** On a busy node the status may change during every look, and must not keep the taint off. */
  private boolean write(KubernetesClient api, NodeMarks marks) {
    List<?> read = gist(node(), marks);
    for (int tries = 0; tries < MOST_WRITES && gist(node(), marks).equals(read); tries++) {
      try {
        marks.patch(node()).send(api);
        return true;
      } catch (KubernetesClientException e) {
        if (e.getCode() != HttpURLConnection.HTTP_CONFLICT) {
          throw e;
        }
        node = cluster.node();
      }
    }
    return false;
  }

  /** What the choice of these marks rests on. */
  private static List<?> gist(Node node, NodeMarks marks) {
    return List.of(
        NodeMarks.of(node),
        Boolean.TRUE.equals(node.getSpec().getUnschedulable()),
        marks.shut() ? Map.of() : node.getStatus().getAllocatable());
  }

  private static String change(NodeMarks from, NodeMarks to) {
    List<String> verbs = new ArrayList<>();
    if (from.tainted() != to.tainted()) {
      verbs.add(to.tainted() ? "taint" : "untaint");
    }
    if (from.cordoned() != to.cordoned()) {
      verbs.add(to.cordoned() ? "cordon" : "uncordon");
    }
    return verbs.isEmpty() ? "annotate" : String.join(" and ", verbs);
  }

  @Override
  public void apply(Step step) {
    if (steps == null) {
      steps = new LiveSteps(cluster, settings, actions, dra());
    }
    steps.apply(step, node(), pods);
  }

  @Override
  public void pause(Duration time) {
    // A thread of --watch may be unparked at any time.
    Threads.await(() -> false, time, time);
  }

  private Node node() {
    return Objects.requireNonNull(node);
  }

  private DraApi dra() {
    if (dra == null) {
      dra = new DraApi(cluster);
    }
    return dra;
  }
}
