package gpukeeper.system.slurm;

import static org.assertj.core.api.Assertions.assertThat;

import gpukeeper.gpu.GpuRef;
import gpukeeper.scheduler.slurm.jobs.JobHooksConfig;
import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.GatedJobs;
import gpukeeper.system.rig.Sandbox;
import gpukeeper.system.rig.SlurmCluster;
import gpukeeper.testing.StandIn;
import gpukeeper.testing.StandInGpu;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What a job learns of its GPU's failure, with accounting alone: nothing fences. */
@Execution(ExecutionMode.CONCURRENT)
@Order(1)
class FailedGpuOutputIT {
  private static final Duration PATIENCE = Duration.ofMinutes(3);
  private static final String OWN_WORDS = "its own words\n";

  private StandIn nvml;
  private SlurmCluster cluster;
  private GatedJobs gates;
  private boolean database;

  @ParameterizedTest
  @EnumSource(DebianRoot.class)
  void aJobIsToldInItsOutputAndInSacct(DebianRoot root, @TempDir Path shared) throws Exception {
    database = true;
    play(root, shared);
  }

  @ParameterizedTest
  @EnumSource(DebianRoot.class)
  @Tag("long")
  void itsOutputNeedsNoDatabase(DebianRoot root, @TempDir Path shared) throws Exception {
    play(root, shared);
  }

  private void play(DebianRoot root, Path shared) throws IOException, InterruptedException {
    nvml = StandIn.withGpus(shared, 4);
    gates = new GatedJobs(shared, "$SLURM_JOB_GPUS");
    String hooks = JobHooksConfig.of(Path.of(Sandbox.TREE), Path.of("/run/gk"));
    try (SlurmCluster started =
        SlurmCluster.start(
            root, 4, hooks, database ? SlurmCluster::addDatabase : it -> {}, shared)) {
      cluster = started;
      startDaemon(shared);
      String victim = submit("victim", "--array=7", "-Jtrain", "-oout", "-e%x %A_%a.%N.err") + "_7";
      String buggy = submit("buggy");
      String requeued = submit("requeued");
      String linked = submit("linked", "-olinked");
      StandInGpu lost = gpu("victim");
      StandInGpu broken = gpu("requeued");
      gpu("buggy").raisesXid(31);
      gpu("linked").raisesXid(48);
      broken.raisesXid(48);
      cluster.write("/etc/roots", "");
      cluster.runAs("alice", "ln", "-sf", "/etc/roots", "linked").text();

      gates.end("victim", 1);
      lost.fallsOffTheBus();
      gates.end("buggy", 1);
      gates.end("linked", 1);
      cluster.run("scontrol", "requeue", requeued).text();

      awaitText("train " + victim + ".node1.err", OWN_WORDS + sentence(lost, "lost"));
      aRequeueDoesNotWipeIt(requeued, broken);
      cluster.await(
          "all to be handed over",
          PATIENCE,
          () -> run("ls", "-I*.freed", "/run/gk/slurm").isEmpty());

      assertThat(run("cat", "train " + victim + ".node1.err").lines()).hasSize(2);
      assertThat(cluster.output(buggy)).isEqualTo(OWN_WORDS.strip());
      assertThat(run("cat", "/etc/roots")).isEmpty();
      assertThat(run("ls")).doesNotContain("gpukeeper");
      assertThat(gpukeeper("history"))
          .contains(hit(victim), hit(linked))
          .doesNotContain(hit(buggy));
      if (database) {
        assertThat(comments(victim)).matches(entry(0, lost, "lost"));
        assertThat(comments(buggy)).contains("seen=").doesNotContain("fa");
        assertThat(comments(requeued)).containsPattern(entry(0, broken, "xid-48"));
      }
    }
  }

  private static String hit(String job) {
    return " " + job + " (alice)";
  }

  private void aRequeueDoesNotWipeIt(String job, StandInGpu broken) {
    String output = "slurm-" + job + ".out";
    awaitText(output, "(?s).*" + sentence(broken, "xid-48"));
    gpukeeper("release " + broken.uuid());
    // So that it gets the released card again.
    for (int i = 0; i < 4; i++) {
      submit("filler" + i);
    }
    for (int i = 0; i < 4; i++) {
      if (gpu("filler" + i).uuid().equals(broken.uuid())) {
        gates.end("filler" + i, 0);
      }
    }
    gates.reset("requeued");
    cluster.run("scontrol", "update", "job=" + job, "starttime=now").text();
    gates.awaitStart("requeued");
    assertThat(cluster.output(job)).as("emptied by Slurm").isEqualTo(OWN_WORDS.strip());
    gates.end("requeued", 0);
    awaitText(output, OWN_WORDS + sentence(broken, "xid-48"));
    cluster.run("scancel", "--user=alice").text();
  }

  private void startDaemon(Path shared) {
    cluster.run("chown", "-R", "bob", shared.toString()).text();
    cluster.run("install", "-d", "-o", "bob", "/run/gk").text();
    new NodeDaemons(cluster, nvml, false).start();
  }

  private String submit(String name, String... options) {
    List<String> words = new ArrayList<>(List.of(options));
    words.add("--gres=gpu:1");
    return cluster.submit("exec " + gates.command(name), words.toArray(String[]::new));
  }

  private StandInGpu gpu(String name) {
    return nvml.gpu(Integer.parseInt(gates.awaitStart(name)));
  }

  private static String sentence(StandInGpu gpu, String code) {
    return GatedJobs.sentence(GpuRef.shortId(gpu.uuid()), code);
  }

  private static String entry(int run, StandInGpu gpu, String code) {
    return "gpukeeper\\[node=node1 run=%d gpus=1 [^]]* faults=1 failed=%s/%s/[-0-9]{10}T[:0-9]{8}Z]"
        .formatted(run, GpuRef.shortId(gpu.uuid()), code);
  }

  private void awaitText(String file, String pattern) {
    cluster.await(
        pattern + " in " + file,
        PATIENCE,
        () -> Pattern.matches(pattern, cluster.runAs("alice", "cat", file).out().strip()));
  }

  private String comments(String job) {
    return run("sacct", "-XnP", "--jobs=" + job, "--format=AdminComment");
  }

  private String gpukeeper(String command) {
    String line = "gpukeeper " + command + " --run-dir /run/gk --state-dir state";
    return cluster.runAs("bob", "sh", "-c", line).text();
  }

  private String run(String... command) {
    return cluster.runAs("alice", command).text();
  }
}
