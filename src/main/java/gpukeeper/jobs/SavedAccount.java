package gpukeeper.jobs;

import java.time.Duration;
import java.util.List;
import java.util.Objects;

/**
 * An open account as a restart finds it. The names of the components are part of the stored format.
 *
 * @param tallies one for each of the job's GPUs
 * @param usage what they added up to, for those who only read
 */
record SavedAccount(
    Held job, List<Tally> tallies, double peakWatts, boolean endUnseen, JobUsage usage) {
  private static final double LONGEST_SECONDS = 4e9;

  record Held(List<Job.Holding> gpus) {}

  SavedAccount {
    Objects.requireNonNull(usage);
    tallies = List.copyOf(tallies);
    if (tallies.size() != job.gpus().size()) {
      throw new IllegalArgumentException("The tallies do not match the job's GPUs");
    }
    if (usage.seconds() < 0
        || usage.seconds() > LONGEST_SECONDS
        || tallies.stream().anyMatch(tally -> tally.seenSeconds() < 0)) {
      throw new IllegalArgumentException("No job runs for such a time");
    }
  }

  static SavedAccount of(Account account, long now, Duration idleAfter) {
    return new SavedAccount(
        new Held(account.job.gpus()),
        account.job.gpus().stream().map(account::tally).toList(),
        account.peakWatts,
        account.endUnseen,
        account.usage(now, idleAfter));
  }

  Account toAccount(long start) {
    long savedAt = start + (long) (usage.seconds() * 1e9);
    Account account =
        new Account(
            Job.running(
                usage.scheduler(),
                usage.key(),
                new Job.Names(
                    usage.id(),
                    usage.owner(),
                    usage.slot(),
                    usage.account(),
                    usage.partition(),
                    usage.globalId()),
                job.gpus(),
                start),
            usage.host(),
            usage.start(),
            start,
            savedAt);
    account.chargedUpTo = savedAt;
    account.end = usage.end() == null ? Account.RUNNING : savedAt;
    account.peakWatts = peakWatts;
    account.endUnseen = endUnseen;
    account.faults.addAll(usage.faults());
    for (int i = 0; i < tallies.size(); i++) {
      account.tallies.put(job.gpus().get(i), tallies.get(i));
    }
    return account;
  }
}
