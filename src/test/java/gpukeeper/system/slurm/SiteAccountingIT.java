package gpukeeper.system.slurm;

import static gpukeeper.testing.Unchecked.io;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.google.gson.JsonObject;
import gpukeeper.scheduler.slurm.jobs.JobHooksConfig;
import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.Sandbox;
import gpukeeper.system.rig.SlurmCluster;
import gpukeeper.testing.Docs;
import gpukeeper.testing.StandIn;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** A site whose own tools write the jobs' comments, and whose own epilog fails before ours. */
@Execution(ExecutionMode.CONCURRENT)
@Order(1)
class SiteAccountingIT implements AlikeOnBothVersions {
  private static final Duration PATIENCE = Duration.ofMinutes(3);
  private static final String PAYLOAD = "JS1:H4sIAAAAAAACA6tWystPSS1Wsqqu1VEq+/Q=";
  private static final String ENTRY = "gpukeeper\\[node=node1 run=0 gpus=1 [^]]*v=2]";
  private static final String SITE =
      "PrologFlags=Alloc\nEpilog=/etc/slurm/site-epilog\nEpilogSlurmctld=/bin/true\n";

  /** Another tool's write lands after the hook has read the comments, and before it writes. */
  private static final String SACCTMGR =
      """
      #!/bin/sh
      if [ "$1" = --immediate ] && theirs=$(cat "/run/race-$5") && rm "/run/race-$5"; then
          /usr/bin/real-sacctmgr -i update job where "$5" set "$theirs"
      fi
      exec /usr/bin/real-sacctmgr "$@"
      """;

  private StandIn nvml;
  private SlurmCluster cluster;

  @Override
  public void play(DebianRoot root, Path dir) {
    nvml = StandIn.withGpus(dir, 10);
    nvml.gpus().forEach(gpu -> gpu.watts(100).utilization(80));
    String hooks = JobHooksConfig.of(Path.of(Sandbox.TREE), Path.of("/run/gk"));
    try (SlurmCluster started = SlurmCluster.start(root, 10, SITE + hooks, this::prepare, dir)) {
      cluster = started;
      cluster.run("chown", "-R", "bob", dir.toString()).text();
      cluster.run("install", "-d", "-o", "bob", "/run/gk").text();
      check();
    }
  }

  private void prepare(SlurmCluster site) {
    site.addDatabase();
    site.writeProgram("/etc/slurm/site-epilog", "#!/bin/sh\n[ ! -e /run/fail-$SLURM_JOB_ID ]\n");
    site.run("mv", "/usr/bin/sacctmgr", "/usr/bin/real-sacctmgr").text();
    site.writeProgram("/usr/bin/sacctmgr", SACCTMGR);
  }

