package gpukeeper.scheduler.htcondor.usage;

import gpukeeper.jobs.Accountant;
import gpukeeper.jobs.Job;
import gpukeeper.jobs.Job.Holding;
import gpukeeper.jobs.JobUsage;
import gpukeeper.scheduler.htcondor.usage.SlotsFile.Claim;
import gpukeeper.util.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.LongUnaryOperator;
import java.util.stream.Stream;

/**
 * Makes up for what the daemon did not see, because it was down or held up or the job was brief: a
 * run's end, or a whole run. The startd's history tells of both.
 */
final class MissedRuns {
  /** An earlier daemon may not have stored the jobs that ended this long before its last one. */
  private static final Duration UNSTORED = Duration.ofMinutes(1);

  /** The accountant remembers at least this many finished jobs. */
  private static final int REMEMBERED = 150;

  private static final int CLAIMS_KEPT = 1000;
  private static final long SECOND = Duration.ofSeconds(1).toNanos();

  private final Accountant accountant;
  private final Clock clock;
  private final Map<String, Claim> claims = new LinkedHashMap<>();
  private long since;
  private boolean resumed;

  MissedRuns(Accountant accountant, Clock clock) {
    this.accountant = accountant;
    this.clock = clock;
    this.since = clock.nanos();
  }

  /** A run that ended earlier has its record, or is from before the first daemon. */
  Instant since() {
    if (!resumed) {
      records().stream()
          .map(job -> Objects.requireNonNullElse(job.end(), job.start()).minus(UNSTORED))
          .max(Comparator.naturalOrder())
          .ifPresent(stored -> since = Math.min(since, clock.nanosAt(stored)));
    }
    return clock.timeAt(since);
  }

  /** The slot knows a job's GPUs better than the job's own ad. */
  void remember(Claim claim) {
    claims.put(claim.key(), claim);
    if (claims.size() > CLAIMS_KEPT) {
      claims.remove(claims.keySet().iterator().next());
    }
  }

  /** All the runs to tell the accountant of, given those that were seen in this round. */
  List<Job> complete(
      List<Job> seen,
      List<HistoryEntry> history,
      Function<List<String>, List<Holding>> cards,
      LongUnaryOperator times) {
    List<Job> runs = new ArrayList<>(seen);
    if (!resumed) {
      resumed = true;
      runs.addAll(endedWhileDown(seen, times));
    }
    if (history.isEmpty()) {
      return runs;
    }
    runs.replaceAll(run -> run.goneBy() > run.end() ? withEnd(run, history, times) : run);
    List<JobUsage> records = records();
    records.stream()
        .flatMap(record -> Stream.ofNullable(record.end()))
        .sorted(Comparator.reverseOrder())
        .skip(REMEMBERED)
        .findFirst()
        .ifPresent(forgotten -> since = Math.max(since, clock.nanosAt(forgotten)));
    for (HistoryEntry entry : history) {
      List<Holding> gpus = cards.apply(gpusOf(entry, times));
      if (!gpus.isEmpty()
          && clock.nanosAt(entry.began().plus(entry.duration())) + SECOND > since
          && records.stream().noneMatch(entry::covers)
          && runs.stream().noneMatch(run -> covers(entry, run))) {
        runs.add(wholeRun(entry, gpus, records, runs));
      }
    }
    return runs;
  }

  /** Another attempt of the same job may have had other GPUs. */
  private List<String> gpusOf(HistoryEntry entry, LongUnaryOperator times) {
    long from = clock.nanosAt(entry.activated()) - SECOND;
    long to = clock.nanosAt(entry.began()) + SECOND;
    List<String> gpus = entry.gpus();
    for (Claim claim : claims.values()) {
      long started = times.applyAsLong(claim.started());
      if (claim.names().globalId().equals(entry.names().globalId())
          && from <= started
          && started < to) {
        gpus = claim.gpus();
      }
    }
    return gpus;
  }

  private List<JobUsage> records() {
    return accountant.state().jobs().stream()
        .filter(job -> job.scheduler().equals(RunKey.SCHEDULER))
        .toList();
  }

  /** Each was over by now, or by the start of the same job's next run. */
  private List<Job> endedWhileDown(List<Job> seen, LongUnaryOperator times) {
    List<Job> ended = new ArrayList<>();
    for (JobUsage record : records()) {
      RunKey key = RunKey.in(record.key()).orElse(null);
      if (key == null
          || record.end() != null
          || seen.stream().anyMatch(run -> run.key().equals(record.key()))) {
        continue;
      }
      Job.Names names =
          new Job.Names(
              record.id(), record.owner(), record.slot(), record.account(), "", record.globalId());
      long start = times.applyAsLong(key.started());
      long goneBy =
          seen.stream()
              .filter(next -> next.names().equals(names))
              .mapToLong(Job::start)
              .min()
              .orElseGet(clock::nanos);
      ended.add(
          Job.running(RunKey.SCHEDULER, record.key(), names, accountant.gpusOf(record.key()), start)
              .endedBetween(start, goneBy));
    }
    return ended;
  }

  /** HTCondor measures by the calendar, so its word counts only within the bounds that we know. */
  private Job withEnd(Job run, List<HistoryEntry> history, LongUnaryOperator times) {
    HistoryEntry entry = history.stream().filter(it -> covers(it, run)).findFirst().orElse(null);
    RunKey key = RunKey.in(run.key()).orElse(null);
    if (entry == null || key == null) {
      return run;
    }
    if (!entry.isLastRun(run.key(), clock.timeAt(run.start()))) {
      return run.endedBetween(
          run.end(), Math.min(run.goneBy(), clock.nanosAt(entry.began()) + SECOND));
    }
    long end = times.applyAsLong(key.started()) + entry.duration().toNanos();
    return end >= run.end() - SECOND && end <= run.goneBy() + SECOND
        ? run.endedAt(Math.max(run.end(), Math.min(end, run.goneBy())))
        : run;
  }

  private boolean covers(HistoryEntry entry, Job run) {
    return entry.covers(
        run.key(), run.names().id(), run.names().globalId(), clock.timeAt(run.start()));
  }

  /** Its start is known to the second. Within that, it must not overlap its GPUs' last job. */
  private Job wholeRun(
      HistoryEntry entry, List<Holding> gpus, List<JobUsage> records, List<Job> runs) {
    long length = entry.duration().toNanos();
    long second = clock.nanosAt(entry.began());
    long gone = Math.min(clock.nanos(), clock.nanosAt(entry.goneBy()));
    long latest = Math.min(second + SECOND, gone - length);
    List<String> names =
        gpus.stream().map(gpu -> Objects.requireNonNullElse(gpu.migUuid(), gpu.uuid())).toList();
    long earliest =
        Stream.concat(
                records.stream()
                    .filter(other -> other.gpus().stream().anyMatch(names::contains))
                    .flatMap(other -> Stream.ofNullable(other.end()))
                    .map(clock::nanosAt),
                runs.stream()
                    .filter(other -> other.gpus().stream().anyMatch(gpus::contains))
                    .map(Job::end))
            .filter(end -> end <= latest)
            .reduce(Math.min(second, latest), Math::max);
    long start = earliest + (latest - earliest) / 2;
    String key =
        new RunKey(entry.pid(), entry.began().getEpochSecond())
            .after(RunKey.prefix(entry.names().id(), "history"));
    return Job.running(RunKey.SCHEDULER, key, entry.names(), gpus, start).endedAt(start + length);
  }
}
