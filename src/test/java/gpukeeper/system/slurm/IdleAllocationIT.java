package gpukeeper.system.slurm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.google.gson.JsonObject;
import gpukeeper.scheduler.slurm.jobs.JobHooksConfig;
import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.Sandbox;
import gpukeeper.system.rig.SlurmCluster;
import gpukeeper.testing.StandIn;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Tag;

/** Without {@code PrologFlags=Alloc}, Slurm runs no prolog until a job has a step on the node. */
@Tag("long")
class IdleAllocationIT implements AlikeOnBothVersions {
  private static final Duration PATIENCE = Duration.ofSeconds(90);
  private static final String SITE =
      """
      DebugFlags=NO_CONF_HASH
      NodeName=node2 NodeAddr=127.0.0.1 Port=6820 CPUs=32 RealMemory=32000 Gres=gpu:rtx8000:2
      PartitionName=both Nodes=node[1-2] MaxTime=INFINITE
      AuthInfo=cred_expire=5
      """;

  @Override
  public void play(DebianRoot root, Path dir) {
    StandIn nvml = StandIn.withGpus(dir, 2);
    nvml.gpus().forEach(gpu -> gpu.watts(50).utilization(0));
    String hooks = JobHooksConfig.of(Path.of(Sandbox.TREE), Path.of("/run/gk1"));
    try (SlurmCluster cluster =
        SlurmCluster.start(root, 2, SITE + hooks, SlurmCluster::addDatabase, dir)) {
      cluster.run("chown", "-R", "bob", dir.toString()).text();
      NodeDaemons.addSecondNode(cluster);
      NodeDaemons daemons = new NodeDaemons(cluster, nvml, true);
      daemons.start(1);
      daemons.start(2);

      String late = allocate(cluster, "late");
      String never = allocate(cluster, "never");
      Instant granted = Instant.now();
      cluster.await("a wait", PATIENCE, () -> Instant.now().isAfter(granted.plusSeconds(15)));
      cluster.runAs("alice", "srun", "--jobid=" + late, "sleep", "5").text();
      cluster.run("scancel", late, never).text();

      for (String id : List.of(late, never)) {
        cluster.await(
            "an entry", PATIENCE, () -> sacct(cluster, id, "AdminComment").contains("usage=0.00"));
        JsonObject job =
            cluster.accountedJobs(19401).stream()
                .filter(it -> it.get("id").getAsString().equals(id))
                .findFirst()
                .orElseThrow();
        double seconds = job.get("seconds").getAsDouble();
        assertThat(seconds)
            .isCloseTo(Double.parseDouble(sacct(cluster, id, "ElapsedRaw")), within(4.0));
        assertThat(job.get("energy_joules").getAsDouble()).isCloseTo(50 * seconds, within(50.0));
        assertThat(List.of("owner", "account", "partition"))
            .map(name -> job.get(name).getAsString())
            .containsExactly("alice", "physics", "main");
      }
      eachRunOfARequeuedJobIsBilledOnItsUnusedNode(cluster);
    }
  }

  private static void eachRunOfARequeuedJobIsBilledOnItsUnusedNode(SlurmCluster cluster) {
    String job = cluster.submit("sleep 999", "--gres=gpu:2", "-N2", "-pboth");
    for (String end : List.of("scontrol requeue $0", "scancel $0")) {
      cluster.await("its start", PATIENCE, () -> cluster.jobState(job).equals("RUNNING"));
      Instant started = Instant.now();
      cluster.await("a wait", PATIENCE, () -> Instant.now().isAfter(started.plusSeconds(8)));
      cluster.run("sh", "-c", end, job).text();
      cluster.await("its end", PATIENCE, () -> !cluster.jobState(job).equals("RUNNING"));
    }
    cluster.await(
        "both runs' entries",
        PATIENCE,
        () -> {
          String all = cluster.run("sacct", "-XnPD", "-j" + job, "-oAdminComment").text();
          return all.contains("node=node2 run=0 gpus=2") && all.contains("node=node2 run=1 gpus=2");
        });
  }

  private static String allocate(SlurmCluster cluster, String name) {
    cluster.runAs("alice", "salloc", "--no-shell", "--gres=gpu:1", "-Aphysics", "-J" + name).text();
    return cluster.run("squeue", "-h", "--name=" + name, "-o%A").text();
  }

  private static String sacct(SlurmCluster cluster, String job, String field) {
    return cluster.run("sacct", "-XnP", "--jobs=" + job, "--format=" + field).text();
  }
}
