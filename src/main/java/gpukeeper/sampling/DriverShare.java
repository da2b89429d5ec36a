package gpukeeper.sampling;

import java.time.Duration;

/**
 * Holds one lane to a share of the time inside the driver, whose locks the jobs need too. Each GPU
 * may always spend an equal part of it, and beyond that what the others leave. So one slow card
 * does not thin out the samples of the rest.
 */
final class DriverShare {
  /** Spent freely, so that a short hitch costs no sample. */
  private static final long RESERVE = Duration.ofSeconds(1).toNanos();

  private final double share;
  private final long longestRest;
  private final int gpus;
  private final Allowance all;

  /** No rest is longer than {@code longestRest}, because a card must still be seen to fail. */
  private DriverShare(double share, Duration longestRest, int gpus) {
    this.share = share;
    this.longestRest = longestRest.toNanos();
    this.gpus = gpus;
    all = new Allowance(share, RESERVE);
  }

  /** Its longest rest is short enough for the totals, which skip longer gaps. */
  static DriverShare ofFastLane(int gpus) {
    return new DriverShare(0.15, Duration.ofSeconds(2), gpus);
  }

  static DriverShare ofSlowLane(int gpus) {
    return new DriverShare(0.10, Duration.ofMinutes(1), gpus);
  }

  Part newPart() {
    return new Part();
  }

  /** One GPU's part. */
  final class Part {
    private final Allowance own = new Allowance(share / gpus, RESERVE / gpus);
    private volatile long rest;
    private volatile long restingSince;

    /** Takes the time of a visit that has just ended. */
    void charge(long spent, long now) {
      restingSince = now;
      rest = Math.min(own.spend(spent, now), all.spend(spent, now));
    }

    boolean rests(long now) {
      return rest > 0 && now - restingSince < rest;
    }

    /** The pause that follows the last visit, in nanoseconds. */
    long rest() {
      return rest;
    }
  }

  private final class Allowance {
    private final double rate;
    private final double reserve;
    private double credit;
    private long spentAt;

    Allowance(double rate, long reserve) {
      this.rate = rate;
      this.reserve = (double) reserve;
      this.credit = this.reserve;
    }

    /** Returns how long it takes to pay off the debt. */
    synchronized long spend(long spent, long now) {
      // Two visits may end in one order and get here in the other.
      double earned = (double) Math.max(0, now - spentAt) * rate;
      spentAt = Math.max(spentAt, now);
      credit = Math.max(Math.min(credit + earned, reserve) - (double) spent, -longestRest * rate);
      return credit < 0 ? Math.round(-credit / rate) : 0;
    }
  }
}
