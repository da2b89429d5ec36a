package gpukeeper.jobs;

import gpukeeper.util.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * An open account as a restart finds it. The names of the components are part of the stored format.
 *
 * @param tallies one for each of the job's GPUs
 * @param usage what they added up to, with the job's names
 * @param times null before version 3
 */
record SavedAccount(
    Held job,
    List<Tally> tallies,
    double peakWatts,
    boolean endUnseen,
    JobUsage usage,
    @Nullable Times times) {
  private static final double LONGEST_SECONDS = 1e9;

  /** Before version 3 it is not known for how long an end went unseen. This marks it as unseen. */
  private static final long A_WHILE = Duration.ofSeconds(1).toNanos();

  record Held(List<Job.Holding> gpus) {
    Held {
      gpus = List.copyOf(gpus);
    }
  }

  /** In nanoseconds, and {@code start} by the boot's clock. */
  record Times(long start, long ran, long unknown) {
    Times {
      if (Math.abs((double) start) > LONGEST_SECONDS * 1e9
          || Math.min(ran, unknown) < 0
          || Math.max(ran, unknown) > LONGEST_SECONDS * 1e9) {
        throw new IllegalArgumentException("No job has such times");
      }
    }
  }

  SavedAccount {
    Objects.requireNonNull(usage);
    tallies = List.copyOf(tallies);
    if (tallies.size() != job.gpus().size()) {
      throw new IllegalArgumentException("The tallies do not match the job's GPUs");
    }
    if (usage.seconds() < 0
        || usage.seconds() > LONGEST_SECONDS
        || !tallies.stream().allMatch(Tally::isSound)) {
      throw new IllegalArgumentException("No job runs for such a time");
    }
  }

  static SavedAccount of(Account account, JobUsage usage) {
    return new SavedAccount(
        new Held(account.job.gpus()),
        account.job.gpus().stream().map(account::tally).toList(),
        account.peakWatts,
        account.unknownNanos > 0,
        usage,
        new Times(
            account.start,
            bounded(account.knownUpTo() - account.start),
            bounded(account.unknownNanos)));
  }

  private static long bounded(long nanos) {
    return Math.max(0, Math.min(nanos, (long) (LONGEST_SECONDS * 1e9)));
  }

  Account toAccount(Clock clock, String host, boolean sameBoot) {
    long ran = times != null ? times.ran() : (long) (usage.seconds() * 1e9);
    // Without the boot's clock only the calendar is left, which cannot put it in the future.
    long start =
        times != null && sameBoot
            ? times.start()
            : Math.min(clock.nanosAt(usage.start()), (sameBoot ? clock.nanos() : 0) - ran);
    Job.Names names =
        new Job.Names(
            usage.id(),
            usage.owner(),
            usage.slot(),
            usage.account(),
            usage.partition(),
            usage.globalId());
    Job run = Job.running(usage.scheduler(), usage.key(), names, job.gpus(), start);
    Account account = new Account(run, host, usage.start(), start + ran);
    account.ranUntil = start + ran;
    account.peakUpTo = start + ran;
    account.peakWatts = peakWatts;
    account.faults.addAll(usage.faults());
    if (usage.end() != null) {
      account.end = start + ran;
      account.unknownNanos = times != null ? times.unknown() : endUnseen ? A_WHILE : 0;
    }
    for (int i = 0; i < tallies.size(); i++) {
      Tally tally = tallies.get(i).copy();
      tally.chargedNanos = times != null ? tally.chargedNanos : ran;
      account.tallies.put(job.gpus().get(i), tally);
    }
    return account;
  }
}
