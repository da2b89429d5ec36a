package gpukeeper.scheduler.kubernetes.fence;

import gpukeeper.host.pods.Device;
import gpukeeper.scheduler.kubernetes.fence.NodePod.Role;
import gpukeeper.scheduler.kubernetes.fence.NodePod.Stage;
import gpukeeper.util.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/**
 * The fence under a device plugin. Nobody can ask for a certain device, so a placeholder takes each
 * free one while the node is tainted, and those that got a sound one go again.
 */
final class PlaceholderPlan {
  private static final String SEEKING = "placeholders do not hold the fenced GPUs yet";
  private static final long LONGEST_BACKOFF_SECONDS = 300;

  /** Only one that runs has a grace period. One that never does holds its device all the same. */
  private static final Duration START = Duration.ofMinutes(1);

  private final Target target;
  private final Snapshot look;
  private final Snapshot.Kubelet kubelet;
  private final boolean hasImage;
  private final Narrowing plan;

  PlaceholderPlan(
      Target target, Snapshot look, Snapshot.Kubelet kubelet, boolean hasImage, Narrowing plan) {
    this.target = target;
    this.look = look;
    this.kubelet = kubelet;
    this.hasImage = hasImage;
    this.plan = plan;
  }

  void add() {
    Set<String> resources = new TreeSet<>();
    kubelet.allocatable().forEach(device -> resources.add(device.resource()));
    look.pods(Role.PLACEHOLDER).forEach(pod -> resources.addAll(pod.devices().keySet()));
    resources.forEach(this::add);
    // The scheduler would send one pod too many, and the kubelet would refuse it.
    if (look.advertised().entrySet().stream()
        .anyMatch(it -> look.isGpus(it.getKey()) && it.getValue() > kubelet.count(it.getKey()))) {
      plan.await("the node's status counts GPUs that the kubelet no longer has");
    }
  }

  private void add(String resource) {
    List<NodePod> spares = new ArrayList<>();
    Set<Device> exposed = new HashSet<>();
    kubelet.allocatable().stream()
        .filter(device -> device.resource().equals(resource) && look.isCovered(device, target))
        .forEach(exposed::add);
    for (NodePod pod : look.pods(Role.PLACEHOLDER)) {
      if (pod.devices().containsKey(resource) && keeps(pod)) {
        look.devicesOf(pod).forEach(exposed::remove);
        if (pod.stage() != Stage.RUNNING && Clock.areWithin(START, pod.created(), look.now())) {
          plan.await("the placeholders are starting");
        }
      } else if (pod.devices().containsKey(resource)) {
        spares.add(pod);
      }
    }
    look.work().forEach(allocation -> exposed.remove(allocation.device()));
    if (exposed.isEmpty() || !maySeek(resource)) {
      spares.forEach(this::delete);
      return;
    }
    List<NodePod> broken = spares.stream().filter(this::isBroken).toList();
    broken.forEach(this::delete);
    if (!broken.isEmpty() || isChanging(resource)) {
      plan.await(SEEKING);
    } else if (free(resource) <= 0) {
      plan.stuck("a fenced GPU is not free, as when an init container has had it");
    } else {
      seek(resource, spares.stream().filter(pod -> pod.stage() == Stage.ENDED).toList());
    }
  }

  /**
   * A device that the plugin calls unhealthy is off the node's count, so its placeholder would cost
   * a sound one. With the plugin away all are off, and the placeholder must outlast that.
   */
  private boolean keeps(NodePod pod) {
    return pod.isActive()
        && !pod.deleted()
        && look.devicesOf(pod).stream()
            .filter(device -> look.isCovered(device, target))
            .anyMatch(
                it -> kubelet.allocatable().contains(it) || kubelet.count(it.resource()) == 0);
  }

  private boolean maySeek(String resource) {
    if (target.failure() != null || look.draining()) {
      plan.stuck("no placeholder is made while the node is cordoned or drained");
    } else if (!hasImage) {
      plan.stuck("placeholders need the setting kubernetes.placeholder-image");
    } else if (free(resource) + look.pods().stream().filter(NodePod::isActive).count()
        > look.mostPods()) {
      plan.stuck("the node has no room for a placeholder on each free " + resource);
    } else {
      return true;
    }
    return false;
  }

  private boolean isBroken(NodePod spare) {
    boolean admitted = spare.isActive() && spare.stage() != Stage.BOUND;
    return spare.deleted() || (admitted && look.devicesOf(spare).isEmpty());
  }

  /** A pod that is bound and not admitted would be refused if placeholders took what is free. */
  private boolean isChanging(String resource) {
    return look.isAdmitting(resource)
        || kubelet.allocations().stream()
            .filter(it -> it.device().resource().equals(resource))
            .anyMatch(it -> look.pods().stream().noneMatch(pod -> pod.has(it) && pod.isActive()));
  }

  private long free(String resource) {
    Set<Device> taken = new HashSet<>();
    kubelet.allocations().forEach(allocation -> taken.add(allocation.device()));
    long free =
        kubelet.allocatable().stream()
            .filter(device -> device.resource().equals(resource) && !taken.contains(device))
            .count();
    return free - look.pods().stream().mapToLong(pod -> look.unlisted(pod, resource)).sum();
  }

  /** The refused ones stay until the next round, since they are the only count of the rounds. */
  private void seek(String resource, List<NodePod> refused) {
    if (refused.stream().anyMatch(this::isBackingOff)) {
      plan.stuck("the kubelet refuses the placeholders");
      return;
    }
    int attempt = refused.stream().mapToInt(NodePod::attempt).max().orElse(0) + 1;
    plan.steps.addAll(Collections.nCopies((int) free(resource), new Step.Hold(resource, attempt)));
    refused.forEach(this::delete);
    plan.await(SEEKING);
  }

  private boolean isBackingOff(NodePod refused) {
    long seconds = Math.min(LONGEST_BACKOFF_SECONDS, 1L << Math.min(refused.attempt(), 16));
    return refused.attempt() > 2
        && Clock.areWithin(Duration.ofSeconds(seconds), refused.created(), look.now());
  }

  private void delete(NodePod pod) {
    if (look.mayEnd(pod)) {
      plan.steps.add(new Step.DeletePod(pod.name()));
    } else {
      plan.await(SEEKING);
    }
  }
}
