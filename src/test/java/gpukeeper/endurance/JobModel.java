package gpukeeper.endurance;

import static gpukeeper.testing.Unchecked.io;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.fail;

import gpukeeper.endurance.Workload.Job;
import gpukeeper.jobs.JobFiles;
import gpukeeper.jobs.JobUsage;
import gpukeeper.testing.Daemon;
import gpukeeper.testing.StandInGpu;
import gpukeeper.util.Json;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Which jobs the daemon owes a record, and between what bounds their totals must lie. */
final class JobModel {
  /** The daemon calls a job complete if half a second, or a thousandth, of it is missing. */
  private static final double FORGIVEN_SECONDS = 0.6;

  /** For the daemon to notice a start or an end on a busy machine. */
  private static final Duration LATE = Duration.ofSeconds(5);

  private static final int LOAD_PERCENT = 50;
  private static final List<String> LOSSES = List.of("xid-79", "lost");

  private static final class Life {
    final Job job;
    Instant end = Instant.MAX;

    /** It was in the files when a daemon died. */
    boolean saved;

    /** Slurm's hooks tell a later daemon of it, unless the node reboots first. */
    boolean spooled;

    double savedSampledSeconds;

    Life(Job job) {
      this.job = job;
      spooled = job.underSlurm();
    }
  }

  record Shown(List<JobUsage> jobs) {}

  record Open(List<OpenAccount> accounts) {}

  /** A restart goes on from the tallies. The usage is a preview, up to three seconds ahead. */
  record OpenAccount(List<Seen> tallies, JobUsage usage) {}

  record Seen(double seenSeconds) {}

  private final Daemon daemon;
  private final List<StandInGpu> gpus;
  private final Workload workload;
  private final Map<String, Life> lives = new LinkedHashMap<>();
  private final Map<Instant, Instant> blindSpells = new HashMap<>();
  private List<JobUsage> loggedBefore = List.of();

  /** Gives each card a steady draw of its own, so that a job's energy follows from its time. */
  JobModel(Daemon daemon, List<StandInGpu> gpus, Workload workload) {
    this.daemon = daemon;
    this.gpus = gpus;
    this.workload = workload;
    gpus.forEach(gpu -> gpu.watts(wattsOf(gpu)).utilization(LOAD_PERCENT));
  }

  private double wattsOf(StandInGpu gpu) {
    return 100 * (1 + gpus.indexOf(gpu));
  }

  void started(Job job) {
    lives.put(job.id(), new Life(job));
  }

  void ended(Job job) {
    lives.get(job.id()).end = Instant.now();
  }

  /** No daemon was in the driver between these times. A later call may extend the spell. */
  void blind(Instant from, Instant to) {
    blindSpells.put(from, to);
  }

  /** What a dead daemon had saved must never be lost. */
  void daemonDied() {
    List<JobUsage> stored = stored();
    stored.forEach(this::checkRecord);
    assertThat(lives.keySet().stream().filter(id -> lives.get(id).saved))
        .as("jobs that an earlier daemon saved")
        .isSubsetOf(ids(stored));
    stored.forEach(record -> lives.get(record.id()).saved = true);
    for (OpenAccount account : openAccounts()) {
      Life life = lives.get(account.usage().id());
      // An end that the daemon had not heard of yet rightly takes a moment back.
      if (life.end.equals(Instant.MAX)) {
        life.savedSampledSeconds =
            account.tallies().stream().mapToDouble(Seen::seenSeconds).average().orElse(0);
      }
    }
  }

  void checkAllStored() {
    assertThat(ids(stored()))
        .as("stored jobs")
        .containsAll(owed())
        .containsAll(workload.running().stream().map(Job::id).toList());
  }

  private List<JobUsage> stored() {
    return new JobFiles(daemon.stateDir()).read(Integer.MAX_VALUE, warning -> fail(warning)).jobs();
  }

  private List<OpenAccount> openAccounts() {
    Path file = daemon.stateDir().resolve("jobs-running.json");
    return Files.exists(file)
        ? io(() -> Json.parse(Files.readString(file), Open.class)).accounts()
        : List.of();
  }

  void reboot() {
    workload.running().forEach(this::ended);
    lives.values().forEach(life -> life.spooled = false);
  }

