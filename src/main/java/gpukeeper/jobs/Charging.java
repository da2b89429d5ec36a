package gpukeeper.jobs;

import gpukeeper.gpu.Meters;
import gpukeeper.gpu.Tick;
import gpukeeper.jobs.CardTimeline.Paid;
import gpukeeper.jobs.GapSharing.Claim;
import gpukeeper.jobs.Job.Holding;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.LongSupplier;

/**
 * Adds the cards' steps to a job's account.
 *
 * @param watchingSince when this daemon started
 * @param unheardUntil the end of the last time in which a job could have come and gone unlisted
 */
record Charging(
    Meters meters,
    Collection<Account> accounts,
    Attributions attributions,
    long watchingSince,
    LongSupplier unheardUntil) {
  /** The samples of one round lie this close together. */
  private static final long SAME_ROUND = Duration.ofMillis(8).toNanos();

  /** The kernel may log a loss this long before the card stops answering. */
  private static final Duration LOSS_LEAD = Duration.ofSeconds(2);

  private record Draw(long nanos, Holding holding, double watts) {}

  /**
   * Brings {@code account} up to {@code until} or its end, as far as its cards' timelines go. With
   * {@code whole}, the time that they lack is charged too, as a gap.
   */
  void charge(Account account, long until, Function<String, CardTimeline> cards, boolean whole) {
    long to = Math.min(until, account.end);
    List<Draw> draws = new ArrayList<>();
    for (Holding holding : account.job.gpus()) {
      Portions portions = portions(account, holding);
      CardTimeline card = cards.apply(holding.uuid());
      for (Step step : card.after(account.chargedUpTo(holding))) {
        // A gap is divided once, so it waits until it is known how much of it was this job's.
        if (step.from() >= to
            || (step.sample() == null && !whole && Math.min(step.to(), account.end) > to)) {
          break;
        }
        add(
            account,
            holding,
            Step.gap(account.chargedUpTo(holding), step.from()),
            to,
            portions,
            card);
        add(account, holding, step, to, portions, card);
      }
      if (whole) {
        add(account, holding, Step.gap(account.chargedUpTo(holding), to), to, portions, card);
      }
      for (Tick tick : meters.ticksAfter(holding.uuid(), account.peakUpTo)) {
        if (tick.nanos() <= to) {
          draws.add(new Draw(tick.nanos(), holding, portions.of(tick, tick.nanos()).watts()));
        }
      }
    }
    account.peakUpTo = Math.max(account.peakUpTo, to);
    account.peakWatts = Math.max(account.peakWatts, peakOfSum(draws));
  }

  /** A job that is found late cannot be given what another has paid for as the only one. */
  void skipWhatOthersPaid(Account late, Holding holding) {
    long paidUpTo =
        accounts.stream()
            .filter(other -> other != late && other.tallies.containsKey(holding))
            .mapToLong(other -> other.chargedUpTo(holding))
            .max()
            .orElse(late.start);
    if (paidUpTo > late.start) {
      Tally tally = new Tally();
      tally.chargedNanos = paidUpTo - late.start;
      tally.addDead(tally.chargedNanos / 1e9, false);
      late.tallies.put(holding, tally);
    }
  }

  private Portions portions(Account account, Holding holding) {
    return new Portions(account, holding, accounts, meters, attributions.get(holding.uuid()));
  }

  private void add(
      Account account,
      Holding holding,
      Step step,
      long until,
      Portions portions,
      CardTimeline card) {
    long from = Math.max(step.from(), account.chargedUpTo(holding));
    long to = Math.min(step.to(), until);
    if (to <= from) {
      return;
    }
    double seconds = (to - from) / 1e9;
    double watts = step.joules() / step.seconds();
    Tick sample = step.sample();
    Tally tally = account.tally(holding);
    if (sample != null) {
      // One from before or after the job shows the GPU without it.
      if (sample.nanos() > account.start && sample.nanos() <= account.end) {
        tally.addSample(seconds, portions.of(sample, to), watts);
      }
    } else if (isDead(account, holding, step)) {
      tally.addDead(seconds, step.from() >= watchingSince);
    } else if (!step.hasEnergy()) {
      tally.addGap(seconds, Double.NaN);
    } else if (holding.migUuid() != null) {
      tally.addGap(seconds, watts * seconds * portions.unsampled(to).energyShare());
    } else {
      // A look at a job that is not listed yet may end early in the gap.
      double reached = seconds / step.secondsOf(from, account.end);
      double joules = shareOf(account, holding, step, card) * reached;
      tally.addGap(seconds, joules);
      if (!Double.isNaN(joules)) {
        card.note(new Paid(account.job.key(), from, to, joules));
      }
    }
    for (long at = from; sample == null && at < to; ) {
      long edge = Math.min(to, portions.nextEdge(at + 1));
      tally.addHolding((edge - at) / 1e9, portions.unsampled(edge));
      at = edge;
    }
    tally.chargedNanos = to - account.start;
    account.tallies.put(holding, tally);
  }

  /** A failed card that does not answer is dead, unless it was not lost and has worked on. */
  private boolean isDead(Account account, Holding holding, Step gap) {
    Instant since = account.timeAt(gap.from()).minus(LOSS_LEAD);
    return account.faults.stream()
        .filter(fault -> fault.isFailure() && fault.card().equals(holding.uuid()))
        .anyMatch(
            fault ->
                fault.isLoss()
                    ? !gap.hasEnergy() || fault.time().isAfter(since)
                    : !gap.hasEnergy() && !isOnlyUnwatched(account, holding, gap));
  }

  /** No daemon ran when the gap began, and the card has since answered under the same job. */
  private boolean isOnlyUnwatched(Account account, Holding holding, Step gap) {
    return gap.from() < watchingSince
        && meters.ticksAfter(holding.uuid(), gap.from()).stream()
            .anyMatch(tick -> tick.nanos() <= account.end);
  }

  private double shareOf(Account account, Holding holding, Step gap, CardTimeline card) {
    List<Paid> paid =
        card.paid().stream().filter(it -> gap.secondsOf(it.from(), it.to()) > 0).toList();
    Claim own = claim(account, holding, gap);
    List<Claim> all = new ArrayList<>(List.of(own));
    for (Account other : accounts) {
      String key = other.job.key();
      if (!key.equals(account.job.key())
          && other.job.gpus().contains(holding)
          && other.runsBetween(gap.from(), gap.to())
          && paid.stream().noneMatch(it -> it.job().equals(key))) {
        all.add(claim(other, holding, gap));
      }
    }
    return GapSharing.joulesOf(
        own, all, gap, paid, card.idleWatts, gap.from() < unheardUntil.getAsLong());
  }

  /** By what it drew before the gap, or else after it. */
  private Claim claim(Account account, Holding holding, Step gap) {
    Tally drawn = account.tally(holding).copy();
    if (drawn.peakWatts == 0) {
      drawn = new Tally();
      Portions portions = portions(account, holding);
      for (Tick tick : meters.ticksAfter(holding.uuid(), Math.max(account.start, gap.from()))) {
        if (tick.nanos() <= account.end) {
          drawn.addSample(tick.seconds(), portions.of(tick, tick.nanos()), tick.watts());
        }
      }
    }
    double watts = drawn.powerSeconds > 0 ? drawn.recentWatts : Double.NaN;
    return new Claim(account.start, account.end, watts, drawn.peakWatts);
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
