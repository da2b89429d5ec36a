package gpukeeper.jobs;

import gpukeeper.gpu.Meters;
import gpukeeper.gpu.MigInstance;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Tick;
import gpukeeper.jobs.Job.Holding;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Adds samples to a job's account: all of a GPU that it has alone, else its part. */
record Charging(
    Meters meters,
    Duration interval,
    Collection<Account> accounts,
    Map<String, ProcessAttribution> attributions) {
  /** For this long after a job, a GPU's memory and averaged power may still be that job's. */
  static final long AFTERGLOW = Duration.ofSeconds(1).toNanos();

  /** The energy counter is read once a second. Its first correction is for time before the job. */
  private static final long FIRST_CORRECTION = Duration.ofMillis(1200).toNanos();

  /** Utilisation is a mean that trails, and samples repeat it, so at first it is not the job's. */
  private static final long LOAD_LAG = Duration.ofMillis(500).toNanos();

  /** The samples of one round lie this close together. */
  private static final long SAME_ROUND = Duration.ofMillis(8).toNanos();

  private record Draw(long nanos, Holding holding, double watts) {}

  /** Brings {@code account} up to {@code until}, or to its end. */
  void charge(Account account, long until) {
    long to = Math.min(until, account.end);
    if (to <= account.chargedUpTo) {
      return;
    }
    List<Draw> draws = new ArrayList<>();
    for (Holding holding : account.job.gpus()) {
      chargeFor(account, holding, to, draws);
    }
    account.chargedUpTo = to;
    account.peakWatts = Math.max(account.peakWatts, peakOfSum(draws));
  }

  private void chargeFor(Account account, Holding holding, long to, List<Draw> draws) {
    List<Account> others =
        accounts.stream()
            .filter(
                other -> !other.job.key().equals(account.job.key()) && other.holds(holding.uuid()))
            .toList();
    // The last sample stands for the time after it until the next one is overdue.
    long longestHold = interval.multipliedBy(2).plusMillis(300).toNanos();
    long from = account.chargedUpTo;
    Tally tally = account.tally(holding);
    Tick last = null;
    long covered = from;
    for (Tick tick : withOwnLoad(account, meters.ticksAfter(holding.uuid(), from - longestHold))) {
      // The sample after a job's end shows the GPU without it.
      if (tick.nanos() > account.end) {
        break;
      }
      last = tick;
      long begins = Math.max(covered, tick.nanos() - (long) (tick.seconds() * 1e9));
      long ends = Math.min(to, tick.nanos());
      if (tick.nanos() > from) {
        Portion portion = portion(account, holding, others, tick, tick.nanos());
        tally =
            tally.plus(
                Math.max(0, ends - begins) / 1e9, portion, meters.memoryBytes(holding.uuid()));
        draws.add(new Draw(tick.nanos(), holding, portion.watts()));
        covered = ends;
      }
      if (tick.nanos() >= to) {
        break;
      }
    }
    if (last != null
        && last.nanos() > account.start
        && covered < to
        && to - last.nanos() <= longestHold) {
      Tick held =
          new Tick(last.nanos(), 0, last.watts(), last.utilization(), Double.NaN, Double.NaN);
      tally =
          tally.plus((to - covered) / 1e9, portion(account, holding, others, held, to), Double.NaN);
    }
    account.tallies.put(holding, tally);
  }

  /** A job's earliest samples take the first utilisation that is its own, once there is one. */
  private static List<Tick> withOwnLoad(Account account, List<Tick> ticks) {
    return ticks.stream()
        .filter(tick -> tick.nanos() - account.start >= LOAD_LAG && tick.nanos() <= account.end)
        .findFirst()
        .map(
            own ->
                ticks.stream()
                    .map(
                        tick ->
                            tick.nanos() < own.nanos()
                                ? tick.withUtilization(own.utilization())
                                : tick)
                    .toList())
        .orElse(ticks);
  }

  private Portion portion(
      Account account, Holding holding, List<Account> others, Tick tick, long at) {
    boolean corrected =
        at - account.start > FIRST_CORRECTION && tick.seconds() > 0 && !Double.isNaN(tick.joules());
    double meanWatts = corrected ? tick.joules() / tick.seconds() : tick.watts();
    ProcessAttribution attribution = attributions.get(holding.uuid());
    Split split = attribution == null ? Split.UNKNOWN : attribution.splitAt(at);
    if (holding.migUuid() != null) {
      return ofInstance(split, split.instance(holding.migUuid()), meanWatts, tick.watts());
    }
    String key = account.job.key();
    int jobs = 1 + (int) others.stream().filter(other -> other.runsBetween(at - 1, at)).count();
    if (jobs > 1) {
      double share = split.shareOf(key, jobs);
      return new Portion(
          tick.utilization() * share,
          meanWatts * share,
          tick.watts() * share,
          split.memoryOf(key),
          true);
    }
    boolean afterglow = others.stream().anyMatch(other -> other.runsBetween(at - AFTERGLOW, at));
    return new Portion(
        tick.utilization(),
        meanWatts,
        afterglow ? Double.NaN : tick.watts(),
        afterglow ? split.memoryOf(key) : tick.memoryBytes(),
        false);
  }

  /** A card has one power meter, so an instance pays by its share of the instances' memory. */
  private static Portion ofInstance(
      Split split, Optional<MigInstance> found, double meanWatts, double watts) {
    if (found.isEmpty()) {
      return new Portion(Double.NaN, Double.NaN, Double.NaN, Double.NaN, true);
    }
    MigInstance instance = found.get();
    double all =
        split.instances().stream()
            .mapToDouble(each -> each.readings().get(Reading.MEMORY_TOTAL))
            .sum();
    double share = instance.readings().get(Reading.MEMORY_TOTAL) / all;
    return new Portion(
        instance.readings().get(Reading.GRAPHICS_ACTIVE),
        meanWatts * share,
        watts * share,
        instance.readings().get(Reading.MEMORY_USED),
        true);
  }

  /** Each GPU's draw stands until its next sample. The sum is taken at the end of each round. */
  private static double peakOfSum(List<Draw> draws) {
    draws.sort(Comparator.comparingLong(Draw::nanos));
    Map<Holding, Double> current = new HashMap<>();
    double peak = -1;
    for (int i = 0; i < draws.size(); i++) {
      Draw draw = draws.get(i);
      current.put(draw.holding(), draw.watts());
      if (i + 1 == draws.size() || draws.get(i + 1).nanos() - draw.nanos() > SAME_ROUND) {
        double sum = current.values().stream().mapToDouble(Double::doubleValue).sum();
        peak = sum > peak ? sum : peak;
      }
    }
    return peak;
  }
}
