package gpukeeper.scheduler.slurm.jobs;

import gpukeeper.gpu.GpuRef;
import gpukeeper.host.ProcessTable;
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
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells the accountant of the jobs that Slurm's hooks recorded, and the hooks of their figures. */
public final class SlurmJobs {
  private static final Logger LOG = LoggerFactory.getLogger(SlurmJobs.class);
  private static final String SCHEDULER = "slurm";

  private static final Duration MAP_AGAIN_AFTER = Duration.ofSeconds(10);

  /** What a job's GPUs were found to be, or why they were not. */
  private record Mapped(List<Holding> gpus, String problem, long at) {}

  private final Accountant accountant;
  private final Spool spool;
  private final ProcessTable table;
  private final JobProcesses processes;
  private final StepWatch steps;
  private final Clock clock;
  private final String boot;
  private final Map<String, Mapped> mapped = new HashMap<>();
  private Set<String> warned = Set.of();

  /** {@code boot} is the id of the running kernel's boot, as the hooks read it. */
  public SlurmJobs(Accountant accountant, Path runFolder, Path sysRoot, Clock clock, String boot) {
    this.accountant = accountant;
    this.boot = boot;
    this.spool = new Spool(runFolder);
    this.table = new ProcessTable(sysRoot);
    this.processes = new JobProcesses(table);
    this.steps = new StepWatch(processes);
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
    steps.look(open, clock.nanos());
    RunTimes times = new RunTimes(clock, table, boot);
    Map<JobRecord, Job> jobs = new LinkedHashMap<>();
    Map<String, String> keys = new HashMap<>();
    for (JobRecord record : oldestFirst(open, times)) {
      Mapped found = map(record, gpus);
      if (!found.problem().isEmpty()) {
        warnings.add("Job %s is not accounted for. %s.".formatted(record.id(), found.problem()));
      } else if (!found.gpus().isEmpty()) {
        jobs.put(record, jobOf(record, found.gpus(), spanOf(record, records, times)));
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

  /** Each start is worked out once: one by the calendar differs a little each time. */
  private static List<JobRecord> oldestFirst(List<JobRecord> records, RunTimes times) {
    return records.stream()
        .map(record -> Map.entry(times.of(record).start(), record))
        .sorted(Map.Entry.comparingByKey())
        .map(Map.Entry::getValue)
        .toList();
  }

  private static Job jobOf(JobRecord record, List<Holding> gpus, Span span) {
    return new Job(
        SCHEDULER, record.key(), record.names(), gpus, span.start(), span.end(), span.goneBy());
  }

  /** If nothing saw its end, it was over by the time that another job was given its GPU. */
  private Span spanOf(JobRecord record, List<JobRecord> records, RunTimes times) {
    Span span = steps.correct(record, times.of(record));
    if (!span.isRunning() || !record.hasWholeGpus()) {
      return span;
    }
    return records.stream()
        .filter(other -> !other.equals(record) && other.hasWholeGpus())
        .filter(other -> !Collections.disjoint(other.indices(), record.indices()))
        .map(other -> times.of(other).start())
        .filter(start -> start > span.start())
        .min(Long::compare)
        .map(next -> span.endedBetween(span.start(), next))
        .orElse(span);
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
    long now = clock.nanos();
    Mapped before = mapped.get(record.key());
    if (before != null
        && (before.problem().isEmpty() || now - before.at() < MAP_AGAIN_AFTER.toNanos())) {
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
