package gpukeeper.system.slurm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import gpukeeper.scheduler.slurm.jobs.JobHooksConfig;
import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.Sandbox;
import gpukeeper.system.rig.SlurmCluster;
import gpukeeper.testing.StandIn;
import gpukeeper.testing.StandInGpu;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Jobs on a real cluster with slurmdbd. It has two slurmds, each with a daemon of its own that runs
 * as bob. Neither the minors nor gres.conf follow NVML's order.
 */
@Execution(ExecutionMode.CONCURRENT)
@Order(1)
class SlurmJobsIT {
  private static final Duration PATIENCE = Duration.ofSeconds(100);
  private static final List<Integer> FILES = List.of(3, 1, 0, 2, 5, 4);
  private static final String WORK =
      "echo $SLURM_JOB_GPUS $$ > started-$SLURM_JOB_ID; flock -s /run/finish true";
  private static final String NODES =
      """
      DebugFlags=NO_CONF_HASH
      NodeName=node2 NodeAddr=127.0.0.1 Port=6820 CPUs=32 RealMemory=32000 Gres=gpu:rtx8000:6
      PartitionName=both Nodes=node[1-2] MaxTime=INFINITE
      Prolog=/bin/true
      Epilog=/bin/true
      """;

  private StandIn nvml;
  private SlurmCluster cluster;

  @ParameterizedTest
  @EnumSource(DebianRoot.class)
  void jobsAreAccountedForAndReachSacct(DebianRoot root, @TempDir Path dir)
      throws IOException, InterruptedException {
    nvml = StandIn.withGpus(dir, 6);
    for (int i = 0; i < 6; i++) {
      nvml.gpu(i).minor((i + 2) % 6).watts(100 + 20 * i).utilization(80).memoryUsedMib(1000 + i);
    }
    String hooks = JobHooksConfig.of(Path.of(Sandbox.TREE), Path.of("/run/gk1"));
    try (SlurmCluster started =
        SlurmCluster.start(root, 6, NODES + hooks, SlurmJobsIT::prepare, dir)) {
      cluster = started;
      cluster.run("chown", "-R", "bob", dir.toString()).text();
      check();
    }
  }

  private static void prepare(SlurmCluster cluster) {
    cluster.addDatabase();
    cluster.edit(
        "slurm.conf",
        text ->
            text.replace("GresTypes=gpu", "GresTypes=gpu,shard")
                .replaceFirst("Gres=gpu:rtx8000:6", "$0,shard:4"));
    cluster.write(
        "/etc/slurm/gres.conf",
        """
        NodeName=node[1-2] Name=gpu Type=rtx8000 File=/dev/nvidia[5,4]
        NodeName=node1 Name=shard Count=4 File=/dev/nvidia4
        Name=gpu Type=rtx8000 File=/dev/nvidia[3,1,0,2]
        """);
  }

