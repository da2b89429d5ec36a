package gpukeeper.scheduler.kubernetes.fence;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.host.pods.Allocation;
import gpukeeper.host.pods.Device;
import gpukeeper.scheduler.kubernetes.fence.NodePod.Role;
import gpukeeper.scheduler.kubernetes.fence.NodePod.Stage;
import gpukeeper.scheduler.kubernetes.fence.Snapshot.Published;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A node with a full queue. Between any two requests its scheduler may fill every free GPU, its
 * kubelet may admit a pod to any of them, and a pod may end.
 */
final class FakeNode implements FencedNode {
  static final String GPUS = "nvidia.com/gpu";

  enum Route {
    PLUGIN,
    RULES,
    IGNORED_RULES,
    NO_RULES
  }

  static final class Killed extends RuntimeException {}

  static final class FakePod {
    String name = "";
    Role role = Role.OTHER;
    Stage stage = Stage.BOUND;
    boolean deleted;
    @Nullable Device device;
    Instant created = Instant.EPOCH;
    int attempt;
  }

  final Random random;
  final Route route;
  final List<Device> devices = new ArrayList<>();
  final Set<Device> unhealthy = new HashSet<>();
  final List<FakePod> pods = new ArrayList<>();
  final Set<Device> rules = new HashSet<>();

  /** The device of each of the queue's pods, by its name. */
  final Map<String, Device> given = new HashMap<>();

  NodeMarks marks = NodeMarks.NONE;
  Instant now = Instant.EPOCH;
  Snapshot.Phase phase = Snapshot.Phase.IN_SERVICE;
  boolean theirCordon;
  boolean kubeletDown;
  boolean pluginDown;
  boolean refusesPlaceholders;
  boolean operatorWaits;
  boolean podsEnd = true;
  int requestsLeft = Integer.MAX_VALUE;
  int writes;
  int refusedWork;
  private int names;

  FakeNode(long seed, Route route, int cards, int replicas) {
    random = new Random(seed);
    this.route = route;
    for (int card = 0; card < cards; card++) {
      for (int replica = 0; replica < replicas; replica++) {
        devices.add(
            route == Route.PLUGIN
                ? new Device(GPUS, "GPU-" + card + (replicas > 1 ? "::" + replica : ""), "")
                : new Device(DraApi.DRIVER, "gpu-" + card + "-mig-19-" + replica + "-1", "node1"));
      }
    }
  }

  static String card(Device device) {
    return "GPU-" + device.id().charAt(4);
  }

  List<FakePod> pods(Role role) {
    return pods.stream().filter(pod -> pod.role == role).toList();
  }

  /** Lets the cluster do all that it can. */
  void rest() {
    for (int i = 0; i < 3; i++) {
      schedule();
      List.copyOf(pods).forEach(this::advance);
    }
  }

  private void request() {
    if (requestsLeft-- <= 0) {
      throw new Killed();
    }
    if (podsEnd) {
      pods.removeIf(
          pod -> pod.role == Role.OTHER && pod.stage == Stage.RUNNING && random.nextInt(8) == 0);
    }
    schedule();
    pods.stream().takeWhile(pod -> random.nextInt(8) > 0).toList().forEach(this::advance);
  }

  private void schedule() {
    for (FakePod canary : pods(Role.CANARY)) {
      if (canary.stage == Stage.QUEUED) {
        boolean got = canary.device != null && free().contains(canary.device);
        canary.stage = got ? Stage.RUNNING : Stage.NO_DEVICE;
      }
    }
    while (!marks.shut() && !theirCordon && hasRoom()) {
      FakePod pod = add(Role.OTHER, Stage.BOUND);
      if (route != Route.PLUGIN) {
        pod.device = pick();
        given.put(pod.name, pod.device);
      }
    }
  }

  private boolean hasRoom() {
    return route == Route.PLUGIN
        ? pods.stream().filter(it -> it.stage != Stage.ENDED && it.role != Role.PLUGIN).count()
            < healthy().size()
        : !free().isEmpty();
  }

