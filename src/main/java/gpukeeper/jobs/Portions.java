package gpukeeper.jobs;

import gpukeeper.gpu.Meters;
import gpukeeper.gpu.Reading;
import gpukeeper.gpu.Tick;
import gpukeeper.jobs.Job.Holding;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One job's part of one GPU's samples: all of a GPU that it has alone, else its share. */
final class Portions {
  /** For this long after a job, a GPU's memory and averaged power may still be that job's. */
  static final long AFTERGLOW = Duration.ofSeconds(1).toNanos();

  /** Utilisation is a mean that trails, and samples repeat it, so at first it is not the job's. */
  private static final long LOAD_LAG = Duration.ofMillis(500).toNanos();

  private final Account account;
  private final Holding holding;
  private final Meters meters;
  private final @Nullable ProcessAttribution attribution;
  private final List<Account> others;
  private final double memoryTotal;
  private final boolean memoryByProcess;

  Portions(
      Account account,
      Holding holding,
      Collection<Account> accounts,
      Meters meters,
      @Nullable ProcessAttribution attribution) {
    this.account = account;
    this.holding = holding;
    this.meters = meters;
    this.attribution = attribution;
    String key = account.job.key();
    others =
        accounts.stream()
            .filter(it -> !it.job.key().equals(key) && it.holds(holding.uuid()))
            .toList();
    memoryTotal = meters.latest(holding.uuid(), Reading.MEMORY_TOTAL);
    memoryByProcess = needsProcessMemory(meters, holding.uuid());
  }

  /**
   * On GH200 and GB200 the kernel manages the card's memory, and keeps pages after their process
   * has gone. A GB10 has no figure of its own at all.
   */
  static boolean needsProcessMemory(Meters meters, String uuid) {
    return meters.latest(uuid, Reading.C2C_ENABLED) == 1
        || Double.isNaN(meters.latest(uuid, Reading.MEMORY_TOTAL));
  }

  /** For the time just before {@code at}. */
  Portion of(Tick tick, long at) {
    String key = account.job.key();
    Split split = attribution == null ? Split.UNKNOWN : attribution.splitAt(at, nextEdge(at));
    double ownMemory = split.memoryOf(key);
    int jobs = 1;
    boolean afterglow = false;
    for (Account other : others) {
      boolean same = holding.migUuid() == null || other.job.gpus().contains(holding);
      jobs += same && other.runsBetween(at - 1, at) ? 1 : 0;
      afterglow |= other.runsBetween(at - AFTERGLOW, at);
    }
    if (holding.migUuid() != null) {
      int holders = jobs;
      return split
          .instance(holding.migUuid())
          .map(
              it ->
                  Portion.ofInstance(
                      it, split.instances(), holders, ownMemory, memoryByProcess, tick))
          .orElse(split.hasNoProcessOf(key) ? Portion.UNUSED : Portion.UNKNOWN);
    }
    boolean shared = jobs > 1;
    double share = shared ? split.shareOf(key, jobs) : 1;
    return new Portion(
        share * ownLoad(tick),
        share,
        afterglow && !shared ? Double.NaN : share * tick.watts(),
        afterglow || memoryByProcess ? ownMemory : tick.memoryBytes(),
        memoryTotal,
        1.0 / jobs,
        shared);
  }

  /** For time without a sample, in which it is still known who held the GPU. */
  Portion unsampled(long at) {
    return of(new Tick(at, 0, Double.NaN, Double.NaN, Double.NaN), at);
  }

  /** Up to then the same jobs are on the card. */
  long nextEdge(long at) {
    long next = account.end;
    for (Account other : others) {
      long edge = other.start >= at ? other.start : other.end;
      next = edge >= at ? Math.min(next, edge) : next;
    }
    return next;
  }

  /** A job's earliest samples take the first utilisation that is its own, once there is one. */
  private double ownLoad(Tick tick) {
    if (tick.nanos() - account.start >= LOAD_LAG) {
      return tick.utilization();
    }
    List<Tick> later = meters.ticksAfter(holding.uuid(), account.start + LOAD_LAG - 1);
    return (later.isEmpty() || later.get(0).nanos() > account.end ? tick : later.get(0))
        .utilization();
  }
}
