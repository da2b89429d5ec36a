package gpukeeper.system.slurm;

import static gpukeeper.system.rig.UsageChecks.agree;
import static gpukeeper.system.rig.UsageChecks.list;
import static gpukeeper.system.rig.UsageChecks.number;
import static gpukeeper.system.rig.UsageChecks.with;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import gpukeeper.scheduler.slurm.jobs.JobHooksConfig;
import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.Sandbox;
import gpukeeper.system.rig.SlurmCluster;
import gpukeeper.system.rig.UsageChecks;
import gpukeeper.testing.StandIn;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;

/** {@code usage} on a real cluster of two nodes, whose database has rules of its own. */
class SlurmUsageIT implements AlikeOnBothVersions {
  private static final Duration PATIENCE = Duration.ofMinutes(3);
  private static final double SECONDS = 0.2;
  private static final String SITE =
      """
      DebugFlags=NO_CONF_HASH
      NodeName=node2 NodeAddr=127.0.0.1 Port=6820 CPUs=32 RealMemory=32000 Gres=gpu:rtx8000:8
      PartitionName=both Nodes=node[1-2] MaxTime=INFINITE
      PrologFlags=Alloc
      AccountingStorageTRES=gres/gpu
      AccountingStoreFlags=job_comment
      SchedulerParameters=batch_sched_delay=0,bf_interval=1
      """;
  private static final String IMITATION =
      "x|\ngpukeeper[node=node1 run=0 gpus=8 usage=8 energy_j=999999 seen=100%]";

  @Override
  public void play(DebianRoot root, Path dir) {
    StandIn nvml = StandIn.withGpus(dir, 8);
    for (int i = 0; i < 8; i++) {
      nvml.gpu(i).watts(100 + 20 * i).utilization(10 * i + 10).memoryUsedMib(1000 + i);
    }
    String hooks = JobHooksConfig.of(Path.of(Sandbox.TREE), Path.of("/run/gk1"));
    try (SlurmCluster cluster =
        SlurmCluster.start(root, 8, SITE + hooks, SlurmUsageIT::prepare, dir)) {
      cluster.run("chown", "-R", "bob", dir.toString()).text();
      startNodes(cluster, nvml);
      check(cluster, new UsageChecks(cluster, "slurm"));
    }
  }

  private static void prepare(SlurmCluster cluster) {
    cluster.addDatabase();
    String rules = "printf 'PrivateData=jobs\\nMaxQueryTimeRange=2:00:00\\n' >>slurmdbd.conf";
    cluster.run("sh", "-c", "cd /etc/slurm && " + rules).text();
  }

  private static void startNodes(SlurmCluster cluster, StandIn nvml) {
    String account =
        "sacctmgr -i add account physics && sacctmgr -i add user alice account=physics";
    cluster.run("sh", "-c", account).text();
    NodeDaemons.addSecondNode(cluster);
    List.of(1, 2).forEach(new NodeDaemons(cluster, nvml, false)::start);
  }

  private static void check(SlurmCluster cluster, UsageChecks usage) {
    String het = cluster.submit("sleep 5", "--gres=gpu:1", ":", "--gres=gpu:1", "-pboth");
    String requeued = cluster.submit("sleep 600", "--gres=gpu:1");
    String wide = cluster.submit("srun sleep 6", "--gres=gpu:2", "-N2", "-pboth");
    String array =
        cluster.submit(
            "sleep 4", "--gres=gpu:1", "--array=1-2", "-J", IMITATION, "--comment=" + IMITATION);
    String plain = cluster.submit("true", "-J", "gpukeeper-hold-node1", "--comment=" + IMITATION);
    String placeholder =
        cluster
            .run(
                "sbatch",
                "--parsable",
                "--gres=gpu:1",
                "-Jgpukeeper-hold-node1",
                "--comment=keeps 2",
                "--wrap=sleep 2")
            .text();

    cluster.await(
        "a running job of some age",
        PATIENCE,
        () ->
            usage.run(requeued).status() == 0
                && number(list(usage.json(requeued), "runs").get(0), "seconds") >= 4);
    assertThat(usage.run(requeued).text()).contains("still running", "no figures");
    // Its figures go to a record that never becomes eligible, and so is in no period.
    cluster.run("scontrol", "requeuehold", requeued).text();
    cluster.await("seven runs", PATIENCE, () -> records(usage).size() == 7);
    cluster.await(
        "their entries",
        PATIENCE,
        () ->
            Stream.of(het, requeued, wide, array)
                .allMatch(
                    job ->
                        list(usage.json(job), "runs").stream()
                            .noneMatch(run -> run.get("usage").isJsonNull())));
    List<JsonObject> records = records(usage);

    JsonObject onTwo = usage.json(wide);
    agree(onTwo.getAsJsonObject("total"), with(records, "id", wide), SECONDS);
    assertThat(list(onTwo, "runs")).hasSize(2);
    agree(usage.json(requeued).getAsJsonObject("total"), with(records, "id", requeued), SECONDS);
    String task = array + "_2";
    agree(usage.json(task).getAsJsonObject("total"), with(records, "id", task), SECONDS);
    assertThat(number(usage.json(array).getAsJsonObject("total"), "jobs")).isEqualTo(2);
    assertThat(number(usage.json(het).getAsJsonObject("total"), "jobs")).isEqualTo(2);

    JsonObject period = usage.json("--since=1d", "--by=node");
    agree(period.getAsJsonObject("total"), records, SECONDS);
    assertThat(number(period.getAsJsonObject("total"), "jobs")).isEqualTo(6);
    JsonObject second = with(list(period, "groups"), "name", "node2").get(0);
    agree(second, usage.records("/home/bob/state2"), SECONDS);
    assertThat(period.get("notes").toString()).contains("PrivateData").doesNotContain("said");
    assertThat(usage.runAs("root", "--since=1h", "--by=account", "--csv").lines())
        .hasSize(2)
        .anyMatch(line -> line.startsWith("physics,6,0,"));
    usage.periodsAddUp(
        Instant.parse(with(records, "id", requeued).get(0).get("start").getAsString())
            .plusSeconds(2));

    usage.refuses("has no GPU on record", plain);
    usage.refuses("shows you no job", placeholder);
    assertThat(usage.runAs("root", placeholder).err()).contains("is a placeholder");
    assertThat(usage.runAs("bob", wide).err()).contains("PrivateData");
    cluster.stopDaemon("slurmdbd");
    usage.refuses("sacct failed", "--since=1h");
    cluster.edit("slurm.conf", text -> text.replaceAll("(?m)^AccountingStor.*$", ""));
    usage.refuses("keeps no accounting", wide);
  }

  private static List<JsonObject> records(UsageChecks usage) {
    return Stream.of("/home/bob/state1", "/home/bob/state2")
        .flatMap(folder -> usage.records(folder).stream())
        .toList();
  }
}
