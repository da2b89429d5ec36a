package gpukeeper.jobs;

import gpukeeper.gpu.GpuProcess;
import gpukeeper.gpu.Meters;
import gpukeeper.gpu.Parts;
import gpukeeper.jobs.JobsState.Stray;
import gpukeeper.util.Clock;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Usage and energy per job, under any scheduler. A job's start and end are learnt a moment late, so
 * samples are charged only once they are a few seconds old, and the rest is worked out on request.
 */
public final class Accountant {
  private static final long CHARGING_DELAY = Duration.ofSeconds(3).toNanos();

  /** A job from before a restart that no scheduler has claimed by then is over. */
  private static final long CLAIM_TIME = Duration.ofSeconds(30).toNanos();

  static final int FINISHED_KEPT = 200;
  private static final Comparator<JobUsage> RUNNING_FIRST =
      Comparator.comparing(JobUsage::end, Comparator.nullsFirst(Comparator.reverseOrder()));

  private final Meters meters;
  private final FaultAttribution faults;
  private final Clock clock;
  private final String host;
  private final Duration idleAfter;
  private final LongFunction<Optional<String>> processNames;
  private final Map<String, Processes> schedulers = new ConcurrentHashMap<>();
  private final Map<String, Account> accounts = new LinkedHashMap<>();

  private final Map<String, ProcessAttribution> attributions = new HashMap<>();
  private final Deque<JobUsage> finished = new ArrayDeque<>();
  private final Charging charging;
  private final long startedAt;

  public Accountant(
      Meters meters,
      FaultAttribution faults,
      Duration interval,
      Duration idleAfter,
      Clock clock,
      String host,
      LongFunction<Optional<String>> processNames) {
    this.meters = meters;
    this.faults = faults;
    this.clock = clock;
    this.host = host;
    this.idleAfter = idleAfter;
    this.processNames = processNames;
    this.charging = new Charging(meters, interval, accounts.values(), attributions);
    this.startedAt = clock.nanos();
  }

  /**
   * Takes all of one scheduler's jobs on this node. Call it at least every few seconds, and only
   * where that scheduler runs. A job's names and GPUs may be filled in later. One that is left out
   * ended when it was last listed; listing it with its end is exact.
   */
  public synchronized void update(String scheduler, List<Job> jobs, Processes processes) {
    schedulers.put(scheduler, processes);
    long now = clock.nanos();
    Set<String> listed = new HashSet<>();
    for (Job job : jobs) {
      listed.add(job.key());
      if (accounts.containsKey(job.key())
          || finished.stream().noneMatch(done -> done.key().equals(job.key()))) {
        take(job, now);
      }
    }
    for (Account account : accounts.values()) {
      if (account.job.scheduler().equals(scheduler) && !listed.contains(account.job.key())) {
        endUnlisted(account);
      }
    }
  }

  private void take(Job job, long now) {
    Account account =
        accounts.computeIfAbsent(
            job.key(), key -> new Account(job, host, clock.timeAt(job.start()), job.start(), now));
    account.unclaimed = false;
    long ranUntil =
        account.end == Account.RUNNING && !account.tallies.isEmpty()
            ? account.listedAt
            : account.end;
    account.listedAt = now;
    if (account.closed) {
      return;
    }
    if (account.tallies.isEmpty()) {
      account.startTime = account.timeAt(job.start());
      account.start = job.start();
      account.job = job;
      account.chargedUpTo = Math.max(account.start, chargedToOthersUpTo(account));
    }
    // After a restart its scheduler may not know its GPUs yet, and the tallies hang on them.
    List<Job.Holding> gpus = job.gpus().isEmpty() ? account.job.gpus() : job.gpus();
    account.job = Job.running(job.scheduler(), job.key(), job.names(), gpus, account.start);
    account.end =
        Math.max(
            account.start,
            job.goneBy() > job.end() && ranUntil != Account.RUNNING
                ? Math.max(job.end(), Math.min(ranUntil, job.goneBy()))
                : job.end());
    account.endUnseen = job.goneBy() > account.end;
    account.judged &= !job.isRunning();
  }

  /** A job that is found late cannot be given what another has already paid for. */
  private long chargedToOthersUpTo(Account late) {
    return accounts.values().stream()
        .filter(
            other ->
                other != late
                    && !other.tallies.isEmpty()
                    && late.job.gpus().stream()
                        .anyMatch(held -> other.holds(held.uuid()) && held.migUuid() == null))
        .mapToLong(other -> other.chargedUpTo)
        .max()
        .orElse(Long.MIN_VALUE);
  }

  private void endUnlisted(Account account) {
    if (account.end == Account.RUNNING) {
      account.endUnseen = account.unclaimed;
      account.unclaimed = false;
      account.end = Math.max(account.start, account.listedAt);
    }
  }

  /**
   * Call this once a second with the node's GPUs. Returns the jobs whose accounts it has closed.
   */
  public List<JobUsage> advance(Supplier<List<String>> gpus) {
    Map<String, Parts> parts = new HashMap<>();
    Map<Long, String> owners = new HashMap<>();
    // Outside the lock, since this reads /proc. Without a scheduler no process is a stray.
    for (String uuid : schedulers.isEmpty() ? List.<String>of() : gpus.get()) {
      Parts latest = meters.parts(uuid);
      parts.put(uuid, latest);
      for (GpuProcess process : ProcessAttribution.processes(latest)) {
        for (Processes scheduler : schedulers.values()) {
          scheduler.jobOf(process.pid()).ifPresent(job -> owners.put(process.pid(), job));
        }
      }
    }
    return charge(parts, owners);
  }

