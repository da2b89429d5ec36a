package gpukeeper.host.pods;

import gpukeeper.gpu.GpuProcess;
import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.Parts;
import gpukeeper.host.pods.Kubelet.Answer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Which pods were given each GPU, and which have a process on it. One thread looks; any may ask
 * what it found, and never waits.
 */
public final class Pods {
  /** A name that is missing is looked for again after so many looks. */
  private static final int LOOKS_BETWEEN_RETRIES = 10;

  /** A pod's process on a GPU. */
  public record Use(Place place, long pid, Pod pod) {}

  private final ProcessCgroups cgroups;
  private final LogNames names;
  private final Cards cards = new Cards();
  private final Holders holders;
  private Map<Cgroup, Pod> known = Map.of();
  private List<Use> uses = List.of();
  private boolean settled;
  private long looks;
  private volatile boolean awaitsKubelet;
  private volatile @Nullable Answer answer;
  private volatile Map<String, List<Pod>> byGpu = Map.of();
  private volatile List<Allocation> unplaced = List.of();

  public Pods(Path sysRoot) {
    cgroups = new ProcessCgroups(sysRoot.resolve("proc"));
    names = new LogNames(sysRoot);
    holders = new Holders(names, cgroups);
  }

  /** Whether a kubelet has run here, or this daemon is in a pod itself. */
  public boolean expected(Map<String, String> environment) {
    return environment.containsKey("KUBERNETES_SERVICE_HOST") || names.exist();
  }

  /** Whether the node shows the logs of any container. */
  public boolean haveLogs() {
    return !names.links().isEmpty();
  }

  /** The containers on that GPU at the last look, once for each MIG instance and replica. */
  public List<Pod> on(String uuid) {
    return byGpu.getOrDefault(uuid, List.of());
  }

  /** The allocations whose devices fit none of the cards. */
  public List<Allocation> unplaced() {
    return unplaced;
  }

  /** For the thread that looks. */
  public List<Use> uses() {
    return uses;
  }

  /** For the thread that looks. */
  public List<Holder> holders() {
    return holders.present().stream().map(Held::holder).toList();
  }

  /** Whether a pod that the last look did not find can be taken to be gone. */
  public boolean isSettled() {
    return settled;
  }

  /** Takes a pod that held GPUs before the daemon's restart. Returns its serial. */
  public long resume(String uid, String namespace, String name, List<Place> places, long now) {
    return holders.resume(uid, namespace, name, places, now);
  }

  void awaitKubelet() {
    awaitsKubelet = true;
  }

  void take(Answer latest) {
    answer = latest;
    awaitsKubelet = false;
  }

  void missKubelet() {
    awaitsKubelet = false;
  }

  /** Call it about once a second. */
  public void look(List<GpuRef> gpus, Function<String, Parts> parts, long now) {
    boolean asked = !awaitsKubelet;
    cards.update(gpus, parts);
    readProcesses(gpus, parts);
    holders.update(answer, cards, uses, now);
    settled = asked && holders.isSettled();

    Map<String, List<Pod>> found = new HashMap<>();
    for (Held held : holders.present()) {
      held.containers((gpu, pod) -> found.computeIfAbsent(gpu, key -> new ArrayList<>()).add(pod));
    }
    for (Use use : uses) {
      List<Pod> there = found.computeIfAbsent(use.place().gpu(), key -> new ArrayList<>());
      if (there.stream().noneMatch(pod -> covers(pod, use.pod()))) {
        there.add(use.pod());
      }
    }
    found.replaceAll((gpu, there) -> there.stream().distinct().toList());
    byGpu = found;
    unplaced = holders.present().stream().flatMap(Held::unplaced).toList();
  }

  /** Whether {@code listed} says all that a process of {@code user} does. */
  private static boolean covers(Pod listed, Pod user) {
    return listed.uid().equals(user.uid())
        && (user.container().isEmpty() || user.container().equals(listed.container()))
        && (user.migUuid().isEmpty() || user.migUuid().equals(listed.migUuid()));
  }

  private void readProcesses(List<GpuRef> gpus, Function<String, Parts> parts) {
    boolean retry = ++looks % LOOKS_BETWEEN_RETRIES == 0;
    Map<Cgroup, Pod> seen = new HashMap<>();
    List<Use> found = new ArrayList<>();
    for (GpuRef gpu : gpus) {
      processes(gpu.id(), parts.apply(gpu.id()))
          .forEach(
              (pid, place) ->
                  cgroups
                      .of(pid)
                      .map(cgroup -> seen.computeIfAbsent(cgroup, unused -> named(cgroup, retry)))
                      .ifPresent(pod -> found.add(new Use(place, pid, pod.in(place)))));
    }
    known = seen;
    uses = List.copyOf(found);
  }

  /** A card that is lost or hangs lists nothing, just when it matters most whose work is on it. */
  private Map<Long, Place> processes(String gpu, Parts parts) {
    Map<Long, Place> places = new TreeMap<>();
    List<GpuProcess> processes = parts.processes();
    if (processes == null) {
      uses.stream()
          .filter(use -> use.place().gpu().equals(gpu))
          .forEach(use -> places.put(use.pid(), use.place()));
    } else {
      processes.forEach(process -> places.put(process.pid(), cards.of(process, gpu)));
    }
    return places;
  }

  private Pod named(Cgroup cgroup, boolean retry) {
    Pod earlier = known.get(cgroup);
    return earlier == null || (retry && earlier.container().isEmpty()) ? names.of(cgroup) : earlier;
  }
}
