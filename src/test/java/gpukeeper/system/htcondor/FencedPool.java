package gpukeeper.system.htcondor;

import gpukeeper.system.rig.CondorPool;
import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.Outcome;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.Diagnosis;
import gpukeeper.testing.StandIn;
import gpukeeper.testing.StandInGpu;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A real pool whose GPUs are those of a stand-in driver, with the daemon watching them. */
final class FencedPool implements AutoCloseable {
  static final Duration PATIENCE = Duration.ofSeconds(90);
  static final String FILE = "/etc/condor/config.d/zz-gpukeeper-fence.conf";

  static final String LAST_FILE = "/etc/condor/condor_config.local";

  /** Three GPUs in the partitionable slot, and the fourth in a static one. */
  static final String MIXED_SLOTS =
      """
      SLOT_TYPE_1 = cpus=15, GPUs=3, memory=8000, disk=50%, swap=50%
      NUM_SLOTS_TYPE_2 = 1
      SLOT_TYPE_2 = cpus=1, GPUs=1, memory=1000, disk=10%, swap=10%
      SLOT_TYPE_2_PARTITIONABLE = false
      """;

  /** A job that notes its GPUs, and ends when {@link #letJobsEnd} has been called. */
  static final String JOB =
      """
      executable = /bin/sh
      arguments = "-c 'echo $_CONDOR_AssignedGPUs >>started; until [ -e /go ]; do sleep 0.3; done'"
      should_transfer_files = no
      request_gpus = %s
      queue %s
      """;

  final CondorPool pool;
  final Daemon daemon;
  final StandIn nvml;

  FencedPool(DebianRoot root, Path dir, StandIn nvml, String configuration) {
    this.nvml = nvml;
    pool = CondorPool.start(root, nvml.gpus().size(), configuration, dir);
    daemon = Daemon.on(nvml);
  }

  /** The id of the simulated GPU at this place in {@code condor_gpu_discovery}. */
  static String id(int place) {
    return "GPU-" + (char) ('a' + place) + place + "223334";
  }

  static String uuid(int place) {
    return id(place) + "-4445-5667-899a-abbccddeeff0";
  }

  /** Cards as the simulator has them, which the driver lists in the opposite order. */
  static StandIn cards(Path dir, int count) {
    StandIn nvml = StandIn.withGpus(dir, count);
    for (int place = 0; place < count; place++) {
      nvml.gpu(count - 1 - place).uuid(uuid(place)).address("0000:4" + place + ":00.0");
    }
    return nvml;
  }

  StandInGpu gpu(int place) {
    return nvml.gpu(nvml.gpus().size() - 1 - place);
  }

  /** Returns when the daemon's report has the fence. */
  void lose(int place) {
    gpu(place).fallsOffTheBus();
    awaitVerdict(Pattern.quote(uuid(place)) + "[^}]*\"works\":false,\"fenced\":true");
  }

  void mend(int place) {
    gpu(place).comesBack();
  }

  void failSwitch() {
    daemon.host().kernelSays("nvidia-nvswitch2: SXid (PCI:0000:c5:00.0): 22003, Fatal, x");
    awaitVerdict("nvswitch-fatal");
  }

  /** The file that the path unit watches. */
  Path fences() {
    return daemon.runDir().resolve("fences");
  }

  void awaitVerdict(String pattern) {
    pool.await(
        "the verdict " + pattern,
        PATIENCE,
        () ->
            Files.exists(fences())
                && Pattern.compile(pattern).matcher(Files.readString(fences())).find());
  }

  /** The file of settings that the commands inside read. */
  void settings(String yaml) {
    pool.write("/etc/gpukeeper/gpukeeper.yaml", yaml + "\n");
  }

  /** Returns when the startd has the snapshot. */
  void setUp() {
    String text =
        pool.run("gpukeeper", "setup", "htcondor", "--run-dir", "" + daemon.runDir()).text();
    pool.configure("50-gpukeeper.conf", text);
    pool.await(
        "the snapshot",
        PATIENCE,
        () ->
            pool.run("condor_status", "-direct", "node1.test", "-af", "GpuStatsHealth")
                .out()
                .contains("healthy"));
  }

