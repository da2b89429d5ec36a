package gpukeeper.system.rig;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * A real one-machine HTCondor pool with one partitionable slot, on a network of its own. Its GPUs
 * come from the simulator in {@code condor_gpu_discovery}: GPU-a0223334, GPU-b1223334 and so on.
 */
public final class CondorPool extends Sandbox {
  private static final String CONFIG_FOLDER = "/etc/condor/config.d/";
  private static final String HISTORY_FILE = "condor/history";

  private String lastBirth = "";

  private CondorPool(DebianRoot root, Path... shared) {
    super("condor", root, Network.OWN, shared);
  }

  /**
   * Starts a pool, and returns when it takes jobs and the collector shows its slot.
   *
   * @param configuration goes into {@code 20-test.conf}, and wins over the rig's own
   */
  public static CondorPool start(DebianRoot root, int gpus, String configuration, Path... shared) {
    String simulator = gpus == 0 ? "" : "GPU_DISCOVERY_EXTRA = -extra -simulate:4," + gpus + "\n";
    String text = "use feature : GPUs\n" + simulator + configuration + "\n";
    CondorPool pool = new CondorPool(root, shared);
    pool.startOrClose(
        () -> {
          pool.feed("root", text, "/rig/condor/start.sh").text();
          pool.await("the slot", Host.PATIENCE, () -> !pool.startdBirth().isEmpty());
          pool.await("the schedd", Host.PATIENCE, () -> pool.run("condor_q").status() == 0);
        });
    return pool;
  }

  /**
   * Writes a file in {@code config.d}, and reconfigures the daemons. Files are read in the order of
   * their names, so give one such as {@code 50-mine.conf}.
   */
  public void configure(String fileName, String text) {
    write(CONFIG_FOLDER + fileName, text + "\n");
    reconfigure();
  }

  /** Returns when the startd has begun to read its configuration. The collector learns later. */
  public void reconfigure() {
    run("condor_config_val", "LOG").text(); // a malformed file would end the daemons
    long before = startdReconfigurations();
    run("condor_reconfig").text();
    await("the startd to reconfigure", Host.PATIENCE, () -> startdReconfigurations() > before);
  }

  /** Kills the running jobs, and returns when the collector shows the new startd's slot. */
  public void restartStartd() {
    stopStartd();
    startStartd();
  }

  /** Kills the running jobs, and returns when the startd has ended. */
  public void stopStartd() {
    lastBirth = startdBirth();
    run("condor_off", "-fast", "-daemon", "startd").text();
    await(
        "the startd to end",
        Host.PATIENCE,
        () -> run("pgrep", "-x", "condor_startd").status() != 0);
  }

  /** Follows {@link #stopStartd}, and returns when the collector shows the new startd's slot. */
  public void startStartd() {
    run("condor_on", "-daemon", "startd").text();
    await(
        "the new startd's slot",
        Host.PATIENCE,
        () -> {
          String now = startdBirth();
          return !now.isEmpty() && !now.equals(lastBirth);
        });
  }

  /** The collector's value of each expression, on one line for each slot. */
  public List<String> status(String... expressions) {
    String[] command = new String[expressions.length + 2];
    command[0] = "condor_status";
    command[1] = "-af";
    System.arraycopy(expressions, 0, command, 2, expressions.length);
    return run(command).lines();
  }

  /**
   * Submits a description, with its {@code queue} line, as alice from {@code /home/alice}.
   *
   * @return the id of its first job, such as {@code 1.0}
   */
  public String submit(String description) {
    String range = feed("alice", description + "\n", "condor_submit", "-terse", "-").text();
    return range.split("\\s", 2)[0];
  }

  /** Submits one job and waits for its record in the history. */
  public Map<String, String> runJob(String description) {
    return awaitHistory(submit(description), Host.PATIENCE);
  }

  /** A finished job's attributes, in any case. Values are as printed: a string has its quotes. */
  public Map<String, String> awaitHistory(String job, Duration limit) {
    String[] id = job.split("\\.", 2);
    String banner = " ClusterId = " + id[0] + " ProcId = " + id[1] + " ";
    Map<String, String> attributes = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    await(
        "the history of job " + job,
        limit,
        () -> {
          // Many tests wait here for minutes, so look at the file before starting a program.
          if (!Host.read(logFolder().resolve(HISTORY_FILE)).contains(banner)) {
            return false;
          }
          for (String line : run("condor_history", "-limit", "1", "-long", job).lines()) {
            String[] pair = line.split(" = ", 2);
            attributes.put(pair[0], pair[1]);
          }
          return !attributes.isEmpty();
        });
    return attributes;
  }

  /** A daemon's log so far, such as {@code StartLog} or {@code StarterLog.slot1_1}. */
  public String log(String name) {
    return Host.read(logFolder().resolve("condor").resolve(name));
  }

  private long startdReconfigurations() {
    return log("StartLog").lines().filter(line -> line.contains("Got SIGHUP")).count();
  }

  /**
   * Tells one run of the startd from the next. Empty while the collector has no slot. A fast stop
   * can leave the ads of dynamic slots in the collector, so they say nothing.
   */
  private String startdBirth() {
    String first = "SlotID == 1 && DynamicSlot =!= true";
    return run("condor_status", "-constraint", first, "-af", "MyAddress", "DaemonStartTime")
        .out()
        .strip();
  }
}
