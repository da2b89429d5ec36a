package gpukeeper.host.pods;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.GpuProcess;
import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.Parts;
import gpukeeper.jobs.Job;
import gpukeeper.jobs.Job.Holding;
import gpukeeper.scheduler.kubernetes.PodJobs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PodsTest {
  private static final String UID = "0f3b6c1e-7a52-4d09-9c84-5e2d1b7a6f30";
  private static final String ID = "ab12".repeat(16);
  private static final Pod NAMED = new Pod(UID, "vision", "train-0", "main-1");

  private static final List<GpuRef> GPUS =
      List.of(new GpuRef("A", 0, null, 0, List.of()), new GpuRef("B", 1, null, 1, List.of()));

  private final Map<String, Parts> parts = new HashMap<>();
  private Path root;
  private Pods pods;

  @BeforeEach
  void twoProcessesOfAPodAndOneOther(@TempDir Path folder) throws IOException {
    root = folder;
    pods = new Pods(root);
    write("proc/10/cgroup", "0::/kubepods/pod" + UID + "/" + ID + "\n");
    write("proc/11/cgroup", "0::/kubepods/pod" + UID + "/" + ID + "\n");
    write("proc/12/cgroup", "0::/user.slice\n");
  }

  private void write(String path, String text) throws IOException {
    Files.createDirectories(root.resolve(path).getParent());
    Files.writeString(root.resolve(path), text);
  }

  private void logContainer() throws IOException {
    write("var/log/containers/train-0_vision_main-1-" + ID + ".log", "");
  }

  private List<Pod> lookAt(String gpu, long... pids) {
    List<GpuProcess> processes =
        LongStream.of(pids).mapToObj(pid -> new GpuProcess(pid, 0)).toList();
    parts.put(gpu, new Parts(List.of(), List.of(), processes));
    pods.look(GPUS, uuid -> parts.getOrDefault(uuid, Parts.NONE), 0);
    return pods.on(gpu);
  }

  @Test
  void namesEachContainerOnceAndOnlyOnItsGpu() throws IOException {
    logContainer();
    write("var/log/containers/train-0_vision_sidecar-" + "cd34".repeat(16) + ".log", "");
    assertThat(lookAt("A", 10, 11, 12, 99)).containsExactly(NAMED);
    assertThat(pods.on("B")).isEmpty();
    assertThat(lookAt("A", 12)).isEmpty();
  }

  @Test
  void readsALogNameThatTheKubeletCutOff() throws IOException {
    String name = "p".repeat(200);
    write("var/log/containers/" + (name + "_vision_main-" + ID).substring(0, 251) + ".log", "");
    assertThat(lookAt("A", 10)).containsExactly(new Pod(UID, "vision", name, "main"));
  }

  @Test
  void aPodsFolderNamesTheContainerOnlyIfThereIsOne() throws IOException {
    write("var/log/pods/vision_train-0_" + UID + "/main-1/0.log", "");
    assertThat(lookAt("A", 10)).containsExactly(NAMED);
    write("var/log/pods/vision_train-0_" + UID + "/sidecar/0.log", "");
    assertThat(new LogNames(root).of(new Cgroup(UID, ID)))
        .isEqualTo(new Pod(UID, "vision", "train-0", ""));
  }

  @Test
  void givesTheUidUntilTheNamesTurnUp() throws IOException {
    assertThat(lookAt("A", 10)).containsExactly(new Pod(UID, "", "", ""));
    logContainer();
    for (int look = 0; look < 10; look++) {
      lookAt("A", 10);
    }
    assertThat(pods.on("A")).containsExactly(NAMED);
  }

  @Test
  void aSilentGpuKeepsItsPodUntilTheProcessEnds() throws IOException {
    logContainer();
    lookAt("A", 10);
    parts.remove("A");
    lookAt("B");
    assertThat(pods.on("A")).containsExactly(NAMED);
    Files.delete(root.resolve("proc/10/cgroup"));
    lookAt("B");
    assertThat(pods.on("A")).isEmpty();
  }

  @Test
  void isExpectedOnlyOnKubernetes() throws IOException {
    assertThat(pods.expected(Map.of())).isFalse();
    assertThat(pods.expected(Map.of("KUBERNETES_SERVICE_HOST", "127.0.0.1"))).isTrue();
    logContainer();
    assertThat(pods.expected(Map.of())).isTrue();
  }

  @Test
  void aPodIsOneJobForAsLongAsItHasAProcess() throws IOException {
    logContainer();
    PodJobs jobs = new PodJobs(pods, List.of(), 0);
    lookAt("A", 10, 12);
    List<Job> first = jobs.running(0);
    String key = first.get(0).key();
    assertThat(new PodJobs(pods, first, 9).running(9)).isEqualTo(first);

    lookAt("B", 11);
    lookAt("A", 12);
    List<Holding> both = List.of(new Holding("A"), new Holding("B"));
    assertThat(jobs.running(1))
        .containsExactly(
            Job.running(
                "kubernetes",
                key,
                new Job.Names("train-0", "vision", "", "vision", "", UID),
                both,
                0));
    assertThat(jobs.jobOf(11)).contains(key);
    assertThat(jobs.jobOf(12)).isEmpty();

    lookAt("B");
    assertThat(jobs.running(2)).isEmpty();
    lookAt("A", 10);
    assertThat(jobs.running(3).get(0).key()).isNotEqualTo(key);
  }
}