  Diagnosis doctor() {
    Outcome outcome = gpukeeper("doctor", "--json", "--scheduler", "htcondor");
    return Diagnosis.of(outcome.status(), outcome.out(), outcome.err());
  }

  Outcome pass() {
    return gpukeeper("enforce", "--scheduler", "htcondor");
  }

  /**
   * The GPUs that a job which asks for one could get, by the startd's own ads and HTCondor's logic.
   */
  List<String> offered() {
    // condor_status evaluates nothing against a job, so each slot's ad gets the job's values.
    String ask =
        "condor_status -direct \"$(head -1 /var/log/condor/.startd_address)\" -long"
            + " | sed -E 's/TARGET[.]Request(GPUs|Cpus|Memory|Disk)/1/g'"
            + " | condor_status -ads /dev/stdin"
            + " -af:t Requirements PartitionableSlot AssignedGPUs OfflineGPUs";
    List<String> ids = new ArrayList<>();
    for (String slot : pool.run("sh", "-c", ask).out().lines().toList()) {
      String[] values = slot.split("\t", -1);
      Stream.of(values[2].split(", ?", -1))
          .filter(id -> values[0].equals("true") && !id.equals("undefined"))
          .filter(id -> !values[1].equals("true") || !values[3].contains(id))
          .forEach(ids::add);
    }
    return ids;
  }

  Outcome gpukeeper(String... words) {
    List<String> command = new ArrayList<>(List.of("gpukeeper"));
    command.addAll(List.of(words));
    command.addAll(List.of("--state-dir", daemon.stateDir().toString()));
    command.addAll(List.of("--run-dir", daemon.runDir().toString()));
    command.addAll(sourceFlags());
    return pool.run(command.toArray(String[]::new));
  }

  List<String> sourceFlags() {
    return List.of(
        "--nvml-library=" + nvml.library(),
        "--kernel-log=" + daemon.host().kernelLog(),
        "--sys-root=" + daemon.host().root());
  }

  /** What a pass printed. It must have ended well. */
  String enforce() {
    return pass().text();
  }

  /** Waits until the collector has these values in the first slot's ad. */
  void awaitSlot(String values, String... expressions) {
    pool.await(
        List.of(expressions) + " to be " + values,
        PATIENCE,
        () -> pool.status(expressions).stream().limit(1).anyMatch(values::equals));
  }

  void submit(int jobs, int gpusEach) {
    pool.submit(JOB.formatted(gpusEach, jobs));
  }

  /** The GPUs of each job that has started, in order. */
  List<String> started() {
    return pool.run("cat", "/home/alice/started").out().lines().toList();
  }

  List<String> awaitStarted(int jobs) {
    pool.await(jobs + " jobs to start", PATIENCE, () -> started().size() >= jobs);
    return started();
  }

  /**
   * For jobs that were refused or vacated. Such a job is idle only when its shadow has ended, 10 s
   * after a refusal, and the schedd then says nothing for minutes. A new job wakes it, also on
   * 25.14, where {@code condor_reschedule} may not.
   */
  List<String> awaitStartedAfterRequeue(int jobs) {
    pool.await(
        jobs + " jobs to start",
        PATIENCE,
        () -> {
          pool.runJob("executable = /bin/true\nqueue");
          return started().size() >= jobs;
        });
    return started();
  }

  void letJobsEnd() {
    pool.write("/go", "");
  }

  /** Waits for an empty queue, and returns each job's exit code and number of starts. */
  List<String> awaitEnds() {
    pool.await(
        "an empty queue",
        PATIENCE,
        () -> pool.run("condor_q", "-allusers", "-af", "ProcId").text().isEmpty());
    return pool.run("condor_history", "-af", "ExitCode", "NumJobStarts").lines();
  }

  long reconfigurations() {
    return pool.log("StartLog")
        .lines()
        .filter(line -> line.contains("beginning reconfig_resources"))
        .count();
  }

  @Override
  public void close() {
    try (pool) {
      daemon.close();
    }
  }
}
