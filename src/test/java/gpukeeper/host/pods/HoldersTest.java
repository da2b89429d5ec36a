package gpukeeper.host.pods;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.GpuProcess;
import gpukeeper.gpu.GpuRef;
import gpukeeper.gpu.MigInstance;
import gpukeeper.gpu.Parts;
import gpukeeper.gpu.Readings;
import gpukeeper.host.pods.Kubelet.Answer;
import gpukeeper.jobs.Job;
import gpukeeper.jobs.Job.Holding;
import gpukeeper.scheduler.kubernetes.PodJobs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributeView;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Pods by allocation, as jobs. */
class HoldersTest {
  private static final String A = "GPU-a";
  private static final String B = "GPU-b";
  private static final List<GpuRef> GPUS =
      List.of(new GpuRef(A, 0, null, 0, List.of()), new GpuRef(B, 1, null, 1, List.of()));
  private static final List<MigInstance> INSTANCES =
      List.of(instance(1, "1g.10gb"), instance(2, "1g.10gb"), instance(3, "1g.10gb+me"));
  private static final Allocation WEB = given("web-0", A);

  private final Map<String, Parts> parts = new HashMap<>();
  private Path root;
  private Pods pods;
  private PodJobs jobs;
  private List<Job> running = List.of();
  private long now;
  private long connection;

  @BeforeEach
  void start(@TempDir Path folder) {
    root = folder;
    restartDaemon();
  }

  private void restartDaemon() {
    pods = new Pods(root);
    pods.awaitKubelet();
    jobs = new PodJobs(pods, running, now);
    connection++;
  }

  private static MigInstance instance(int id, String profile) {
    return new MigInstance("MIG-" + id, "NVIDIA H100 MIG " + profile, id, 0, Readings.NONE);
  }

  private static Allocation given(String pod, String id) {
    String pool = id.startsWith("gpu-") ? "node1" : "";
    return new Allocation("vision", pod, "main", new Device("nvidia.com/gpu", id, pool));
  }

  private static String uid(int n) {
    return "0f3b6c1e-7a52-4d09-9c84-5e2d1b7a6f3" + n;
  }

  /** The container of pod number {@code n} starts, as process {@code n}. */
  private void runs(String pod, int n) throws IOException {
    String id = Integer.toString(n).repeat(64);
    Path link =
        Files.createSymbolicLink(
            Files.createDirectories(root.resolve("var/log/containers"))
                .resolve(pod + "_vision_main-" + id + ".log"),
            Path.of("/var/log/pods/vision_" + pod + "_" + uid(n) + "/main/0.log"));
    Files.getFileAttributeView(link, BasicFileAttributeView.class, LinkOption.NOFOLLOW_LINKS)
        .setTimes(FileTime.fromMillis(n * 1000L), null, null);
    Files.writeString(
        Files.createDirectories(root.resolve("proc/" + n)).resolve("cgroup"),
        "0::/kubepods/pod" + uid(n) + "/" + id + "\n");
  }

  private void exits(int n) throws IOException {
    Files.delete(root.resolve("proc/" + n + "/cgroup"));
  }

  private void has(String gpu, List<MigInstance> instances, GpuProcess... processes) {
    parts.put(gpu, new Parts(List.of(), instances, List.of(processes)));
  }

  private List<Job> answers(Allocation... allocations) {
    now += Duration.ofSeconds(2).toNanos();
    pods.take(new Answer(List.of(allocations), connection, now));
    return silentFor(0);
  }

  private List<Job> silentFor(int seconds) {
    now += Duration.ofSeconds(seconds).toNanos();
    pods.missKubelet();
    pods.look(GPUS, uuid -> parts.getOrDefault(uuid, Parts.NONE), now);
    if (pods.isSettled()) {
      running = jobs.running(now);
    }
    return running;
  }

  @Test
  void anIdlePodIsOneJobFromBeforeItsContainerStarts() throws IOException {
    Job job = answers(WEB).get(0);
    assertThat(job.names()).isEqualTo(new Job.Names("web-0", "vision", "", "vision", "", ""));
    assertThat(job.gpus()).containsExactly(new Holding(A));

    runs("web-0", 1);
    assertThat(answers(WEB)).map(Job::key).containsExactly(job.key());
    assertThat(running.get(0).names().globalId()).isEqualTo(uid(1));
    assertThat(pods.on(A)).containsExactly(new Pod(uid(1), "vision", "web-0", "main"));
    assertThat(answers()).isEmpty();
    assertThat(pods.on(A)).isEmpty();
  }

  @Test
  void processesGoToTheirPodsWithAnAllocationOrWithout() throws IOException {
    runs("web-0", 1);
    runs("stray", 2);
    has(A, List.of(), new GpuProcess(1, 0), new GpuProcess(2, 0));
    has(B, List.of(), new GpuProcess(1, 0));
    answers(given("web-0", A + "::3"));

    assertThat(running).map(job -> job.names().id()).containsExactly("web-0", "stray");
    assertThat(running).map(Job::gpus).containsOnly(List.of(new Holding(A)));
    assertThat(jobs.jobOf(1)).contains(running.get(0).key());
    assertThat(jobs.jobOf(2)).contains(running.get(1).key());
    assertThat(pods.on(A))
        .containsExactly(
            new Pod(uid(1), "vision", "web-0", "main", "", "3"),
            new Pod(uid(2), "vision", "stray", "main"));
    assertThat(pods.on(B)).map(Pod::name).containsExactly("web-0");
  }

