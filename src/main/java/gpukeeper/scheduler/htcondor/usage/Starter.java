package gpukeeper.scheduler.htcondor.usage;

import gpukeeper.host.ProcessTable;
import gpukeeper.host.ProcessTable.Entry;
import gpukeeper.jobs.Job;
import gpukeeper.jobs.Job.Holding;
import gpukeeper.jobs.JobUsage;
import gpukeeper.scheduler.htcondor.usage.SlotsFile.Claim;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.LongUnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * One starter, and the runs of its job's process: one, unless the job restarts from a checkpoint.
 * The starter gives the job and the hooks a session each, and keeps its other helpers, a PostCmd
 * among them, in its own.
 */
final class Starter {
  static final String SCHEDULER = "htcondor";

  /**
   * In ticks. A job could pose as a hook, so one that lasts this long counts as the job. The
   * samples since its start are still kept then.
   */
  private static final long LONGEST_HOOK = 4_000;

  private final Claim claim;
  private final Map<String, JobUsage> usageByKey = new LinkedHashMap<>();
  private final Entry process;
  private final Set<String> keys = new LinkedHashSet<>();
  private final Set<String> seenAsHooks = new HashSet<>();
  private final List<Job> ended = new ArrayList<>();
  private List<Holding> gpus = List.of();
  private @Nullable Entry running;
  private @Nullable Entry hook;
  private long runSeenAt;
  private long lastEnd;
  private long changedAt;

  /** {@code earlierKeys} are those of all the runs that the accountant knows. */
  Starter(Claim claim, Entry process, List<String> earlierKeys) {
    this.claim = claim;
    this.process = process;
    this.changedAt = process.started();
    earlierKeys.stream().filter(key -> key.startsWith(keyStart())).forEach(keys::add);
  }

  Claim claim() {
    return claim;
  }

  Entry process() {
    return process;
  }

  List<Holding> gpus() {
    return gpus;
  }

  Set<String> keys() {
    return keys;
  }

  boolean hasGpus() {
    return !gpus.isEmpty();
  }

  void setGpus(List<Holding> held) {
    gpus = held;
  }

  @Nullable String runningKey() {
    return running == null ? null : keyOf(running);
  }

  /** The ticks since the starter began, or its job began or ended. */
  long quietFor(long now) {
    return now - changedAt;
  }

  /** Notes the end of the run, which lies between this look and the last. */
  void lookAtRun(ProcessTable table, long now, LongUnaryOperator times) {
    if (running != null && table.isAlive(running)) {
      runSeenAt = now;
    } else if (running != null) {
      ended.add(job(running, times).endedAt(times.applyAsLong((runSeenAt + now) / 2)));
      running = null;
      lastEnd = runSeenAt;
      changedAt = now;
    }
  }

  /** Looks among the starter's children for a run that has begun. */
  void lookForRun(List<Entry> children, ProcessTable table, Set<String> hooks, long now) {
    for (Entry child :
        children.stream()
            .filter(each -> each.parent() == process.pid())
            // Until it has started its program, a hook cannot be told from the job.
            .filter(each -> !each.name().equals(process.name()) || now - each.started() > 100)
            // What an ended run left behind is no new run.
            .filter(each -> each.started() >= lastEnd)
            .sorted(Comparator.comparingLong(Entry::started))
            .toList()) {
      List<String> words = table.arguments(child.pid());
      // A hook may go on as another program, and has no words in between.
      if (words.stream().limit(3).anyMatch(hooks::contains)) {
        seenAsHooks.add(child.key());
      }
      boolean helper = child.session() != child.pid();
      if (helper && !seenAsHooks.contains(child.key())) {
        continue;
      }
      if ((seenAsHooks.contains(child.key()) || words.isEmpty())
          && (helper || now - child.started() < LONGEST_HOOK)) {
        if (keys.isEmpty() && (hook == null || hook.pid() == child.pid())) {
          hook = child;
          runSeenAt = now;
        }
      } else {
        running = child;
        runSeenAt = now;
        changedAt = child.started();
        keys.add(keyOf(child));
        return;
      }
    }
  }

  /** For when the starter has gone. If it only ever seemed to run hooks, the first was the job. */
  void close(LongUnaryOperator times) {
    if (keys.isEmpty() && hook != null) {
      ended.add(job(hook, times).endedAt(times.applyAsLong(runSeenAt)));
    }
  }

  /** The running one, and those that have ended since the last call. */
  List<Job> takeRuns(LongUnaryOperator times) {
    List<Job> runs = new ArrayList<>(ended);
    ended.clear();
    if (running != null) {
      runs.add(job(running, times));
    }
    return runs;
  }

  private Job job(Entry run, LongUnaryOperator times) {
    return Job.running(
        SCHEDULER,
        keyOf(run),
        new Job.Names(claim.job(), claim.owner(), claim.slot(), "", "", ""),
        gpus,
        times.applyAsLong(run.started()));
  }

  private String keyOf(Entry run) {
    return keyStart() + run.key();
  }

  private String keyStart() {
    return SCHEDULER + "/" + claim.job() + "/" + process.key() + "/";
  }

  /** Of each of its runs. The accountant forgets old ones, which still count for this job. */
  List<JobUsage> usage(Function<String, Optional<JobUsage>> accountant) {
    keys.forEach(key -> accountant.apply(key).ifPresent(usage -> usageByKey.put(key, usage)));
    return List.copyOf(usageByKey.values());
  }
}
