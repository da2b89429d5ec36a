package gpukeeper.sampling;

import gpukeeper.gpu.Sample;
import java.time.Duration;

/** One lane's side of a card: whether it is stuck in the driver, and how long it has been there. */
final class CallTimer {
  /** A call that has not returned by then is stuck. No second one is started behind it. */
  private static final long STUCK = Duration.ofSeconds(1).toNanos();

  private final AwakeClock awake;
  private final DriverShare.Part share;
  private final Sample sample;
  private volatile boolean inside;
  private long begunAt;

  CallTimer(AwakeClock awake, DriverShare share) {
    this.awake = awake;
    this.share = share.newPart();
    this.sample = new Sample(awake::nanos);
  }

  Sample begin() {
    sample.clear();
    begunAt = sample.progressAt();
    inside = true;
    return sample;
  }

  void end() {
    inside = false;
    long now = sample.progressAt();
    // A card that comes back from a hang is not slow, and should be read at once.
    long hang = sample.longestCall() > STUCK ? sample.longestCall() : 0;
    share.charge(now - begunAt - hang, now);
  }

  boolean stuck() {
    return inside && awake.nanos() - sample.progressAt() > STUCK;
  }

  boolean rests() {
    return share.rest() > 0 && share.rests(awake.nanos());
  }

  /** The pause that slow calls have earned it, in nanoseconds. */
  long rest() {
    return share.rest();
  }
}
