package gpukeeper.jobs;

import gpukeeper.gpu.GpuProcess;
import gpukeeper.gpu.Meters;
import gpukeeper.gpu.Parts;
import gpukeeper.util.Clock;
import java.time.Duration;
import java.time.Instant;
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
import java.util.stream.Stream;

/**
 * Usage and energy per job, under any scheduler. A job's start and end are learnt a moment late, so
 * samples are charged only once they are a few seconds old, and the rest is worked out on request.
 */
public final class Accountant {
  private static final long CHARGING_DELAY = Duration.ofSeconds(3).toNanos();

  /** A job from before a restart that no scheduler has claimed by then is over. */
  private static final long CLAIM_TIME = Duration.ofSeconds(30).toNanos();

  /** With no job, only the cards' counters are saved, for a job that starts during a restart. */
  private static final long IDLE_SAVE_PERIOD = Duration.ofMinutes(1).toNanos();

  static final int FINISHED_KEPT = 200;

  /** After a kill, a job that is listed again must still be among the latest records. */
  private static final int MOST_CLOSED_AT_ONCE = FINISHED_KEPT / 4;

  private static final Comparator<JobUsage> RUNNING_FIRST =
      Comparator.comparing(JobUsage::end, Comparator.nullsFirst(Comparator.reverseOrder()));

  private final Meters meters;
  private final FaultAttribution faults;
  private final Clock clock;
  private final String host;
  private final Duration idleAfter;
  private final Map<String, Processes> schedulers = new ConcurrentHashMap<>();
  private final Map<String, Account> accounts = new LinkedHashMap<>();
  private final Attributions attributions;
  private final Deque<JobUsage> finished = new ArrayDeque<>();

  /** The keys of the last {@link #advance}'s jobs, which its caller may still be storing. */
  private final Set<String> justClosed = new HashSet<>();