  void check() {
    List<JobUsage> shown =
        io(() -> Json.parse(daemon.get("/api/v1/jobs").body(), Shown.class)).jobs();
    List<JobUsage> logged = workload.logged();
    assertThat(ids(shown)).as("jobs in the API").doesNotHaveDuplicates();
    assertThat(ids(logged)).as("jobs in the log").doesNotHaveDuplicates();
    assertThat(logged.stream().limit(loggedBefore.size()))
        .as("the log's earlier records")
        .isEqualTo(loggedBefore);
    loggedBefore = logged;
    assertThat(ids(shown.stream().filter(job -> job.end() == null).toList()))
        .as("running jobs")
        .containsExactlyInAnyOrderElementsOf(workload.running().stream().map(Job::id).toList());
    List<JobUsage> all = Stream.concat(shown.stream(), logged.stream()).toList();
    assertThat(owed()).as("jobs that must have a record").isSubsetOf(ids(all));
    all.forEach(this::checkRecord);
  }

  /** For when every job has ended. */
  void checkAllLogged() {
    check();
    assertThat(owed()).as("jobs that must be in the log").isSubsetOf(ids(workload.logged()));
  }

  private void checkRecord(JobUsage record) {
    Life life = lives.get(record.id());
    assertThat(life).as("the job behind %s", record).isNotNull();
    assertThat(record.gpus()).as("GPUs of %s", record).isEqualTo(life.job.uuids());
    Instant end = record.start().plusMillis(Math.round(record.seconds() * 1000));
    assertThat(record.start())
        .as("start of %s", record)
        .isBetween(life.job.start().minus(LATE), life.job.start().plus(LATE));
    assertThat(end.minus(LATE)).as("end of %s", record).isBefore(life.end);

    double rounding = 0.01 + record.seconds() / 1000;
    double watched = record.seconds() - blindSeconds(record.start(), end);
    // Where nobody saw the end, the coverage is of the longest time that the job may have run.
    double longest =
        life.end.equals(Instant.MAX)
            ? record.seconds()
            : Duration.between(record.start(), Instant.now()).toMillis() / 1e3;
    assertThat(record.coverage() * longest)
        .as("sampled seconds of %s", record)
        .isGreaterThanOrEqualTo(life.savedSampledSeconds - rounding);
    assertThat(sampledSeconds(record))
        .as("sampled seconds of %s", record)
        .isLessThanOrEqualTo(watched + FORGIVEN_SECONDS + rounding);

    // In a short job, the moment that it seems to share with the one before weighs too much.
    if (sampledSeconds(record) > LATE.toSeconds() && record.energyJoules() != null) {
      life.job.gpus().forEach(gpu -> checkBill(record, gpu));
    }
  }

  /** A lost card is billed only up to its last sample. */
  private void checkBill(JobUsage record, StandInGpu gpu) {
    JobUsage.OfGpu bill = record.eachGpu().get(record.gpus().indexOf(gpu.uuid()));
    boolean lost =
        record.faults().stream()
            .anyMatch(fault -> fault.card().equals(gpu.uuid()) && LOSSES.contains(fault.code()));
    double least = lost ? 0 : 0.9;
    double joules = wattsOf(gpu) * record.seconds();
    double load = LOAD_PERCENT / 100.0;
    assertThat(bill.energyJoules())
        .as("energy of %s", record)
        .isBetween(least * joules, 1.1 * joules);
    assertThat(bill.usage()).as("usage of %s", record).isBetween(least * load, 1.1 * load);
  }

  private static double sampledSeconds(JobUsage record) {
    return record.coverage() * record.seconds();
  }

  private double blindSeconds(Instant start, Instant end) {
    long millis = 0;
    for (Map.Entry<Instant, Instant> spell : blindSpells.entrySet()) {
      long from = Math.max(start.toEpochMilli(), spell.getKey().toEpochMilli());
      long to = Math.min(end.toEpochMilli(), spell.getValue().toEpochMilli());
      millis += Math.max(0, to - from);
    }
    return millis / 1e3;
  }

  private List<String> owed() {
    return lives.values().stream()
        .filter(life -> life.saved || life.spooled)
        .map(life -> life.job.id())
        .toList();
  }

  private static List<String> ids(List<JobUsage> records) {
    return records.stream().map(JobUsage::id).toList();
  }
}
