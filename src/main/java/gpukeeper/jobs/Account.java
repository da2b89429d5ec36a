package gpukeeper.jobs;

import gpukeeper.jobs.Job.Holding;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/** One job's totals so far, and its times on the clock of the samples. */
final class Account {
  static final long RUNNING = Job.RUNNING;

  /** The edges of a job fall between samples, which is no gap worth the name. */
  private static final double UNSEEN_SECONDS_ALLOWED = 0.5;

  Job job;
  final String host;
  Instant startTime;
  long start;
  long end = RUNNING;

  /** Samples up to here are in the tallies, or were not this job's to have. */
  long chargedUpTo;

  /** When its scheduler last listed it, or when it was last saved. */
  long listedAt;

  /** It ended while no daemon was looking, so its end is only the last time that it was seen. */
  boolean endUnseen;

  /** It is from before a restart, and no scheduler has listed it since. */
  boolean unclaimed;

  /** Its final usage has been given out. */
  boolean closed;

  /** It has ended, and every fault that hit it is known. */
  boolean judged;

  double peakWatts = -1;
  final Map<Holding, Tally> tallies = new HashMap<>();
  final Set<JobFault> faults = new LinkedHashSet<>();

  Account(Job job, String host, Instant startTime, long start, long now) {
    this.host = host;
    this.startTime = startTime;
    this.job = job;
    this.start = start;
    this.chargedUpTo = start;
    this.listedAt = now;
  }

  Account copy() {
    Account copy = new Account(job, host, startTime, start, listedAt);
    copy.end = end;
    copy.chargedUpTo = chargedUpTo;
    copy.endUnseen = endUnseen;
    copy.unclaimed = unclaimed;
    copy.peakWatts = peakWatts;
    copy.tallies.putAll(tallies);
    copy.faults.addAll(faults);
    return copy;
  }

  boolean holds(String uuid) {
    return job.gpus().stream().anyMatch(holding -> holding.uuid().equals(uuid));
  }

  boolean runsBetween(long from, long to) {
    return start < to && end > from;
  }

  Tally tally(Holding holding) {
    return tallies.getOrDefault(holding, Tally.NONE);
  }

  Instant timeAt(long nanos) {
    return startTime.plusNanos(nanos - start);
  }

  JobUsage usage(long now, Duration idleAfter) {
    double seconds = Math.max(0, Math.min(now, end) - start) / 1e9;
    List<Tally> all = job.gpus().stream().map(this::tally).toList();
    double seen = all.stream().mapToDouble(Tally::seenSeconds).average().orElse(0);
    boolean complete =
        !endUnseen
            && seen > 0
            && all.stream()
                .allMatch(
                    tally ->
                        seconds - tally.seenSeconds()
                            <= Math.max(UNSEEN_SECONDS_ALLOWED, seconds / 1000));
    double watts = Math.max(0, sumOfMeans(all, Tally::joules, Tally::powerSeconds));
    long memory = all.stream().mapToLong(Tally::memoryPeakBytes).max().orElse(-1);
    return new JobUsage(
        job.scheduler(),
        job.key(),
        job.names().id(),
        job.names().owner(),
        job.names().slot(),
        job.gpus().stream().map(Holding::name).toList(),
        startTime,
        end == RUNNING ? null : timeAt(end),
        Math.rint(seconds * 1000) / 1000,
        complete ? 1 : Math.floor(Math.min(0.999, seconds == 0 ? 0 : seen / seconds) * 1000) / 1000,
        complete,
        rounded(sumOfMeans(all, Tally::busySeconds, Tally::loadSeconds)),
        memory < 0 ? null : Long.valueOf(memory),
        rounded(watts * seconds),
        rounded(watts),
        peakWatts < 0 ? null : rounded(peakWatts),
        all.stream().anyMatch(Tally::shared),
        job.gpus().stream()
            .filter(holding -> tally(holding).idleSeconds() * 1000 >= idleAfter.toMillis())
            .map(Holding::name)
            .toList(),
        List.copyOf(faults),
        host,
        job.names().account(),
        job.names().partition(),
        job.names().globalId(),
        (double) all.size(),
        rounded(sumOfMeans(all, Tally::busySeconds, Tally::loadSeconds)),
        seen > 0 ? rounded(all.stream().mapToDouble(Tally::idleSeconds).min().orElse(0)) : null,
        job.gpus().stream().map(held -> tally(held).of(held.name(), seconds)).toList());
  }

  /** NaN if any GPU has no mean: a sum without it would only look low. */
  private static double sumOfMeans(
      List<Tally> all, ToDoubleFunction<Tally> amount, ToDoubleFunction<Tally> seconds) {
    return all.stream()
        .mapToDouble(tally -> amount.applyAsDouble(tally) / seconds.applyAsDouble(tally))
        .reduce(Double::sum)
        .orElse(Double.NaN);
  }

  static @Nullable Double rounded(double value) {
    return Double.isFinite(value) ? Double.valueOf(Math.rint(value * 1000) / 1000) : null;
  }
}
