package gpukeeper.scheduler.htcondor.usage;

import gpukeeper.host.ProcessTable;
import gpukeeper.host.ProcessTable.Entry;
import gpukeeper.jobs.Job;
import gpukeeper.jobs.Job.Holding;
import gpukeeper.jobs.JobUsage;
import gpukeeper.scheduler.htcondor.usage.SlotsFile.Claim;
import gpukeeper.scheduler.htcondor.usage.SlotsFile.Knobs;
import gpukeeper.scheduler.htcondor.usage.StarterChildren.Role;
import java.util.ArrayList;
import java.util.Comparator;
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
 * Times are in ticks.
 */
final class Starter {
  /**
   * A job could pose as a hook, so one that lasts this long counts as the job. The samples since
   * its start are still kept then.
   */
  private static final long LONGEST_HOOK = 4_000;

  /** A container that has not been found by then is timed by the command that waits for it. */
  private static final long LONGEST_CONTAINER_START = 300;

  /** An end between two looks that lie further apart was not seen. */
  private static final long LONGEST_GAP = 200;

  /**
   * One run of the job.
   *
   * @param child the starter's process for it
   * @param timed the process that it begins and ends with
   */
  record Run(String key, Entry child, Entry timed, @Nullable DockerContainer container) {}

  private final ProcessTable table;
  private final Claim claim;
  private final Entry process;
  private final String keyPrefix;
  private final Set<Long> ownUsers;
  private final StarterChildren children;
  private final Map<String, JobUsage> usageByKey = new LinkedHashMap<>();
  private final Set<String> keys = new LinkedHashSet<>();
  private final List<Job> ended = new ArrayList<>();
  private List<Holding> gpus = List.of();
  private @Nullable Run running;
  private @Nullable Run doubtful;
  private long runSeenAt;
  private long lastEnd;
  private long changedAt;

  /** {@code earlierKeys} are those of all the runs that the accountant knows. */
  Starter(
      ProcessTable table, Claim claim, Entry process, long condorUser, List<String> earlierKeys) {
    this.table = table;
    this.claim = claim;
    this.process = process;
    this.keyPrefix = RunKey.prefix(claim.names().id(), process.key());
    this.ownUsers = Set.copyOf(List.of(0L, condorUser, table.user(process.pid()).orElse(0)));
    this.children = new StarterChildren(table, process, claim.starter(), ownUsers);
    this.changedAt = process.started();
    earlierKeys.stream()
        .filter(key -> key.startsWith(keyPrefix))
        .sorted(Comparator.comparingLong(key -> RunKey.in(key).map(RunKey::started).orElse(0L)))
        .forEach(keys::add);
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

  @Nullable Run running() {
    return running;
  }

  /** The time since the starter began, or its job or container began or ended. */
  long quietFor(long now) {
    return now - changedAt;
  }

  /** Notes the end of the run, which lies between this look and the last. */
  void lookAtRun(long now, LongUnaryOperator times) {
    if (running != null && table.isAlive(running.timed())) {
      runSeenAt = now;
    } else if (running != null) {
      Job run = job(running, times);
      ended.add(
          now - runSeenAt > LONGEST_GAP
              ? run.endedBetween(times.applyAsLong(runSeenAt), times.applyAsLong(now))
              : run.endedAt(times.applyAsLong((runSeenAt + now) / 2)));
      // What the run left behind is no new run, and nor is the command that outlasts a container.
      lastEnd = Math.max(runSeenAt, running.child().started() + 1);
      running = null;
      changedAt = now;
    }
  }

  /** Looks among the starter's children for a run that has begun. */
  void lookForRun(List<Entry> processes, Knobs knobs, long now) {
    for (Entry child :
        processes.stream()
            .filter(each -> each.parent() == process.pid() && each.started() >= lastEnd)
            // Until it has started its program, a hook cannot be told from the job.
            .filter(each -> !each.name().equals(process.name()) || now - each.started() > 100)
            .sorted(Comparator.comparingLong(Entry::started))
            .toList()) {
      Role role = children.roleOf(child, knobs);
      Run run = asRun(child, role);
      if (keys.contains(run.key()) || isJob(run, role, knobs, now - child.started())) {
        running = run;
        runSeenAt = now;
        changedAt = child.started();
        keys.add(run.key());
        return;
      }
      boolean first = doubtful == null || doubtful.key().equals(run.key());
      if (role != Role.HELPER && keys.isEmpty() && (first || role == Role.DOCKER_START)) {
        doubtful = run;
        runSeenAt = now;
      }
      if (role == Role.DOCKER_START) {
        changedAt = child.started();
      }
    }
  }

  private boolean isJob(Run run, Role role, Knobs knobs, long age) {
    return switch (role) {
      case JOB -> true;
      case DOCKER_START -> !run.timed().equals(run.child()) || age >= LONGEST_CONTAINER_START;
      case HOOK -> age >= LONGEST_HOOK;
      case SESSIONLESS_HOOK -> age >= LONGEST_HOOK && !knobs.processGroups() && keys.isEmpty();
      case HELPER -> false;
    };
  }

  private Run asRun(Entry child, Role role) {
    String key = RunKey.of(child).after(keyPrefix);
    if (role != Role.DOCKER_START) {
      return new Run(key, child, child, null);
    }
    DockerContainer container = new DockerContainer(table, child, claim.starter(), ownUsers);
    return new Run(key, child, container.firstProcess().orElse(child), container);
  }

  /**
   * For a starter that has gone and left no history. If it only ever seemed to run hooks, the first
   * was the job.
   */
  void guessRun(LongUnaryOperator times) {
    if (keys.isEmpty() && doubtful != null) {
      ended.add(job(doubtful, times).endedAt(times.applyAsLong(runSeenAt)));
    }
  }

  /** The running one, and those that have ended since the last call. */
  List<Job> takeRuns(LongUnaryOperator times) {
    List<Job> runs = new ArrayList<>(ended);
    ended.clear();
    if (running != null) {
      Job next = job(running, times);
      // An end is only known to lie between two looks, and must not seem to share the next run's
      // GPUs.
      runs.replaceAll(
          run ->
              run.endedBetween(
                  Math.min(run.end(), next.start()), Math.min(run.goneBy(), next.start())));
      runs.add(next);
    }
    return runs;
  }

  private Job job(Run run, LongUnaryOperator times) {
    return Job.running(
        RunKey.SCHEDULER, run.key(), claim.names(), gpus, times.applyAsLong(run.timed().started()));
  }

  /** Of each of its runs, oldest first. The accountant forgets old ones, which still count. */
  List<JobUsage> usage(Function<String, Optional<JobUsage>> accountant) {
    keys.forEach(key -> accountant.apply(key).ifPresent(usage -> usageByKey.put(key, usage)));
    return List.copyOf(usageByKey.values());
  }
}
