package gpukeeper.jobs;

import gpukeeper.gpu.EnergyCount;
import gpukeeper.gpu.GpuProcess;
import gpukeeper.gpu.Meters;
import gpukeeper.gpu.MigInstance;
import gpukeeper.gpu.Parts;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Tick;
import gpukeeper.gpu.Tier;
import gpukeeper.jobs.FaultAttribution.Standing;
import gpukeeper.sampling.FedMeters;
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
    boolean hasCounter = true;
    boolean coherent;

    /** A real counter moves ten times a second, and so is read up to 0.1 s late. */
    boolean counterLags;

    /** What {@code trueJoules} was when the counter began from 0. */
    double counterZero;

    private double counted;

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
  boolean listsEveryJob;

  boolean schedulerAnswers = true;

  private final Path folder;
  private final FaultyDisk disk = new FaultyDisk();
  private final Map<String, Gpu> gpus = new LinkedHashMap<>();
  private final Map<String, Job> jobs = new LinkedHashMap<>();
  private final List<Standing> standing = new ArrayList<>();
  private FaultAttribution faults;
  private JobRecorder recorder;
  private long steps = 100_000;
  private long boots;
  private boolean up;
  private boolean diskIsFull;
  private FedMeters series;
  private Duration calendarSetBy = Duration.ZERO;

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
    series = new FedMeters(INTERVAL, this);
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
    recorder =
        new JobRecorder(
            accountant,
            new JobFiles(folder, null, disk),
            "boot-" + boots,
            this,
            Duration.ofDays(400));
    up = true;
  }

  void killDaemon() {
    up = false;
  }

  /** The same daemon goes on, as after SIGCONT. */
  void wakeDaemon() {
    up = true;
  }

  void stepClock(Duration by) {
    calendarSetBy = calendarSetBy.plus(by);
  }

  void fillDisk(boolean full) {
    if (full && !diskIsFull) {
      disk.fill(folder, steps % 700);
    } else if (!full) {
      disk.free();
    }
    diskIsFull = full;
  }

  boolean isAnswered(String id) {
    return accountant.finalUsage(id).isPresent();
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

  void endsUnseen(String id, long earliest) {
    jobs.put(id, jobs.get(id).endedBetween(earliest, nanos()));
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
      for (Gpu gpu : gpus.values()) {
        gpu.trueJoules += gpu.watts / 100;
        gpu.counted = !gpu.counterLags || steps % 10 == 7 ? gpu.trueJoules : gpu.counted;
      }
      if (up && steps % 100 == 63) {
        gpus.forEach(this::readCounter);
      }
      if (up && steps % 10 == 0) {
        gpus.forEach(this::sample);
      }
      if (up && steps % 100 == 37) {
        if (listsEveryJob) {
          accountant.hearsOfEveryJobOf("test");
        }
        if (schedulerAnswers) {
          accountant.update(
              "test", List.copyOf(jobs.values()), pid -> Optional.ofNullable(owners.get(pid)));
        }
        try {
          recorder.round(() -> List.copyOf(gpus.keySet()));
        } catch (IOException unwritable) {
          // The daemon makes a notice of it, and goes on.
        }
      }
    }
  }

  private void sample(String uuid, Gpu gpu) {
    if (!gpu.silent) {
      series.feed(
          uuid,
          Tier.FAST,
          Map.of(
              Reading.POWER,
              gpu.watts,
              Reading.UTILIZATION,
              gpu.load,
              Reading.MEMORY_USED,
              gpu.memoryMib * MIB,
              Reading.MEMORY_TOTAL,
              96_000.0 * MIB));
    }
  }

  private void readCounter(String uuid, Gpu gpu) {
    if (!gpu.silent && gpu.hasCounter) {
      series.feed(uuid, Tier.SECOND, Map.of(Reading.ENERGY, gpu.counted - gpu.counterZero));
    }
  }

  @Override
  public List<Tick> ticksAfter(String uuid, long nanos) {
    return series.meters().ticksAfter(uuid, nanos);
  }

  @Override
  public List<EnergyCount> countsAfter(String uuid, long nanos) {
    return series.meters().countsAfter(uuid, nanos);
  }

  @Override
  public double latest(String uuid, Reading reading) {
    return reading == Reading.C2C_ENABLED && gpu(uuid).coherent
        ? 1
        : series.meters().latest(uuid, reading);
  }

  @Override
  public Parts parts(String uuid) {
    Gpu gpu = gpu(uuid);
    return gpu.silent ? Parts.NONE : new Parts(List.of(), gpu.instances, gpu.processes);
  }

  @Override
  public void readProcessesClosely(Set<String> uuids) {
    readClosely = uuids;
  }

  @Override
  public Instant now() {
    return Instant.parse("2026-01-01T00:00:00Z").plusNanos(nanos()).plus(calendarSetBy);
  }

  @Override
  public long nanos() {
    return steps * STEP;
  }
}