  private void advance(FakePod pod) {
    if (kubeletDown || (pod.stage != Stage.BOUND && pod.stage != Stage.ADMITTED)) {
      return;
    }
    if (pod.device != null) {
      pod.stage = Stage.RUNNING;
    } else if (free().isEmpty() || (refusesPlaceholders && pod.role == Role.PLACEHOLDER)) {
      pod.stage = Stage.ENDED;
      refusedWork += pod.role == Role.OTHER ? 1 : 0;
    } else {
      pod.stage = Stage.ADMITTED;
      pod.device = pick();
      if (pod.role == Role.OTHER) {
        given.put(pod.name, pod.device);
      }
    }
  }

  private Device pick() {
    List<Device> free = free();
    return free.get(random.nextInt(free.size()));
  }

  private List<Device> healthy() {
    return devices.stream().filter(it -> !pluginDown && !unhealthy.contains(it)).toList();
  }

  private List<Device> free() {
    return healthy().stream()
        .filter(it -> route != Route.RULES || !rules.contains(it))
        .filter(it -> pods.stream().noneMatch(pod -> it.equals(pod.device) && seen(pod).isActive()))
        .toList();
  }

  FakePod add(Role role, Stage stage) {
    FakePod pod = new FakePod();
    pod.name = "pod-" + names++;
    pod.role = role;
    pod.stage = stage;
    pod.created = now;
    pods.add(pod);
    return pod;
  }

  private NodePod seen(FakePod pod) {
    boolean wants = pod.role != Role.PLUGIN;
    return new NodePod(
        "default",
        pod.name,
        pod.role,
        pod.stage,
        pod.deleted,
        wants && route == Route.PLUGIN ? Map.of(GPUS, 1) : Map.of(),
        wants && route != Route.PLUGIN,
        pod.created,
        pod.attempt);
  }

  @Override
  public NodeMarks marks() {
    request();
    return marks;
  }

  @Override
  public Snapshot look() {
    request();
    List<NodePod> listed = pods.stream().map(this::seen).toList();
    request();
    List<Allocation> allocations = new ArrayList<>();
    for (FakePod pod : pods) {
      boolean has = pod.stage == Stage.ADMITTED || pod.stage == Stage.RUNNING;
      if (pod.device != null && has && pod.role != Role.CANARY) {
        allocations.add(new Allocation("default", pod.name, "main", pod.device));
      }
    }
    List<Device> offered = route == Route.PLUGIN ? healthy() : List.of();
    Snapshot.Dra dra =
        new Snapshot.Dra(
            healthy().stream()
                .filter(Device::isDra)
                .map(it -> new Published(it, card(it), true))
                .toList(),
            route != Route.NO_RULES,
            rules.stream().map(it -> new Snapshot.Rule(it.id(), it, true)).toList());
    return new Snapshot(
        now,
        marks,
        theirCordon || marks.cordoned(),
        phase,
        offered.isEmpty() ? Map.of() : Map.of(GPUS, offered.size()),
        110,
        listed,
        kubeletDown ? null : new Snapshot.Kubelet(allocations, offered),
        dra);
  }

  @Override
  public boolean operatorWaits() {
    return operatorWaits;
  }

  @Override
  public boolean mark(NodeMarks next) {
    request();
    if (random.nextInt(5) == 0) {
      return false;
    }
    writes++;
    marks = next;
    return true;
  }

  @Override
  public void apply(Step step) {
    request();
    writes++;
    if (step instanceof Step.Hold hold) {
      assertThat(marks.shut() || theirCordon)
          .as("shut while placeholders take what is free")
          .isTrue();
      add(Role.PLACEHOLDER, Stage.BOUND).attempt = hold.attempt();
    } else if (step instanceof Step.Canary canary) {
      add(Role.CANARY, Stage.QUEUED).device = canary.asksFor().device();
    } else if (step instanceof Step.DeletePod delete) {
      assertThat(pods.removeIf(pod -> pod.name.equals(delete.name()) && seen(pod).isOurs()))
          .isTrue();
    } else if (step instanceof Step.AddRule add) {
      assertThat(rules.add(add.device())).isTrue();
    } else if (step instanceof Step.DeleteRule delete) {
      assertThat(rules.removeIf(rule -> rule.id().equals(delete.name()))).isTrue();
    }
  }

  @Override
  public void pause(Duration time) {
    now = now.plus(time);
    request();
  }
}
