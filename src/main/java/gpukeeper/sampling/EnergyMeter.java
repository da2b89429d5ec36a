package gpukeeper.sampling;

import gpukeeper.gpu.EnergyCount;
import gpukeeper.gpu.Reading;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/** A total of joules that follows the card's counter where it can, and never falls. */
final class EnergyMeter {
  /** Several times what any card draws. A counter that rises faster has glitched. */
  private static final double IMPOSSIBLE_WATTS = 20_000;

  private static final int COUNTS_KEPT = 64;

  private final Deque<EnergyCount> counts = new ArrayDeque<>();
  private double total = Double.NaN;
  private double counter = Double.NaN;
  private long counterAt;

  /** The counter's value before its last step, if that step was a fall. */
  private double beforeFall = Double.NaN;

  /** What the power samples gave since the counter was read, in case it cannot be read again. */
  private double sampledSince;

  /** How much of a sample's time the counter's last value does not hold already. */
  double uncounted(long nanos, double seconds) {
    return Double.isNaN(counter)
        ? seconds
        : Math.max(0, Math.min(seconds, (nanos - counterAt) / 1e9));
  }

  void addSampled(double joules) {
    if (Double.isNaN(counter)) {
      total = Double.isNaN(total) ? joules : total + joules;
    } else {
      sampledSince += joules;
    }
  }

  /** Takes the counter's value, or NaN when it gave none. */
  void setCounter(long nanos, double joules) {
    if (Double.isNaN(total)) {
      // Starting at the card's own figure lets the series run on across a restart of the daemon.
      total = joules;
    } else if (!Double.isNaN(counter)) {
      total += rise((nanos - counterAt) / 1e9, joules);
    }
    beforeFall = joules < counter ? counter : Double.NaN;
    counter = joules;
    counterAt = nanos;
    sampledSince = 0;
    if (!Double.isNaN(joules)) {
      counts.addLast(new EnergyCount(nanos, joules));
    }
    if (counts.size() > COUNTS_KEPT) {
      counts.removeFirst();
    }
  }

  /** What the counter's step is worth. Where it cannot be believed, the samples stand in. */
  private double rise(double seconds, double joules) {
    if (joules < counter) {
      // After a reset the counter starts from 0, and cannot have come far.
      boolean restarted = !Double.isNaN(Reading.POWER.plausible(joules / seconds));
      return restarted ? Math.max(joules, sampledSince) : sampledSince;
    }
    boolean backFromGlitch = joules >= beforeFall;
    boolean possible = joules - counter <= IMPOSSIBLE_WATTS * (seconds + 1);
    return possible && !backFromGlitch ? joules - counter : sampledSince;
  }

  /** The counter's latest values as the card gave them, oldest first. */
  List<EnergyCount> countsAfter(long nanos) {
    return counts.stream().filter(count -> count.nanos() > nanos).toList();
  }

  /** NaN until the card has given a counter or a power sample. */
  double total() {
    return total;
  }
}