  private synchronized List<JobUsage> charge(Map<String, Parts> parts, Map<Long, String> owners) {
    long now = clock.nanos();
    Set<String> shared = new HashSet<>();
    attributions.keySet().retainAll(parts.keySet());
    parts.forEach(
        (uuid, latest) -> {
          Set<String> holders =
              accounts.values().stream()
                  .filter(account -> account.holds(uuid))
                  .map(account -> account.job.key())
                  .collect(Collectors.toSet());
          attributions
              .computeIfAbsent(uuid, ProcessAttribution::new)
              .look(now, latest, owners, holders, processNames);
          if (holders.size() > 1 && latest.instances().isEmpty()) {
            shared.add(uuid);
          }
        });
    meters.readProcessesClosely(shared);

    long horizon = now - CHARGING_DELAY;
    List<JobUsage> done = new ArrayList<>();
    for (Account account : accounts.values()) {
      if (account.unclaimed && now - startedAt > CLAIM_TIME) {
        endUnlisted(account);
      }
      if (!account.job.gpus().isEmpty() && !account.unclaimed) {
        // A job that has not been listed lately may turn out to have ended then.
        charging.charge(
            account,
            account.end == Account.RUNNING ? Math.min(horizon, account.listedAt) : horizon);
      }
      if (judge(account) && account.end <= horizon && !account.closed) {
        account.closed = true;
        if (!account.job.gpus().isEmpty()) {
          done.add(account.usage(now, idleAfter));
        }
      }
    }
    done.forEach(this::remember);
    // One that is still listed would be opened again, and recorded twice.
    long over = horizon - 2 * Charging.AFTERGLOW;
    accounts.values().removeIf(it -> it.closed && Math.max(it.end, it.listedAt) <= over);
    return done;
  }

  private boolean judge(Account account) {
    account.judged = account.judged || faults.attribute(account);
    return account.judged;
  }

  /** Whether the job has ended, and {@link #usage} from now on has every fault that hit it. */
  public synchronized boolean isJudged(String key) {
    Account account = accounts.get(key);
    return account == null || judge(account);
  }

  /** For a job that may be over before it is seen. */
  public List<JobFault> failuresOf(List<Job.Holding> gpus) {
    return faults.failuresOf(gpus);
  }

  /** Those of a job whose account is open. The instances of a lost card are no longer listed. */
  public synchronized List<Job.Holding> gpusOf(String key) {
    Account account = accounts.get(key);
    return account == null ? List.of() : account.job.gpus();
  }

  private void remember(JobUsage job) {
    finished.addFirst(job);
    if (finished.size() > FINISHED_KEPT) {
      finished.removeLast();
    }
  }

  /** Up to this very moment, or to the job's end. Cheap enough to ask ten times a second. */
  public synchronized Optional<JobUsage> usage(String key) {
    Account account = accounts.get(key);
    if (account == null) {
      return finished.stream().filter(job -> job.key().equals(key)).findFirst();
    }
    long now = clock.nanos();
    return Optional.of(upToDate(account, now).usage(now, idleAfter));
  }

  /** Whether no scheduler has spoken, and no job is left from an earlier daemon. */
  public synchronized boolean isUnused() {
    return schedulers.isEmpty() && accounts.isEmpty();
  }

  /** Whether any other scheduler has told of its jobs. */
  public boolean hearsOfJobsBesides(String scheduler) {
    return schedulers.keySet().stream().anyMatch(other -> !other.equals(scheduler));
  }

  public synchronized boolean isHeld(String uuid) {
    return accounts.values().stream()
        .anyMatch(account -> account.end == Account.RUNNING && account.holds(uuid));
  }

  /** Empty until {@link #advance} has closed the job's account. */
  public synchronized Optional<JobUsage> finalUsage(String key) {
    Account account = accounts.get(key);
    return account != null && !account.closed ? Optional.empty() : usage(key);
  }

  private Account upToDate(Account account, long now) {
    judge(account);
    Account copy = account.copy();
    if (!account.unclaimed) {
      charging.charge(copy, now);
    }
    return copy;
  }

  private List<Account> open(long now) {
    return accounts.values().stream()
        .filter(account -> !account.closed && !account.job.gpus().isEmpty())
        .map(account -> upToDate(account, now))
        .toList();
  }

  public synchronized JobsState state() {
    long now = clock.nanos();
    Stream<JobUsage> running =
        open(now).stream().map(account -> account.usage(now, idleAfter)).sorted(RUNNING_FIRST);
    return new JobsState(Stream.concat(running, finished.stream()).toList(), strays());
  }

  synchronized List<Stray> strays() {
    return attributions.values().stream()
        .flatMap(attribution -> attribution.strays().stream())
        .sorted(Comparator.comparing(Stray::gpu).thenComparing(Stray::pid))
        .toList();
  }

  synchronized RunningJobs save(String boot) {
    long now = clock.nanos();
    return new RunningJobs(
        RunningJobs.VERSION,
        boot,
        open(now).stream()
            .map(it -> SavedAccount.of(it, it.unclaimed ? it.listedAt : now, idleAfter))
            .toList(),
        strays());
  }

  /** Goes on from an earlier daemon's records, newest first. Jobs of an earlier boot are over. */
  synchronized void restore(List<JobUsage> earlier, RunningJobs saved, boolean sameBoot) {
    earlier.stream().limit(FINISHED_KEPT).forEach(finished::addLast);
    for (SavedAccount one : saved.accounts()) {
      if (earlier.stream().noneMatch(one.usage()::isSameRun)) {
        Account account = one.toAccount(clock.nanosAt(one.usage().start()));
        accounts.put(one.usage().key(), account);
        account.unclaimed = account.end == Account.RUNNING;
        if (!sameBoot) {
          endUnlisted(account);
        }
      }
    }
  }
}
