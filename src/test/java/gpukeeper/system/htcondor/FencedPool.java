package gpukeeper.system.htcondor;

import gpukeeper.system.rig.CondorPool;
import gpukeeper.system.rig.DebianRoot;
import gpukeeper.system.rig.Outcome;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandIn;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** A real pool whose GPUs are those of a stand-in driver, with the daemon watching them. */
final class FencedPool implements AutoCloseable {
  static final Duration PATIENCE = Duration.ofSeconds(90);
  static final String FILE = "/etc/condor/config.d/zz-gpukeeper-fence.conf";

  /** A job that notes its GPUs, and ends when {@link #letJobsEnd} has been called. */
  private static final String JOB =
      """
      executable = /bin/sh
      arguments = "-c 'echo $_CONDOR_AssignedGPUs >>started; until [ -e /go ]; do sleep 0.3; done'"
      should_transfer_files = no
      request_gpus = %s
      queue %s
      """;

  final CondorPool pool;
  final Daemon daemon;
  private final StandIn nvml;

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

  /** Returns when the daemon's report has the fence. */
  void lose(int place) {
    nvml.gpu(nvml.gpus().size() - 1 - place).fallsOffTheBus();
    pool.await(
        "the verdict",
        PATIENCE,
        () -> Files.readString(daemon.runDir().resolve("fences")).contains("\"fenced\":true"));
  }

  void mend(int place) {
    nvml.gpu(nvml.gpus().size() - 1 - place).comesBack();
  }

  Outcome gpukeeper(String... words) {
    List<String> command = new ArrayList<>(List.of("gpukeeper"));
    command.addAll(List.of(words));
    command.addAll(List.of("--state-dir", daemon.stateDir().toString()));
    command.addAll(List.of("--run-dir", daemon.runDir().toString()));
    command.addAll(List.of("--nvml-library", nvml.library().toString()));
    command.addAll(List.of("--kernel-log", daemon.host().kernelLog().toString()));
    command.addAll(List.of("--sys-root", daemon.host().root().toString()));
    return pool.run(command.toArray(String[]::new));
  }

  /** What a pass printed. It must have ended well. */
  String enforce() {
    return gpukeeper("enforce", "--scheduler", "htcondor").text();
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
