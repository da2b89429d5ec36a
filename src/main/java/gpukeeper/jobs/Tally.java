package gpukeeper.jobs;

/**
 * What one job has used of one GPU. The names of the fields are part of the stored format. Those
 * from {@code chargedNanos} on came with version 3.
 */
final class Tally implements Cloneable {
  /** Below this, a GPU does no more than answer its driver. */
  static final double IDLE = 0.015;

  private static final double RECENT_SECONDS = 5;

  /** In a longer gap it may well have worked. */
  private static final double LONGEST_IDLE_GAP = 60;

  /** The time for which there were samples, or the card was seen to be dead. */
  double seenSeconds;

  /** The time with a known utilisation, and the sum of that. */
  double loadSeconds;

  double busySeconds;

  /** The time with a known energy, and the sum of that. */
  double powerSeconds;

  double joules;

  /** -1 until there has been a figure. */
  long memoryPeakBytes = -1;

  /** Since it last did any work. */
  double idleSeconds;

  boolean shared;

  /** From the job's start, how much is in these sums or was not this job's to have. */
  long chargedNanos;

  /** The time with no load and no energy, since the card was dead or another job paid for it. */
  double deadSeconds;

  /** Others' part of the GPU, summed over the time that is charged. */
  double othersSeconds;

  long memoryTotalBytes;
  double recentWatts;
  double peakWatts;

  Tally copy() {
    try {
      return (Tally) clone();
    } catch (CloneNotSupportedException impossible) {
      throw new AssertionError(impossible);
    }
  }

  /** Figures that are NaN add nothing. */
  void addSample(double seconds, Portion portion, double cardWatts) {
    seenSeconds += seconds;
    addHolding(seconds, portion);
    idleSeconds = portion.load() < IDLE ? idleSeconds + seconds : 0;
    if (!Double.isNaN(portion.load())) {
      loadSeconds += seconds;
      busySeconds += portion.load() * seconds;
    }
    if (portion.memoryBytes() > memoryPeakBytes) {
      memoryPeakBytes = (long) portion.memoryBytes();
    }
    if (portion.memoryTotalBytes() > 0) {
      memoryTotalBytes = (long) portion.memoryTotalBytes();
    }
    double watts = cardWatts * portion.energyShare();
    addEnergy(seconds, watts * seconds);
    if (!Double.isNaN(watts) && seconds > 0) {
      double weight = Math.min(1, seconds / Math.min(powerSeconds, RECENT_SECONDS));
      recentWatts += (watts - recentWatts) * weight;
      peakWatts = Math.max(peakWatts, watts);
    }
  }

  void addHolding(double seconds, Portion portion) {
    othersSeconds += seconds * (1 - portion.held());
    shared |= portion.shared();
  }

  /** {@code counted} is its part of what the card's counter saw, or NaN. */
  void addGap(double seconds, double counted) {
    idleSeconds = seconds > LONGEST_IDLE_GAP ? 0 : idleSeconds;
    addEnergy(seconds, counted);
  }

  private void addEnergy(double seconds, double known) {
    if (!Double.isNaN(known)) {
      powerSeconds += seconds;
      joules += known;
    }
  }

  /** {@code watched} says that a daemon saw when the card died. */
  void addDead(double seconds, boolean watched) {
    deadSeconds += seconds;
    seenSeconds += watched ? seconds : 0;
  }

  /** Over the job's first {@code seconds}. Where nothing saw the card work, the mean stands in. */
  double joulesIn(double seconds) {
    return overLife(joules, powerSeconds, seconds, deadSeconds);
  }

  /** Its mean load over the {@code seconds} since it was {@code earlier}. */
  double loadSince(Tally earlier, double seconds) {
    return overLife(
            busySeconds - earlier.busySeconds,
            loadSeconds - earlier.loadSeconds,
            seconds,
            deadSeconds - earlier.deadSeconds)
        / seconds;
  }

  private static double overLife(double sum, double known, double seconds, double dead) {
    return known == 0 && dead > 0 ? 0 : sum / known * Math.max(0, seconds - dead);
  }

  double held() {
    return chargedNanos > 0 ? 1 - othersSeconds * 1e9 / chargedNanos : 1;
  }

  boolean isSound() {
    return seenSeconds >= 0 && chargedNanos >= 0 && chargedNanos < Long.MAX_VALUE / 2;
  }
}
