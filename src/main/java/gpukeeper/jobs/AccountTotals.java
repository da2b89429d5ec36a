package gpukeeper.jobs;

import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/**
 * What each of the schedulers' accounts has used since the daemon started. A running job adds only
 * what is certain, and the rest of its record at its end, so that no total ever falls.
 */
public final class AccountTotals {
  /** Under HTCondor a user can name any group, and each makes three series. */
  private static final int MOST_ACCOUNTS = 1000;

  private static final String THE_REST = "(other)";

  /** Slurm's account, HTCondor's accounting group or a namespace. */
  public record Payer(String scheduler, String account) {}

  /** In GPU seconds, and joules. */
  public record Use(double held, double busy, double joules) {
    static final Use NONE = new Use(0, 0, 0);

    private Use plus(Use other) {
      return new Use(held + other.held, busy + other.busy, joules + other.joules);
    }

    private Use beyond(Use other) {
      return new Use(
          Math.max(0, held - other.held),
          Math.max(0, busy - other.busy),
          Math.max(0, joules - other.joules));
    }
  }

  private final Map<Payer, Use> totals = new HashMap<>();
  private final Map<String, Use> countedByJob = new HashMap<>();

  /** An earlier daemon has counted this much of it. */
  void resume(Account account) {
    countedByJob.put(account.job.key(), certain(account));
  }

  void count(Account account) {
    raise(account.job, certain(account));
  }

  void close(Job job, JobUsage record) {
    raise(
        job,
        new Use(
            Objects.requireNonNullElse(record.gpusHeld(), 0.0) * record.seconds(),
            Objects.requireNonNullElse(record.usage(), 0.0) * record.seconds(),
            Objects.requireNonNullElse(record.energyJoules(), 0.0)));
    countedByJob.remove(job.key());
  }

  private static Use certain(Account account) {
    return account.tallies.values().stream()
        .map(it -> new Use(it.held() * it.chargedNanos / 1e9, it.busySeconds, it.joules))
        .reduce(Use.NONE, Use::plus);
  }

  private void raise(Job job, Use soFar) {
    Use more = soFar.beyond(countedByJob.getOrDefault(job.key(), Use.NONE));
    countedByJob.merge(job.key(), more, Use::plus);
    Payer payer = new Payer(job.scheduler(), job.names().account());
    boolean fits = totals.containsKey(payer) || totals.size() < MOST_ACCOUNTS;
    totals.merge(fits ? payer : new Payer(job.scheduler(), THE_REST), more, Use::plus);
  }

  Map<Payer, Use> all() {
    return Map.copyOf(totals);
  }
}
