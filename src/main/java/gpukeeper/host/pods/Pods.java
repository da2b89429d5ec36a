package gpukeeper.host.pods;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import gpukeeper.gpu.GpuProcess;
import gpukeeper.gpu.Parts;
import gpukeeper.host.SmallFiles;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** Which pods have a process on each GPU. One thread looks; any may ask, and never waits. */
public final class Pods {
  private static final int CGROUP_BYTES = 16 * 1024;

  /** A name that is missing is looked for again after so many looks. */
  private static final int LOOKS_BETWEEN_RETRIES = 10;

  /** A pod's process on a GPU. */
  public record Use(String gpu, long pid, Pod pod) {}

  private final Path proc;
  private final LogNames names;
  private Map<Cgroup, Pod> known = Map.of();
  private volatile List<Use> uses = List.of();
  private long looks;

  public Pods(Path sysRoot) {
    proc = sysRoot.resolve("proc");
    names = new LogNames(sysRoot);
  }

  /** Whether a kubelet has run here, or this daemon is in a pod itself. */
  public boolean expected(Map<String, String> environment) {
    return environment.containsKey("KUBERNETES_SERVICE_HOST") || names.exist();
  }

  /** The containers on that GPU at the last look, each once. */
  public List<Pod> on(String uuid) {
    return uses.stream().filter(use -> use.gpu().equals(uuid)).map(Use::pod).distinct().toList();
  }

  public List<Use> uses() {
    return uses;
  }

  /** Reads the cgroup of each GPU process. Call it about once a second. */
  public void look(List<String> gpus, Function<String, Parts> parts) {
    boolean retry = ++looks % LOOKS_BETWEEN_RETRIES == 0;
    Map<Cgroup, Pod> seen = new HashMap<>();
    List<Use> found = new ArrayList<>();
    for (String gpu : gpus) {
      for (long pid : pids(gpu, parts.apply(gpu))) {
        cgroupOf(pid)
            .map(cgroup -> seen.computeIfAbsent(cgroup, unused -> named(cgroup, retry)))
            .ifPresent(pod -> found.add(new Use(gpu, pid, pod)));
      }
    }
    known = seen;
    uses = List.copyOf(found);
  }

  /** A card that is lost or hangs lists nothing, just when it matters most whose work is on it. */
  private List<Long> pids(String gpu, Parts parts) {
    List<GpuProcess> processes = parts.processes();
    return processes == null
        ? uses.stream().filter(use -> use.gpu().equals(gpu)).map(Use::pid).toList()
        : processes.stream().map(GpuProcess::pid).sorted().toList();
  }

  private Pod named(Cgroup cgroup, boolean retry) {
    Pod earlier = known.get(cgroup);
    return earlier == null || (retry && earlier.container().isEmpty()) ? names.of(cgroup) : earlier;
  }

  private Optional<Cgroup> cgroupOf(long pid) {
    byte[] text = SmallFiles.bytes(proc.resolve(pid + "/cgroup"), CGROUP_BYTES);
    return Cgroup.parse(new String(text, ISO_8859_1));
  }
}
