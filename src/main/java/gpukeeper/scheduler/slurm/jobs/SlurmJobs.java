package gpukeeper.scheduler.slurm.jobs;

import gpukeeper.gpu.GpuRef;
import gpukeeper.jobs.Accountant;
import gpukeeper.jobs.Job;
import gpukeeper.jobs.Job.Holding;
import gpukeeper.jobs.JobUsage;
import gpukeeper.util.Clock;
import gpukeeper.util.SafeFiles;
import gpukeeper.util.Text;
import java.io.IOException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells the accountant of the jobs that Slurm's hooks recorded, and the hooks of their figures. */
public final class SlurmJobs {
  private static final Logger LOG = LoggerFactory.getLogger(SlurmJobs.class);
  private static final String SCHEDULER = "slurm";

  private static final Duration MAP_AGAIN_AFTER = Duration.ofSeconds(10);

  /** What a job's GPUs were found to be, or why they were not. */
  private record Mapped(List<Holding> gpus, String problem, Instant at) {}

  private final Accountant accountant;
  private final Spool spool;
  private final JobProcesses processes;
  private final Clock clock;
  private final Map<String, Mapped> mapped = new HashMap<>();
  private Set<String> warned = Set.of();

  public SlurmJobs(Accountant accountant, Path runFolder, Path sysRoot, Clock clock) {
    this.accountant = accountant;
    this.spool = new Spool(runFolder);
    this.processes = new JobProcesses(sysRoot);
    this.clock = clock;
    accountant.hearsOfEveryJobOf(SCHEDULER);
  }

  /** Call this once a second, from one thread. {@code gpus} is empty until the node is read. */
  public void round(Supplier<List<GpuRef>> gpus) throws IOException {
    if (!spool.exists() && mapped.isEmpty()) {
      return;
    }
    Set<String> warnings = new HashSet<>();
    try {
      account(spool.exists() ? spool.read() : List.of(), gpus, warnings);
    } catch (IOException e) {
      throw new IOException(
          "Slurm's jobs are not being accounted for: " + SafeFiles.explain(e) + ".", e);
    }
    warnings.stream()
        .filter(warning -> !warned.contains(warning))
        .forEach(warning -> LOG.warn("{}", Text.oneLine(warning, 600)));
    warned = warnings;
  }

  private void account(List<JobRecord> records, Supplier<List<GpuRef>> node, Set<String> warnings)
      throws IOException {
    for (JobRecord record : records) {
      if (!record.value("trouble").isEmpty()) {
        warnings.add(
            "The figures of job %s are not in Slurm's database: %s. gpukeeper jobs has them."
                .formatted(record.id(), record.value("trouble")));
      }
    }
    Set<String> answered = spool.answered();
    List<JobRecord> open =
        records.stream().filter(record -> !answered.contains(record.file())).toList();
    List<GpuRef> gpus = open.isEmpty() ? List.of() : node.get();
    if (!open.isEmpty() && gpus.isEmpty()) {
      return;
    }
    mapped.keySet().retainAll(open.stream().map(JobRecord::key).toList());
    Map<JobRecord, Job> jobs = new HashMap<>();
    Map<String, String> keys = new HashMap<>();
    for (JobRecord record : open) {
      Mapped found = map(record, gpus);
      if (!found.problem().isEmpty()) {
        warnings.add("Job %s is not accounted for. %s.".formatted(record.id(), found.problem()));
      } else if (!found.gpus().isEmpty()) {
        jobs.put(record, jobOf(record, found.gpus(), endOf(record, records)));
        keys.put(record.number(), record.key());
        keys.put(record.value("sluid"), record.key());
      }
    }
    accountant.update(
        SCHEDULER,
        new ArrayList<>(jobs.values()),
        pid -> processes.jobOf(pid, keys::containsKey).map(keys::get));
    for (Map.Entry<JobRecord, Job> each : jobs.entrySet()) {
      answerIfOver(each.getKey(), each.getValue());
    }
  }

  private Job jobOf(JobRecord record, List<Holding> gpus, @Nullable Instant end) {
    Job.Names names = new Job.Names(record.id(), record.value("user"), "", "", "", "");
    Job job = Job.running(SCHEDULER, record.key(), names, gpus, clock.nanosAt(record.start()));
    return end == null ? job : job.endedAt(clock.nanosAt(end));
  }

  /** If its epilog never ran, it was over by the time that another job was given its GPU. */
  private static @Nullable Instant endOf(JobRecord record, List<JobRecord> records) {
    if (record.end() != null || !record.hasWholeGpus()) {
      return record.end();
    }
    return records.stream()
        .filter(later -> later.start().isAfter(record.start()) && later.hasWholeGpus())
        .filter(later -> !Collections.disjoint(later.indices(), record.indices()))
        .map(JobRecord::start)
        .findFirst()
        .orElse(null);
  }

  /** No daemon lists an answered job again, so it must be in the books first. */
  private void answerIfOver(JobRecord record, Job job) throws IOException {
    Optional<JobUsage> usage = accountant.finalUsage(job.key());
    if (!job.isRunning() && usage.isPresent()) {
      spool.answer(record, usage.get());
    }
  }

  /** Once for each job: the configuration and the minors may change while it runs. */
  private Mapped map(JobRecord record, List<GpuRef> gpus) {
    Instant now = clock.now();
    Mapped before = mapped.get(record.key());
    if (before != null
        && (before.problem().isEmpty() || now.isBefore(before.at().plus(MAP_AGAIN_AFTER)))) {
      return before;
    }
    Mapped found;
    try {
      found = new Mapped(holdings(record, gpus), "", now);
    } catch (IOException | InvalidPathException e) {
      found = new Mapped(List.of(), String.valueOf(e.getMessage()), now);
    }
    mapped.put(record.key(), found);
    return found;
  }

  private List<Holding> holdings(JobRecord record, List<GpuRef> gpus) throws IOException {
    List<Holding> held = accountant.gpusOf(record.key());
    if (!held.isEmpty()) {
      return held;
    }
    List<String> ofEarlierDaemon =
        accountant.usage(record.key()).map(JobUsage::gpus).orElse(List.of());
    for (List<String> uuids : List.of(ofEarlierDaemon, record.uuids())) {
      List<Holding> named = AllocatedGpus.named(uuids, gpus);
      if (!named.isEmpty()) {
        return named;
      }
    }
    return AllocatedGpus.indexed(record, gpus);
  }
}
