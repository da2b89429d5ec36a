package gpukeeper.system.rig;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/**
 * A real one-node Slurm cluster on a network of its own, without cgroups. Its GPUs are empty device
 * files. The partitions are {@code main} and the hidden {@code gpukeeper}.
 */
public final class SlurmCluster extends Sandbox {
  private static final Set<String> UNFINISHED =
      Set.of("PENDING", "CONFIGURING", "RUNNING", "SUSPENDED", "COMPLETING");
  private static final String STAY_DOWN = "/run/stay-down";

  private SlurmCluster(DebianRoot root, Path... shared) {
    super("slurm", root, Network.OWN, shared);
  }

  /**
   * Starts a cluster, and returns when its node is idle.
   *
   * @param configuration goes at the end of {@code slurm.conf}
   */
  public static SlurmCluster start(
      DebianRoot root, int gpus, String configuration, Path... shared) {
    return start(root, gpus, configuration, cluster -> {}, shared);
  }

  /** The same, and {@code prepare} may change {@code /etc/slurm} before any daemon reads it. */
  public static SlurmCluster start(
      DebianRoot root,
      int gpus,
      String configuration,
      Consumer<SlurmCluster> prepare,
      Path... shared) {
    SlurmCluster cluster = new SlurmCluster(root, shared);
    cluster.startOrClose(
        () -> {
          cluster.writeConfiguration(gpus, configuration);
          prepare.accept(cluster);
          cluster.run("/rig/slurm/start.sh", "" + gpus).text();
          cluster.await("an idle node", Host.PATIENCE, () -> cluster.nodeState().equals("idle"));
        });
    return cluster;
  }

  /** While a cluster is being prepared: gives it slurmdbd and MariaDB, so that sacct works. */
  public void addDatabase() {
    edit("slurm.conf", text -> text + "AccountingStorageType=accounting_storage/slurmdbd\n");
    run("install", "-m", "600", "/rig/slurm/slurmdbd.conf", "/etc/slurm/").text();
    Path library = Host.cached("slurm/connector.sh").resolve("libmariadb.so.3");
    String bytes =
        Host.unchecked(() -> Base64.getEncoder().encodeToString(Files.readAllBytes(library)));
    feed("root", bytes, "sh", "-c", "base64 -d >/usr/local/lib/libmariadb.so.3 && ldconfig").text();
  }

  /** Changes a file in {@code /etc/slurm}. */
  public void edit(String name, UnaryOperator<String> change) {
    write("/etc/slurm/" + name, change.apply(run("cat", "/etc/slurm/" + name).out()));
  }

  /** As {@code sinfo} names it: idle, mixed, drained and so on. Empty without a controller. */
  public String nodeState() {
    return run("sinfo", "--noheader", "--partition=main", "--format=%T").out().strip();
  }

  /** Submits a shell command as alice from {@code /home/alice}, and returns the job's id. */
  public String submit(String command, String... options) {
    List<String> words = new ArrayList<>(List.of("sbatch", "--parsable", "--wrap", command));
    words.addAll(List.of(options));
    return runAs("alice", words.toArray(String[]::new)).text();
  }

  /** Such as RUNNING or COMPLETED. The controller forgets a job five minutes after its end. */
  public String jobState(String job) {
    return run("squeue", "--noheader", "--states=all", "--format=%T", "--jobs", job).text();
  }

  /** Waits for a job to end, and returns its last state. */
  public String awaitEnd(String job, Duration limit) {
    await("the end of job " + job, limit, () -> !UNFINISHED.contains(jobState(job)));
    return jobState(job);
  }

  /** What a job from {@link #submit} has printed. */
  public String output(String job) {
    return runAs("alice", "cat", "slurm-" + job + ".out").text();
  }

  /** Ends {@code slurmctld}, {@code slurmd} or {@code slurmdbd} in good order. */
  public void stopDaemon(String daemon) {
    run("pkill", "-x", daemon).text();
    await(daemon + " to end", Host.PATIENCE, () -> run("pgrep", "-x", daemon).status() != 0);
  }

  /** Starts a stopped daemon, which reads {@code /etc/slurm} anew, and waits until it answers. */
  public void startDaemon(String daemon) {
    String[] probe =
        switch (daemon) {
          case "slurmd" -> new String[] {"scontrol", "show", "slurmd"};
          case "slurmdbd" -> new String[] {"sacctmgr", "list", "cluster"};
          default -> new String[] {"scontrol", "ping"};
        };
    run(daemon).text();
    await(daemon + " to answer", Host.PATIENCE, () -> run(probe).status() == 0);
  }

  /** How often Slurm has run the stand-in reboot program, which only restarts slurmd. */
  public long reboots() {
    return log("reboots").lines().count();
  }

  /** While this is on, a rebooted node does not come back. */
  public void stayDown(boolean on) {
    (on ? run("touch", STAY_DOWN) : run("rm", "-f", STAY_DOWN)).text();
  }

  /** A log so far: {@code slurmctld.log} or {@code slurmd.log}. */
  public String log(String name) {
    return Host.read(logFolder().resolve("slurm").resolve(name));
  }

  private void writeConfiguration(int gpus, String extra) {
    Path rig = Host.RIGS.resolve("slurm");
    String gres = gpus == 0 ? "" : "Gres=gpu:rtx8000:" + gpus;
    String files = "Name=gpu Type=rtx8000 File=/dev/nvidia[0-" + (gpus - 1) + "]\n";
    String base = Host.read(rig.resolve("slurm.conf")).replace("@GRES@", gres);
    write("/etc/slurm/slurm.conf", base + extra + "\n");
    write("/etc/slurm/gres.conf", gpus == 0 ? "" : files);
    write("/etc/slurm/cgroup.conf", Host.read(rig.resolve("cgroup.conf")));
  }

  /** The jobs in the API of the daemon on this port. */
  public List<JsonObject> accountedJobs(int port) {
    return JsonParser.parseString(get(port, "/api/v1/jobs").body())
        .getAsJsonObject()
        .getAsJsonArray("jobs")
        .asList()
        .stream()
        .map(JsonElement::getAsJsonObject)
        .toList();
  }
}