  @Test
  void aNameThatIsUsedAgainIsANewJob() throws IOException {
    runs("web-0", 1);
    Job first = answers(WEB).get(0);

    // Between two answers, and on the same card.
    runs("web-0", 2);
    Job second = answers(WEB).get(0);
    assertThat(second.names().globalId()).isEqualTo(uid(2));

    // Only the logs of the earlier ones are there yet.
    answers();
    Job third = answers(WEB).get(0);
    assertThat(third.names().globalId()).isEmpty();
    runs("web-0", 3);
    assertThat(answers(WEB)).map(Job::key).containsExactly(third.key());

    Job fourth = answers(given("web-0", B)).get(0);
    assertThat(fourth.gpus()).containsExactly(new Holding(B));
    assertThat(List.of(first, second, third, fourth)).map(Job::key).doesNotHaveDuplicates();
  }

  @Test
  void aKubeletsRestartEndsOnlyThePodsThatItNoLongerHas() {
    List<Job> both = answers(WEB, given("done", B));
    assertThat(silentFor(300)).isEqualTo(both);
    connection++;
    assertThat(answers()).isEqualTo(both);
    assertThat(answers(WEB)).isEqualTo(both);
    answers(WEB);
    assertThat(answers(WEB)).map(job -> job.names().id()).containsExactly("web-0");

    connection++;
    assertThat(answers(given("next", A))).map(job -> job.names().id()).containsExactly("next");
  }

  @Test
  void withoutTheKubeletAPodLastsAsLongAsItsProcessesOrElseAWhile() throws IOException {
    runs("web-0", 1);
    answers(WEB, given("unseen", B));
    assertThat(silentFor(601)).map(job -> job.names().id()).containsExactly("web-0");

    // A kubelet that cannot reach the API server lists nothing.
    connection++;
    answers();
    silentFor(3600);
    assertThat(answers()).hasSize(1);
    exits(1);
    assertThat(answers()).isEmpty();
  }

  @Test
  void theDaemonsRestartGoesOnWithTheSameJobs() {
    List<Job> before = answers(WEB, given("db-0", B));
    restartDaemon();
    answers();
    assertThat(pods.isSettled()).isFalse();
    assertThat(pods.on(A)).isEmpty();
    assertThat(answers(WEB, given("db-0", B))).isEqualTo(before);
    assertThat(pods.isSettled()).isTrue();

    restartDaemon();
    assertThat(silentFor(21)).isEmpty();
  }

  @Test
  void aPodThatWasReplacedWhileNoDaemonRanIsANewJob() throws IOException {
    runs("web-0", 1);
    String key = answers(WEB).get(0).key();
    restartDaemon();
    runs("web-0", 2);
    assertThat(answers(WEB)).map(Job::key).hasSize(1).doesNotContain(key);
  }

  @Test
  void aJobThatWasSavedByItsProcessGoesOnByItsAllocation() throws IOException {
    runs("web-0", 1);
    Job.Names names = new Job.Names("web-0", "vision", "", "vision", "", uid(1));
    String key = "kubernetes/" + uid(1) + "/4242";
    Job.Names asSaved = new Job.Names("web-0", "vision", "", "", "", "");
    running = List.of(Job.running("kubernetes", key, asSaved, List.of(new Holding(A)), -5));
    restartDaemon();
    has(A, INSTANCES);
    assertThat(answers(given("web-0", "MIG-2")))
        .containsExactly(
            Job.running("kubernetes", key, names, List.of(new Holding(A, "MIG-2")), -5));
  }

  @Test
  void anInstanceKeepsItsCardWhenThatIsLost() {
    has(A, INSTANCES);
    answers();
    parts.remove(A);
    Allocation[] given = {given("web-0", "MIG-1"), given("gke", "nvidia0/gi2/vgpu1")};
    List<Job> before = answers(given);
    assertThat(before)
        .flatMap(Job::gpus)
        .containsExactlyInAnyOrder(new Holding(A, "MIG-1"), new Holding(A, "MIG-2"));

    restartDaemon();
    assertThat(answers(given)).containsExactlyInAnyOrderElementsOf(before);
    assertThat(pods.on(A)).map(Pod::migUuid).containsExactlyInAnyOrder("MIG-1", "MIG-2");
  }

  @Test
  void aClaimedInstanceIsKnownByItsProfileItsProcessOrWhatIsLeft() throws IOException {
    runs("busy", 1);
    has(A, INSTANCES);
    Allocation[] given = {
      given("busy", "gpu-0-mig-1g10gb-19-0"),
      given("sharer", "gpu-0-mig-1g10gb-19-0"),
      given("idle", "gpu-0-mig-1g10gb-19-1"),
      given("video", "gpu-0-mig-1g10gb-me-20-6")
    };
    answers(given);
    assertThat(instances())
        .isEqualTo(Map.of("busy", "", "sharer", "", "idle", "", "video", "MIG-3"));

    has(A, INSTANCES, new GpuProcess(1, 0, 0, 2, 0));
    answers(given);
    answers(given);
    assertThat(instances())
        .isEqualTo(Map.of("busy", "MIG-2", "sharer", "MIG-2", "idle", "MIG-1", "video", "MIG-3"));
    assertThat(running)
        .flatMap(Job::gpus)
        .hasSize(4)
        .allMatch(it -> it.toString().contains("MIG-"));
  }

  private Map<String, String> instances() {
    Map<String, String> byPod = new HashMap<>();
    pods.on(A).forEach(pod -> byPod.put(pod.name(), pod.migUuid()));
    return byPod;
  }
}