  private final Set<String> withFullLists = new HashSet<>();
  private final AccountTotals totals = new AccountTotals();
  private final Cards cards;
  private final Charging charging;
  private final long startedAt;
  private RunningJobs saved = RunningJobs.none("");
  private long savedAt;
  private long heardAt = Long.MIN_VALUE;
  private long unheardUntil = Long.MIN_VALUE;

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
    this.attributions = new Attributions(meters, accounts.values(), processNames);
    this.startedAt = clock.nanos();
    this.cards = new Cards(meters, interval, accounts.values());
    this.charging =
        new Charging(meters, accounts.values(), attributions, startedAt, () -> unheardUntil);
  }

  /**
   * Takes all of one scheduler's jobs on this node. Call it at least every few seconds, and only
   * where that scheduler runs. A job's names and GPUs may be filled in later. One that is left out
   * ended when it was last listed; listing it with its end is exact.
   */
  public synchronized void update(String scheduler, List<Job> jobs, Processes processes) {
    schedulers.put(scheduler, processes);
    long now = clock.nanos();
    if (heardAt < now - CHARGING_DELAY && !withFullLists.contains(scheduler)) {
      unheardUntil = now;
    }
    heardAt = now;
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
        endUnlisted(account, now);
      }
    }
  }

  /** Those that an earlier daemon left running, for a scheduler whose jobs have no lasting key. */
  public synchronized List<Job> unclaimed(String scheduler) {
    return accounts.values().stream()
        .filter(account -> account.unclaimed && account.job.scheduler().equals(scheduler))
        .map(account -> account.job)
        .toList();
  }

  /** For a scheduler that also lists the jobs that came and went while no daemon ran. */
  public synchronized void hearsOfEveryJobOf(String scheduler) {
    withFullLists.add(scheduler);
  }

  private void take(Job job, long now) {
    Account account =
        accounts.computeIfAbsent(
            job.key(), key -> new Account(job, host, clock.timeAt(job.start()), now));
    account.unclaimed = false;
    account.listedAt = now;
    if (account.closed) {
      return;
    }
    if (account.tallies.isEmpty()) {
      account.begin(job);
      job.gpus().forEach(holding -> charging.skipWhatOthersPaid(account, holding));
    }
    // After a restart its scheduler may not know its GPUs yet, and the tallies hang on them.
    List<Job.Holding> gpus = job.gpus().isEmpty() ? account.job.gpus() : job.gpus();
    account.passOnTallies(gpus);
    account.job = Job.running(job.scheduler(), job.key(), job.names(), gpus, account.start);
    account.ranUntil = job.isRunning() ? now : account.ranUntil;
    account.endBetween(job.end(), job.goneBy());
    account.judged &= !job.isRunning();
  }

  /** One that is missed within moments is taken to have ended when it was last listed. */
  private void endUnlisted(Account account, long goneBy) {
    if (account.end == Account.RUNNING) {
      boolean unseen = account.unclaimed || goneBy - account.ranUntil > CHARGING_DELAY;
      long latest = Math.max(goneBy, account.ranUntil + Portions.AFTERGLOW);
      account.endBetween(account.ranUntil, unseen ? latest : account.ranUntil);
      account.unclaimed = false;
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
      if (isForeign(uuid)) {
        continue;
      }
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
    attributions.look(now, parts, owners);
    long horizon = now - CHARGING_DELAY;
    boolean waitedForClaims = now - startedAt > CLAIM_TIME;
    Set<String> uuids = new HashSet<>(parts.keySet());
    for (Account account : accounts.values()) {
      if (account.unclaimed && waitedForClaims) {
        endUnlisted(account, now);
      }
      judge(account);
      account.job.gpus().forEach(holding -> uuids.add(holding.uuid()));
    }
    if (waitedForClaims || !schedulers.isEmpty()) {
      uuids.forEach(uuid -> cards.settle(uuid, horizon));
    }
    List<JobUsage> done = new ArrayList<>();
    for (Account account : accounts.values()) {
      if (account.job.gpus().isEmpty()) {
        account.closed = account.judged && account.end <= horizon;
      } else if (!account.unclaimed && !account.closed) {
        // A job that has not been listed lately may turn out to have ended then.
        charging.charge(account, Math.min(horizon, account.knownUpTo()), cards::get, false);
        account.mark(now);
        totals.count(account);
        if (account.judged
            && account.end <= horizon
            && !cards.awaitCounts(account, now)
            && done.size() < MOST_CLOSED_AT_ONCE) {
          done.add(close(account, now));
        }
      }
    }
    done.forEach(this::remember);
    justClosed.clear();
    done.forEach(job -> justClosed.add(job.key()));
    // One that is still listed would be opened again, and recorded twice.
    long over = horizon - 2 * Portions.AFTERGLOW;
    accounts.values().removeIf(it -> it.closed && Math.max(it.end, it.listedAt) <= over);
    return done;
  }

  private JobUsage close(Account account, long now) {
    Account before = account.copy();
    charging.charge(account, now, cards.guessed(account, now), true);
    cards.notePaidAhead(before, account);
    account.closed = true;
    JobUsage usage = account.usage(now, idleAfter);
    totals.close(account.job, usage);
    return usage;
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

  /** Whether each scheduler that has spoken says that the GPU is none of its own. */
  public boolean isForeign(String uuid) {
    return !schedulers.isEmpty()
        && schedulers.values().stream().noneMatch(scheduler -> scheduler.givesOut(uuid));
  }

  public synchronized boolean isHeld(String uuid) {
    return accounts.values().stream()
        .anyMatch(account -> account.end == Account.RUNNING && account.holds(uuid));
  }

  /** Empty until the job's account is closed, and the round that stores it is over. */
  public synchronized Optional<JobUsage> finalUsage(String key) {
    Account account = accounts.get(key);
    return (account != null && !account.closed) || justClosed.contains(key)
        ? Optional.empty()
        : usage(key);
  }

  private Account upToDate(Account account, long now) {
    judge(account);
    Account copy = account.copy();
    if (!account.closed) {
      charging.charge(
          copy, account.unclaimed ? account.ranUntil : now, cards.guessed(account, now), true);
    }
    return copy;
  }

  private Stream<Account> open() {
    return accounts.values().stream().filter(it -> !it.closed && !it.job.gpus().isEmpty());
  }

  public synchronized Map<AccountTotals.Payer, AccountTotals.Use> totals() {
    return totals.all();
  }

  public synchronized JobsState state() {
    long now = clock.nanos();
    Stream<JobUsage> running =
        open().map(account -> upToDate(account, now).usage(now, idleAfter)).sorted(RUNNING_FIRST);
    return new JobsState(Stream.concat(running, finished.stream()).toList(), attributions.strays());
  }

  /** The accounts and the cards' counters end at the same moment, so that a restart misses none. */
  synchronized RunningJobs save(String boot) {
    long now = clock.nanos();
    if (open().findAny().isEmpty()
        && saved.accounts().isEmpty()
        && saved.strayProcesses().equals(attributions.strays())
        && saved.boot().equals(boot)
        && now - savedAt < Math.min(IDLE_SAVE_PERIOD, savedAt - startedAt)) {
      return saved;
    }
    long upTo = Math.max(heardAt, now - CHARGING_DELAY);
    Map<String, CardTimeline> ahead = cards.toSave(upTo);
    List<SavedAccount> open = new ArrayList<>();
    for (Account account : open().toList()) {
      JobUsage usage =
          upToDate(account, now).usage(account.unclaimed ? account.ranUntil : now, idleAfter);
      Account copy = account.copy();
      if (!account.unclaimed) {
        charging.charge(
            copy,
            Math.min(upTo, account.knownUpTo()),
            uuid -> ahead.getOrDefault(uuid, cards.get(uuid)),
            false);
      }
      open.add(SavedAccount.of(copy, usage));
    }
    List<CardTimeline.Saved> counters =
        ahead.values().stream()
            .filter(CardTimeline::wasEverSampled)
            .map(CardTimeline::saved)
            .toList();
    Instant bootTime = counters.isEmpty() ? null : clock.timeAt(0);
    String last = counters.isEmpty() || finished.isEmpty() ? null : finished.getFirst().key();
    saved =
        new RunningJobs(
            RunningJobs.VERSION, boot, open, attributions.strays(), bootTime, last, counters);
    savedAt = now;
    return saved;
  }

  /** Goes on from an earlier daemon's records, newest first. Jobs of an earlier boot are over. */
  synchronized void restore(List<JobUsage> earlier, RunningJobs running, boolean sameBoot) {
    earlier.stream().limit(FINISHED_KEPT).forEach(finished::addLast);
    if (sameBoot) {
      cards.restore(
          running,
          earlier.stream().takeWhile(job -> !job.key().equals(running.lastFinished())).toList(),
          startedAt);
    }
    for (SavedAccount one : running.accounts()) {
      if (earlier.stream().noneMatch(one.usage()::isSameRun)) {
        Account account = one.toAccount(clock, host, sameBoot);
        accounts.put(account.job.key(), account);
        totals.resume(account);
        account.unclaimed = account.end == Account.RUNNING;
        if (!sameBoot) {
          endUnlisted(account, 0);
        }
      }
    }
  }
}