  private void check() {
    NodeDaemons daemons = new NodeDaemons(cluster, nvml, true);
    Process daemon = daemons.start();
    String before = submit();
    String after = submit("--account=physics\nend=1");
    String racing = submit();
    String rival = submit();
    String crowded = submit();
    String wide = submit();
    String skipped = submit("--account=chemistry");
    String unseen = submit();
    String requeued = submit();
    cluster.runAs("alice", "salloc", "--no-shell", "--gres=gpu:1", "-Jidle").text();
    String stepless = cluster.run("squeue", "-h", "--name=idle", "-o%A").text();
    cluster.await("ten jobs", PATIENCE, () -> jobs().size() == 10);
    cluster.await("the database", PATIENCE, () -> sacct(stepless, "State").equals("RUNNING"));

    daemon.destroyForcibly().onExit().join();
    endWithoutOurEpilog(unseen, "scancel");
    endWithoutOurEpilog(requeued, "scontrol", "requeuehold");
    cluster.await(
        "the ends in the records", PATIENCE, () -> isClosed(unseen) && isClosed(requeued));
    daemons.start();
    cluster.await("the jobs again", PATIENCE, () -> jobs().size() == 10);
    assertThat(job(stepless).get("end").isJsonNull()).as("an allocation without steps").isTrue();
    endWithoutOurEpilog(skipped, "scancel");
    endWithoutOurEpilog(stepless, "scancel");

    set(before, "AdminComment=" + PAYLOAD);
    cluster.write("/run/race-jobid=" + racing, "AdminComment=" + PAYLOAD);
    cluster.write("/run/race-jobid=" + rival, "SystemComment=staged|in 2\\3, of=4");
    set(crowded, "AdminComment=" + PAYLOAD, "SystemComment=staged");
    String otherNodes = "gpukeeper[node=n2 run=0 seen=0%] ".repeat(1963);
    set(wide, "SystemComment=" + otherNodes.strip());
    cluster.run("scancel", before, after, racing, rival, crowded, wide).text();
    cluster.await("an entry", PATIENCE, () -> sacct(after, "SystemComment").matches(ENTRY));
    assertThat(sacct(after, "AdminComment")).as("left for jobstats to fill in").isEmpty();
    set(after, "AdminComment=" + PAYLOAD);
    cluster.await(
        "all to be handed over",
        PATIENCE,
        () -> !cluster.run("ls", "/run/gk/slurm").text().contains(".job"));

    for (String job : List.of(before, after, racing)) {
      assertThat(sacct(job, "AdminComment")).isEqualTo(PAYLOAD);
      assertThat(sacct(job, "SystemComment")).matches(ENTRY);
    }
    assertThat(sacct(rival, "SystemComment")).isEqualTo("staged|in 2\\3, of=4");
    assertThat(sacct(rival, "AdminComment")).matches(ENTRY);
    assertThat(sacct(wide, "SystemComment").replace(otherNodes, "")).matches(ENTRY);
    assertThat(sacct(crowded, "AdminComment,SystemComment")).isEqualTo(PAYLOAD + "|staged");
    assertThat(io(() -> Files.readString(cluster.logFolder().resolve("gpukeeper.log"))))
        .contains("The figures of job " + crowded + " are not in Slurm's database: each comment");

    assertThat(cluster.nodeState()).as("by the site's epilog").isEqualTo("drained");
    List.of(skipped, unseen, requeued, stepless).forEach(this::endedWhenSlurmSays);
    assertThat(List.of("account", "partition", "global_id"))
        .map(name -> job(skipped).get(name).getAsString())
        .containsExactly("chemistry", "main", "rig:" + skipped);
    assertThat(job(after).get("account").getAsString()).isEqualTo("physics end=1");
    theManualMendsASpoiledPayload(before);
  }

  private void endedWhenSlurmSays(String id) {
    String ends =
        cluster.run("env", "SLURM_TIME_FORMAT=%s", "sacct", "-XnPD", "-j" + id, "-oEnd").text();
    assertThat(Instant.parse(job(id).get("end").getAsString()).getEpochSecond())
        .as("the end of job " + id)
        .isCloseTo(Long.parseLong(ends.lines().findFirst().orElseThrow()), within(5L));
    assertThat(sacct(id, "SystemComment")).matches(ENTRY);
  }

  private void theManualMendsASpoiledPayload(String job) {
    String entry = "gpukeeper[node=n1 run=0 gpus=1 seen=0%] gpukeeper[node=n2 run=0 seen=0%]";
    set(job, "AdminComment=" + PAYLOAD + " " + entry, "SystemComment=");
    cluster.run("sh", "-c", Docs.block("slurm.md", "sacct -aXnP")).text();
    assertThat(sacct(job, "AdminComment,SystemComment")).isEqualTo(PAYLOAD + "|" + entry);
  }

  private String submit(String... options) {
    List<String> words = new ArrayList<>(List.of(options));
    words.add("--gres=gpu:1");
    return cluster.submit("exec sleep 999", words.toArray(String[]::new));
  }

  private void endWithoutOurEpilog(String job, String... command) {
    cluster.write("/run/fail-" + job, "");
    cluster.run("sh", "-c", String.join(" ", command) + " " + job).text();
  }

  private boolean isClosed(String job) {
    return cluster.run("sh", "-c", "grep -qx epilog=missed /run/gk/slurm/$0-*.job", job).status()
        == 0;
  }

  private void set(String job, String... comments) {
    List<String> words =
        new ArrayList<>(List.of("sacctmgr", "-i", "update", "job", "where", "jobid=" + job, "set"));
    words.addAll(List.of(comments));
    cluster.run(words.toArray(String[]::new)).text();
  }

  private String sacct(String job, String fields) {
    return cluster.run("sacct", "-XnP", "--jobs=" + job, "--format=" + fields).text();
  }

  private List<JsonObject> jobs() {
    return cluster.accountedJobs(19400);
  }

  private JsonObject job(String id) {
    List<JsonObject> runs =
        jobs().stream().filter(job -> job.get("id").getAsString().equals(id)).toList();
    assertThat(runs).as("the records of job " + id).hasSize(1);
    return runs.get(0);
  }
}
