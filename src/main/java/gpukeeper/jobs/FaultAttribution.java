package gpukeeper.jobs;

import gpukeeper.gpu.Meters;
import gpukeeper.jobs.Job.Holding;
import gpukeeper.util.Clock;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** Which jobs a card's fault hit. A job mostly dies of a fault before the fault is known. */
public final class FaultAttribution {
  /** An Xid or a lost card is judged within a second. */
  private static final long GRACE = Duration.ofSeconds(2).toNanos();

  /** A fault can take the daemon along. Over a longer gap, nothing ties it to a job's end. */
  private static final long LONGEST_RESTART = Duration.ofMinutes(1).toNanos();

  /** A job may have outlived the end that its scheduler gives by this much. */
  private static final long END_ERROR = Duration.ofMillis(500).toNanos();

  private static final Duration TIME_TO_JUDGE = Duration.ofSeconds(10);
  private static final long NOT_YET = Long.MAX_VALUE;

  /**
   * A fault that stands.
   *
   * @param sparesRunningJobs whether only a job that starts under it is hit
   */
  public record Standing(JobFault fault, boolean sparesRunningJobs) {}

  private final Meters meters;
  private final Clock clock;
  private final long longestSilence;

  /** With when each was raised, on the clock of the samples. */
  private Map<Standing, Long> standing = Map.of();

  private long watchingSince = NOT_YET;

  /** A card that is silent for {@code failedAfter} has failed. */
  public FaultAttribution(Meters meters, Clock clock, Duration failedAfter) {
    this.meters = meters;
    this.clock = clock;
    this.longestSilence = failedAfter.plus(TIME_TO_JUDGE).toNanos();
  }

  /** Takes all that stand, once the node has been read and then at each change. */
  public synchronized void update(List<Standing> faults) {
    long now = clock.nanos();
    Map<Standing, Long> raised = new LinkedHashMap<>();
    for (Standing each : faults) {
      long age = TimeUnit.NANOSECONDS.convert(Duration.between(each.fault().time(), clock.now()));
      raised.put(each, standing.getOrDefault(each, now - Math.max(0, Math.min(age, NOT_YET / 2))));
    }
    standing = raised;
    watchingSince = Math.min(watchingSince, now);
  }

  /** Those that would hit a job that was given these GPUs now. */
  public synchronized List<JobFault> failuresOf(List<Holding> gpus) {
    return standing.keySet().stream()
        .map(Standing::fault)
        .filter(JobFault::isFailure)
        .filter(fault -> gpus.stream().anyMatch(held -> held.uuid().equals(fault.card())))
        .toList();
  }

  /** Adds to the account those that hit its job. Returns whether no more can come. */
  synchronized boolean attribute(Account account) {
    long now = clock.nanos();
    // A job that has not been listed lately may turn out to have ended then.
    long end = account.end == Account.RUNNING ? account.listedAt : account.end;
    long watched = Math.min(now, watchingSince);
    long until = end < watched && watched - end <= LONGEST_RESTART ? watched : end;
    standing.forEach(
        (each, raised) -> {
          JobFault fault = each.fault();
          if (account.holds(fault.card())
              && (fault.isFailure() || raised >= account.start)
              && (!each.sparesRunningJobs() || raised <= account.start + GRACE)
              && (raised <= until + GRACE
                  || (raised <= until + longestSilence && isSilentSince(end, fault.card())))) {
            account.faults.add(fault);
          }
        });
    return account.end != Account.RUNNING
        && now >= until + GRACE
        && (now >= until + longestSilence
            || account.job.gpus().stream().allMatch(held -> isKnown(held.uuid(), account)));
  }

  private boolean isKnown(String card, Account account) {
    return account.faults.stream().anyMatch(fault -> fault.isFailure() && fault.card().equals(card))
        || !isSilentSince(account.end, card);
  }

  private boolean isSilentSince(long nanos, String card) {
    return meters.ticksAfter(card, nanos + END_ERROR).isEmpty();
  }
}
