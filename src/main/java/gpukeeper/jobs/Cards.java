package gpukeeper.jobs;

import gpukeeper.gpu.Meters;
import gpukeeper.gpu.Tick;
import gpukeeper.jobs.CardTimeline.Paid;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;

/** Every card's timeline, cut where the jobs on it begin and end. */
final class Cards {
  /** Closer to a job, a step may share a reading of the counter with it. */
  private static final long CLEAR = Duration.ofMillis(1200).toNanos();

  private final Meters meters;
  private final Collection<Account> accounts;
  private final Map<String, CardTimeline> byUuid = new TreeMap<>();

  /** The last sample stands for the time after it until the next one is overdue. */
  private final long longestHold;

  Cards(Meters meters, Duration interval, Collection<Account> accounts) {
    this.meters = meters;
    this.accounts = accounts;
    this.longestHold = interval.multipliedBy(2).plusMillis(300).toNanos();
  }

  CardTimeline get(String uuid) {
    return byUuid.computeIfAbsent(uuid, same -> new CardTimeline(uuid, meters));
  }

  void settle(String uuid, long horizon) {
    if (!isInDoubt(uuid)) {
      CardTimeline card = get(uuid);
      long before = card.end();
      card.settle(horizon, edges(uuid));
      card.after(before).stream()
          .filter(step -> isIdle(uuid, step))
          .mapToDouble(step -> step.joules() / step.seconds())
          .average()
          .ifPresent(watts -> card.idleWatts = watts);
    }
  }

  /** After a restart, the gap waits until it is known which jobs ran through it. */
  private boolean isInDoubt(String uuid) {
    return accounts.stream().anyMatch(account -> account.unclaimed && account.holds(uuid));
  }

  private boolean isIdle(String uuid, Step step) {
    Tick sample = step.sample();
    return sample != null
        && step.hasEnergy()
        && !(sample.utilization() >= Tally.IDLE)
        && accounts.stream()
            .noneMatch(
                it -> it.holds(uuid) && it.runsBetween(step.from() - CLEAR, step.to() + CLEAR));
  }

  private NavigableSet<Long> edges(String uuid) {
    NavigableSet<Long> edges = new TreeSet<>();
    accounts.stream()
        .filter(it -> it.holds(uuid))
        .forEach(it -> edges.addAll(List.of(it.start, it.end)));
    return edges;
  }

  /** Copies that reach up to now, for a look at this account that changes nothing. */
  Function<String, CardTimeline> guessed(Account account, long now) {
    long since = account.job.gpus().stream().mapToLong(account::chargedUpTo).min().orElse(now);
    return uuid -> {
      CardTimeline fork = get(uuid).fork(since);
      fork.guessUpTo(now, longestHold, edges(uuid));
      return fork;
    };
  }

  boolean awaitCounts(Account ended, long now) {
    return ended.job.gpus().stream().anyMatch(it -> get(it.uuid()).awaitsCount(ended.end, now));
  }

  /**
   * If a silent card returns, its counter has this job's estimate in it, which is nobody else's.
   */
  void notePaidAhead(Account before, Account closed) {
    for (Job.Holding holding : closed.job.gpus()) {
      long from = before.chargedUpTo(holding);
      double seconds = (closed.end - from) / 1e9;
      Tally tally = closed.tally(holding);
      double watts =
          tally.joulesIn((closed.end - closed.start) / 1e9) * 1e9 / (closed.end - closed.start);
      if (seconds > 0 && watts >= 0) {
        get(holding.uuid()).note(new Paid(closed.job.key(), from, closed.end, watts * seconds));
      }
    }
  }

  /** Copies that end where a restart can take them up. */
  Map<String, CardTimeline> toSave(long upTo) {
    Map<String, CardTimeline> forks = new TreeMap<>();
    byUuid.forEach(
        (uuid, card) -> {
          CardTimeline fork = card.fork(Long.MIN_VALUE);
          if (!isInDoubt(uuid)) {
            fork.prepareToSave(upTo, edges(uuid));
          }
          forks.put(uuid, fork);
        });
    return forks;
  }

  /** Jobs that were recorded after the save have paid for their part of the time since. */
  void restore(RunningJobs saved, List<JobUsage> finishedSince, long now) {
    saved.cards().forEach(card -> byUuid.put(card.uuid(), new CardTimeline(card, meters)));
    Instant bootTime = saved.bootTime();
    for (JobUsage job : bootTime == null ? List.<JobUsage>of() : finishedSince) {
      long from = (long) (Duration.between(bootTime, job.start()).toMillis() * 1e6);
      long to = from + (long) (job.seconds() * 1e9);
      for (JobUsage.OfGpu gpu : job.eachGpu()) {
        CardTimeline card = byUuid.get(gpu.uuid());
        Double joules = gpu.energyJoules();
        if (card != null
            && joules != null
            && to > Math.max(from, card.end())
            && to <= now
            && card.paid().stream().noneMatch(it -> it.job().equals(job.key()))) {
          card.note(new Paid(job.key(), from, to, joules));
        }
      }
    }
  }
}
