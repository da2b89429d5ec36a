package gpukeeper.jobs;

import gpukeeper.jobs.CardTimeline.Paid;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * Divides what the counter saw of a gap. A job that had the card throughout gets it all. Otherwise
 * the time without a job costs what the idle card draws, and the jobs share the rest by what each
 * was seen to draw.
 */
final class GapSharing {
  /** In less time than this without a known job, no other can have used much. */
  private static final double SECONDS_WITHOUT_DOUBT = 2;

  /** With this much idle time for a second of the jobs', an error in the idle draw swamps them. */
  private static final double MOST_IDLE_TIME = 10;

  /** A job that has yet to pay. Its draw is NaN if it was never seen on this card. */
  record Claim(long from, long to, double watts, double peakWatts) {}

  private GapSharing() {}

  /**
   * {@code all} includes {@code own}. NaN if the counter does not tell.
   *
   * @param unheard whether a job may have come and gone in the gap, and never been listed
   */
  static double joulesOf(
      Claim own, List<Claim> all, Step gap, List<Paid> paid, double idleWatts, boolean unheard) {
    double left = gap.joules();
    List<Claim> taken = new ArrayList<>(all);
    for (Paid each : paid) {
      left -=
          each.joules() * gap.secondsOf(each.from(), each.to()) * 1e9 / (each.to() - each.from());
      taken.add(new Claim(each.from(), each.to(), 0, 0));
    }
    left = Math.max(0, left);
    double free = gap.seconds() - secondsOfAny(taken, gap);
    double held = secondsOfAny(all, gap);
    boolean doubt = free > SECONDS_WITHOUT_DOUBT;
    boolean tooVague = doubt && (Double.isNaN(idleWatts) || free > MOST_IDLE_TIME * held);
    // A card draws no less with a job than without.
    double idle = Math.min(idleWatts > 0 ? idleWatts : Double.MAX_VALUE, left / (free + held));
    left -= tooVague ? 0 : idle * free;

    double expected = 0;
    double strangers = 0;
    for (Claim claim : all) {
      double seconds = gap.secondsOf(claim.from(), claim.to());
      expected += Double.isNaN(claim.watts()) ? 0 : claim.watts() * seconds;
      strangers += Double.isNaN(claim.watts()) ? seconds : 0;
    }
    double strangersWatts = strangers > 0 ? Math.max(idle, (left - expected) / strangers) : 0;
    double seconds = gap.secondsOf(own.from(), own.to());
    double weight = seconds * (Double.isNaN(own.watts()) ? strangersWatts : own.watts());
    double weights = expected + strangers * strangersWatts;
    double share = weights > 0 ? left * weight / weights : left / all.size();
    if (tooVague) {
      return Math.min(share, own.watts() * seconds);
    }
    return unheard && doubt && own.peakWatts() > 0
        ? Math.min(share, own.peakWatts() * seconds)
        : share;
  }

  private static double secondsOfAny(List<Claim> claims, Step gap) {
    double seconds = 0;
    long at = gap.from();
    for (Claim claim : claims.stream().sorted(Comparator.comparingLong(Claim::from)).toList()) {
      seconds += gap.secondsOf(Math.max(at, claim.from()), claim.to());
      at = Math.max(at, claim.to());
    }
    return seconds;
  }
}
