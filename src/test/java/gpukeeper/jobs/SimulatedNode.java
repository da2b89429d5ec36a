package gpukeeper.jobs;

import gpukeeper.gpu.GpuProcess;
import gpukeeper.gpu.Meters;
import gpukeeper.gpu.MigInstance;
import gpukeeper.gpu.Parts;
import gpukeeper.gpu.Tick;
import gpukeeper.jobs.FaultAttribution.Standing;
import gpukeeper.util.Clock;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** GPUs, a scheduler and a daemon on a clock that a test moves in steps of 10 ms. */
final class SimulatedNode implements Meters, Clock {
  static final long MIB = 1 << 20;
  private static final long STEP = Duration.ofMillis(10).toNanos();
  private static final Duration INTERVAL = Duration.ofMillis(100);

  /** What a card shows from now on. */
  static final class Gpu {
    double watts = 50;
    double load;
    double memoryMib;
    boolean silent;
    List<GpuProcess> processes = List.of();
    List<MigInstance> instances = List.of();
    double trueJoules;
    private final List<Tick> ticks = new ArrayList<>();

    void draws(double watts, double load, double memoryMib) {
      this.watts = watts;
      this.load = load;
      this.memoryMib = memoryMib;
    }

    void idles() {
      draws(50, 0, 0);
    }
  }

  final Map<Long, String> owners = new HashMap<>();
  Set<String> readClosely = Set.of();
  Accountant accountant;

  private final Path folder;
  private final Map<String, Gpu> gpus = new LinkedHashMap<>();
  private final Map<String, Job> jobs = new LinkedHashMap<>();
  private final List<Standing> standing = new ArrayList<>();
  private FaultAttribution faults;
  private JobRecorder recorder;
  private long steps = 100_000;
  private long boots;
  private boolean up;

  SimulatedNode(Path folder) {
    this.folder = folder;
    gpus.put("A", new Gpu());
    gpus.put("B", new Gpu());
    startDaemon();
    pass(2);
  }

  Gpu gpu(String uuid) {
    return gpus.get(uuid);
  }

  void startDaemon() {
    gpus.values().forEach(gpu -> gpu.ticks.clear());
    faults = new FaultAttribution(this, this, Duration.ofSeconds(30));
    faults.update(standing);
    accountant =
        new Accountant(
            this,
            faults,
            INTERVAL,
            Duration.ofMinutes(1),
            this,
            "node1",
            pid -> Optional.of("miner"));
    recorder = new JobRecorder(accountant, new JobFiles(folder), "boot-" + boots);
    up = true;
  }

  void killDaemon() {
    up = false;
  }

  void reboot() {
    killDaemon();
    jobs.clear();
    boots++;
  }

  void start(String id, String... uuids) {
    start(id, nanos(), Arrays.stream(uuids).map(Job.Holding::new).toList());
  }

  void start(String id, long start, List<Job.Holding> holdings) {
    jobs.put(
        id,
        Job.running(
            "test",
            id,
            new Job.Names(id, "alice", "slot1", "physics", "gpu", "pool#" + id),
            holdings,
            start));
  }

  void end(String id) {
    jobs.put(id, jobs.get(id).endedAt(nanos()));
  }

  /** The scheduler knows nothing more of it. */
  void vanish(String id) {
    jobs.remove(id);
  }

  /** The daemon's verdict, as of now. */
  JobFault fails(String uuid) {
    return raises(new JobFault(uuid, "xid-79", now(), JobFault.Health.FAILED), false);
  }

  JobFault raises(JobFault fault, boolean sparesRunningJobs) {
    standing.add(new Standing(fault, sparesRunningJobs));
    faults.update(standing);
    return fault;
  }

  void clearFaults() {
    standing.clear();
    faults.update(standing);
  }

  JobUsage usage(String id) {
    return accountant.usage(id).orElseThrow();
  }

  /** Cards are sampled ten times a second. The scheduler is asked, and accounts kept, once. */
  void pass(double seconds) {
    for (long left = Math.round(seconds * 100); left > 0; left--) {
      steps++;
      gpus.values().forEach(gpu -> gpu.trueJoules += gpu.watts / 100);
      if (up && steps % 10 == 0) {
        gpus.values().forEach(this::sample);
      }
      if (up && steps % 100 == 37) {
        accountant.update(
            "test", List.copyOf(jobs.values()), pid -> Optional.ofNullable(owners.get(pid)));
        try {
          recorder.round(() -> List.copyOf(gpus.keySet()));
        } catch (IOException unwritable) {
          // The daemon makes a notice of it, and goes on.
        }
      }
    }
  }

  private void sample(Gpu gpu) {
    if (!gpu.silent) {
      boolean gap =
          gpu.ticks.isEmpty()
              || nanos() - gpu.ticks.get(gpu.ticks.size() - 1).nanos() > INTERVAL.toNanos();
      double seconds = gap ? 0 : 0.1;
      gpu.ticks.add(
          new Tick(
              nanos(), seconds, gpu.watts, gpu.load, gpu.memoryMib * MIB, gpu.watts * seconds));
    }
    gpu.ticks.removeIf(tick -> nanos() - tick.nanos() > Duration.ofMinutes(1).toNanos());
  }

  @Override
  public List<Tick> ticksAfter(String uuid, long nanos) {
    return gpu(uuid).ticks.stream().filter(tick -> tick.nanos() > nanos).toList();
  }

  @Override
  public Parts parts(String uuid) {
    return new Parts(List.of(), gpu(uuid).instances, gpu(uuid).processes);
  }

  @Override
  public double memoryBytes(String uuid) {
    return 48_000 * MIB;
  }

  @Override
  public void readProcessesClosely(Set<String> uuids) {
    readClosely = uuids;
  }

  @Override
  public Instant now() {
    return Instant.parse("2026-01-01T00:00:00Z").plusNanos(nanos());
  }

  @Override
  public long nanos() {
    return steps * STEP;
  }
}