  private void check() throws IOException, InterruptedException {
    NodeDaemons.addSecondNode(cluster);
    NodeDaemons daemons = new NodeDaemons(cluster, nvml, true);
    Process first = daemons.start(1);
    Process second = daemons.start(2);
    Process gate = inside("root", "sh", "-c", "exec 9>/run/finish; flock 9; exec sleep 999");
    cluster.await(
        "the gate",
        PATIENCE,
        () -> cluster.run("flock", "-n", "/run/finish", "true").status() != 0);

    String shardA = cluster.submit(WORK, "--gres=shard:1");
    String shardB = cluster.submit(WORK, "--gres=shard:2");
    StandInGpu shared = cardOf(shardA);
    assertThat(shared.uuid()).as("the card of /dev/nvidia4").isEqualTo(nvml.gpu(2).uuid());
    shared.runs(Long.parseLong(started(shardA)[1])).smPercent(60).memoryMib(600);
    shared.runs(Long.parseLong(started(shardB)[1])).smPercent(20).memoryMib(200);
    String array = cluster.submit(WORK, "--gres=gpu:1", "--array=1-2");
    String quoted = cluster.submit(WORK, "--gres=gpu:1");
    String requeued = cluster.submit(WORK, "--gres=gpu:1");
    String wide = cluster.submit("srun sh -c '" + WORK + "'", "--gres=gpu:1", "-N2", "-pboth");
    cluster
        .run("sbatch", "--gres=gpu:1", "-wnode2", "-pboth", "--comment=keeps 2", "--wrap=true")
        .text();
    // The last task of an array has the array's own number.
    StandInGpu ofLastTask = cardOf(array);
    comment(array + "_1", "site note|kept");
    comment(quoted, "{\"site\": 1}");

    JobsAre all = jobs -> jobs.size() == 7 && find(jobs, array + "_2").size() == 1;
    JsonObject task = find(awaitJobs("seven jobs", all), array + "_2").get(0);
    assertThat(task.get("owner").getAsString()).isEqualTo("alice");
    assertThat(cluster.run("grep", "-rl", "user=alice", "/run/gk1/slurm").text()).contains(".job");
    assertThat(cluster.runAs("alice", "grep", "-rls", "alice", "/run/gk1").out()).isEmpty();
    assertThat(task.getAsJsonArray("gpus").get(0).getAsString()).isEqualTo(ofLastTask.uuid());
    assertThat(cluster.get(19401, "/metrics").body()).contains("job_id=\"" + array + "_2\"");
    awaitJobs("each shard's own load", jobs -> usage(jobs, shardA) > 1.5 * usage(jobs, shardB));

    cluster.run("scontrol", "requeue", requeued).text();
    cluster.await("the requeue", PATIENCE, () -> cluster.jobState(requeued).equals("PENDING"));
    // slurmd counts in whole seconds, and refuses a run that starts as the last one is revoked.
    Thread.sleep(3000);
    cluster.run("scontrol", "update", "job=" + requeued, "starttime=now").text();
    first.destroyForcibly().waitFor();
    daemons.start(1);
    awaitJobs(
        "both runs", jobs -> find(jobs, requeued).size() == 2 && find(jobs, wide).size() == 1);

    cluster.stopDaemon("slurmdbd");
    gate.destroy();
    for (String job : List.of(shardA, shardB, quoted, requeued, wide)) {
      assertThat(cluster.awaitEnd(job, PATIENCE)).isEqualTo("COMPLETED");
    }
    cluster.await(
        "node2's figures",
        PATIENCE,
        () -> !cluster.run("ls", "/run/gk2/slurm-usage").out().isEmpty());
    cluster.startDaemon("slurmdbd");

    // From here on, node2's daemon hangs.
    new ProcessBuilder("kill", "-STOP", "" + Sandbox.program(second).pid()).start().waitFor();
    String unseen = cluster.submit("true", "--gres=gpu:1", "-wnode2", "-pboth");
    assertThat(cluster.awaitEnd(unseen, PATIENCE)).isEqualTo("COMPLETED");

    List<JsonObject> done =
        awaitJobs(
            "all to end", jobs -> jobs.stream().noneMatch(job -> job.get("end").isJsonNull()));
    JsonObject last = find(done, array + "_2").get(0);
    int place = nvml.gpus().stream().map(StandInGpu::uuid).toList().indexOf(ofLastTask.uuid());
    double joules = last.get("energy_joules").getAsDouble();
    assertThat(joules)
        .isCloseTo((100 + 20 * place) * last.get("seconds").getAsDouble(), withinPercentage(15));
    assertThat(find(done, wide).get(0).get("global_id").getAsString()).isEqualTo("rig:" + wide);
    assertThat(last.get("complete").getAsBoolean()).as("seen through a restart").isFalse();

    assertThat(awaitComment(array + "_2", "AdminComment", "node=node1"))
        .matches(
            "gpukeeper\\[node=node1 run=0 gpus=1 usage=0.80 memory_mb=%d energy_j=%d seen=\\d\\d?%% [^]]* v=2]"
                .formatted(1000 + place, Math.round(joules)));
    assertThat(awaitComment(array + "_1", "SystemComment", "node=node1"))
        .matches("gpukeeper\\[[^]]*]");
    assertThat(awaitComment(array + "_1", "AdminComment", "site")).isEqualTo("site note|kept");
    assertThat(awaitComment(quoted, "SystemComment", "node=node1")).contains("usage=0.80");
    assertThat(awaitComment(quoted, "AdminComment", "site")).isEqualTo("{\"site\": 1}");
    assertThat(awaitComment(shardA, "AdminComment", "node=node1")).contains("shared=1");
    awaitComment(requeued, "AdminComment", "node=node1 run=1 gpus=1");
    awaitComment(wide, "AdminComment", "node=node1 run=0 gpus=1", "node=node2 run=0 gpus=1");
    awaitComment(unseen, "AdminComment", "gpukeeper[node=node2 run=0 seen=0%]");
    assertThat(cluster.run("cat", "/home/bob/state2/jobs.jsonl").text())
        .as("node2's jobs, of which a placeholder is none")
        .contains("alice", "\"rig:" + wide + "\"")
        .doesNotContain("root");
    assertThat(cluster.run("sinfo", "-h", "-pboth", "-o%T").text()).isEqualTo("idle");
  }

  private Process inside(String user, String... command) throws IOException {
    List<String> words = new ArrayList<>(cluster.commandPrefix(user, nvml.environment()));
    words.addAll(List.of(command));
    return new ProcessBuilder(words)
        .redirectErrorStream(true)
        .redirectOutput(
            ProcessBuilder.Redirect.appendTo(cluster.logFolder().resolve("gpukeeper.log").toFile()))
        .start();
  }

  /** Slurm's index of the job's GPU, and its pid. */
  private String[] started(String job) {
    String file = "/home/alice/started-" + job;
    cluster.await("job " + job, PATIENCE, () -> cluster.run("test", "-s", file).status() == 0);
    return cluster.run("cat", file).text().split(" ", -1);
  }

  private StandInGpu cardOf(String job) {
    int minor = FILES.get(Integer.parseInt(started(job)[0]));
    return nvml.gpu((minor + 4) % 6);
  }

  private void comment(String job, String text) {
    cluster.run("scontrol", "update", "job=" + job, "admincomment=" + text).text();
  }

  private interface JobsAre extends Predicate<List<JsonObject>> {}

  private List<JsonObject> jobs() {
    return cluster.accountedJobs(19401);
  }

  private List<JsonObject> awaitJobs(String what, JobsAre wanted) {
    cluster.await(what, PATIENCE, () -> wanted.test(jobs()));
    return jobs();
  }

  private static List<JsonObject> find(List<JsonObject> jobs, String id) {
    return jobs.stream().filter(job -> job.get("id").getAsString().equals(id)).toList();
  }

  private static double usage(List<JsonObject> jobs, String id) {
    JsonElement usage = find(jobs, id).get(0).get("usage");
    return usage.isJsonNull() ? Double.NaN : usage.getAsDouble();
  }

  private String awaitComment(String job, String field, String... parts) {
    String[] sacct = {"sacct", "-XnP", "--jobs=" + job, "--format=" + field};
    cluster.await(
        List.of(parts) + " in the " + field + " of " + job,
        PATIENCE,
        () -> Stream.of(parts).allMatch(cluster.run(sacct).out()::contains));
    return cluster.run(sacct).text();
  }
}
