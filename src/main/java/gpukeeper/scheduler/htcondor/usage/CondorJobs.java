package gpukeeper.scheduler.htcondor.usage;

import gpukeeper.gpu.Reading;
import gpukeeper.host.ProcessTable;
import gpukeeper.host.ProcessTable.Entry;
import gpukeeper.jobs.Accountant;
import gpukeeper.jobs.Job;
import gpukeeper.jobs.JobFault;
import gpukeeper.jobs.JobUsage;
import gpukeeper.node.GpuState;
import gpukeeper.scheduler.htcondor.GpuIds;
import gpukeeper.scheduler.htcondor.usage.SlotsFile.Claim;
import gpukeeper.scheduler.htcondor.usage.Starter.Run;
import gpukeeper.util.Clock;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.LongUnaryOperator;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Tells the accountant of HTCondor's jobs, and the scripts of their figures. One thread runs it.
 */
public final class CondorJobs {
  private static final Logger LOG = LoggerFactory.getLogger(CondorJobs.class);

  private static final Duration WITHOUT_HTCONDOR = Duration.ofSeconds(6);
  private static final Duration WITHOUT_SLOTS = Duration.ofSeconds(1);

  // In ticks. A job's end is known to within half a pause, which matters most to a short job.
  private static final long SHORTEST_PAUSE = 10;
  private static final long LONGEST_PAUSE = 50;
  private static final long WRITE_PERIOD = 70;
  private static final long TOTALS_PERIOD = 1000;

  private final ProcessTable table;
  private final Accountant accountant;
  private final Supplier<List<GpuState>> gpus;
  private final StartdLink link;
  private final HistoryLink history;
  private final MissedRuns missed;
  private final Path runFolder;
  private final UsageFiles files;
  private final long startedAt = System.currentTimeMillis();
  private final Map<Long, Starter> starters = new HashMap<>();
  private final Set<Starter> unresolved = new HashSet<>();
  private final Map<String, List<String>> idsOfCards = new HashMap<>();
  private SlotsFile adopted = SlotsFile.EMPTY;
  private List<String> highlights = List.of();
  private Set<String> foreignCards = Set.of();
  private @Nullable AccountingStatus published;
  private long searchedAt;
  private long statusDue;
  private long writeDue;
  private long totalsDue;

  /** Only a startd that one of {@code startdUsers} started is believed. */
  public CondorJobs(
      ProcessTable table,
      Path runFolder,
      Set<Long> startdUsers,
      Accountant accountant,
      Supplier<List<GpuState>> gpus) {
    this.table = table;
    this.accountant = accountant;
    this.gpus = gpus;
    this.link = new StartdLink(table, runFolder, startdUsers);
    this.history = new HistoryLink(link);
    this.missed = new MissedRuns(accountant, Clock.SYSTEM);
    this.runFolder = runFolder;
    this.files = new UsageFiles(runFolder);
  }

  /** Returns the time until the next round is due. */
  public Duration round() {
    long now = table.now();
    SlotsFile slots = link.look(now).orElse(null);
    if (slots == null) {
      publish(link.problem() == null ? null : AccountingStatus.of(link.problem(), null), now);
      return link.watcherKey().isEmpty() ? WITHOUT_HTCONDOR : WITHOUT_SLOTS;
    }
    adopt(slots);
    // After a restart, a job that is listed without its GPUs would lose its earlier figures.
    if (starters.values().stream().allMatch(starter -> resolve(starter, slots))) {
      followJobs(slots, now, table.onClock(Clock.SYSTEM));
    }
    publish(AccountingStatus.of(link.problem(), history.problem()), now);
    long youngest =
        starters.values().stream()
            .mapToLong(starter -> starter.quietFor(now))
            .min()
            .orElse(Long.MAX_VALUE);
    writeJobs(now, youngest);
    if (now >= totalsDue) {
      totalsDue = now + TOTALS_PERIOD;
      writeTotals(slots);
    }
    return ProcessTable.TICK.multipliedBy(
        Math.max(SHORTEST_PAUSE, Math.min(LONGEST_PAUSE, youngest / 100)));
  }

  /** Now and then also without a change, since the run folder may have been deleted. */
  private void publish(@Nullable AccountingStatus status, long now) {
    if (now >= statusDue || !Objects.equals(status, published)) {
      AccountingStatus.publish(status, runFolder);
      published = status;
      statusDue = status == null ? Long.MAX_VALUE : now + TOTALS_PERIOD;
    }
  }

  private void adopt(SlotsFile slots) {
    if (slots.equals(adopted)) {
      return;
    }
    if (!slots.devices().equals(adopted.devices())) {
      idsOfCards.clear();
    }
    adopted = slots;
    List<String> known = accountant.state().jobs().stream().map(JobUsage::key).toList();
    for (Claim claim : slots.claims()) {
      missed.remember(claim);
      if (starters.values().stream().noneMatch(each -> each.claim().key().equals(claim.key()))) {
        link.starterOf(claim)
            .ifPresent(
                process ->
                    starters.putIfAbsent(
                        process.pid(),
                        new Starter(table, claim, process, link.condorUser(), known)));
      }
    }
  }

  /** Fails only while the node's GPUs have not been read. */
  private boolean resolve(Starter starter, SlotsFile slots) {
    if (starter.hasGpus()) {
      return true;
    }
    List<GpuState> cards = gpus.get();
    starter.setGpus(new Cards(cards, slots).holdings(starter.claim().gpus()));
    boolean identified =
        !cards.isEmpty() && cards.stream().allMatch(gpu -> GpuIds.isUuid(gpu.card().id()));
    if (!starter.hasGpus() && identified && unresolved.add(starter)) {
      LOG.warn(
          "Job {} was given {}, which gpukeeper cannot match to this node's GPUs, so it gets no"
              + " figures. Let condor_gpu_discovery run with -properties, and restart the startd.",
          starter.claim().names().id(),
          String.join(", ", starter.claim().gpus()));
    }
    return !cards.isEmpty();
  }

  private void followJobs(SlotsFile slots, long now, LongUnaryOperator times) {
    // First, so that each starter that it tells of is found gone below.
    List<HistoryEntry> entries = history.read(slots.knobs().history(), missed.since(), now);
    starters.values().forEach(starter -> starter.lookAtRun(now, times));
    // A long file transfer must not cost ten searches a second.
    List<Starter> waiting =
        starters.values().stream().filter(starter -> starter.running() == null).toList();
    if (waiting.stream()
        .anyMatch(starter -> now - searchedAt >= Math.min(100, starter.quietFor(now) / 20))) {
      searchedAt = now;
      List<Entry> children = table.search(process -> starters.containsKey(process.parent()));
      waiting.forEach(starter -> starter.lookForRun(children, slots.knobs(), now));
    }
    List<Job> jobs = new ArrayList<>();
    List<Run> runs = new ArrayList<>();
    for (Starter starter : List.copyOf(starters.values())) {
      Run run = starter.running();
      if (run != null) {
        runs.add(run);
      } else if (!table.isAlive(starter.process())) {
        if (history.problem() != null) {
          starter.guessRun(times);
        }
        starters.remove(starter.process().pid());
        unresolved.remove(starter);
      }
      jobs.addAll(starter.takeRuns(times));
    }
    accountant.update(
        RunKey.SCHEDULER,
        missed.complete(jobs, entries, ids -> new Cards(gpus.get(), slots).holdings(ids), times),
        new JobProcesses(table, runs, foreignCards));
  }

  /** Means change ever more slowly. A new peak or a job's end is written at once. */
  private void writeJobs(long now, long youngest) {
    List<String> lines = new ArrayList<>();
    List<String> news = new ArrayList<>();
    List<String> faultLines = new ArrayList<>();
    for (Starter starter : starters.values()) {
      boolean judged = starter.keys().stream().allMatch(accountant::isJudged);
      List<JobUsage> runs = starter.usage(accountant::usage);
      // On a dead card a job can be over before it is seen.
      List<JobFault> faults =
          runs.isEmpty()
              ? accountant.failuresOf(starter.gpus())
              : runs.stream().flatMap(run -> run.faults().stream()).toList();
      faultLines.add(UsageFiles.faultLine(starter.claim().key(), judged, faults));
      boolean running = starter.running() != null;
      if (!runs.isEmpty()) {
        lines.add(UsageFiles.jobLine(starter.claim().key(), running, runs));
      }
      runs.forEach(
          run -> news.add(running + " " + run.memoryPeakBytes() + " " + run.powerPeakWatts()));
    }
    files.writeFaults(faultLines);
    if (!news.equals(highlights) || (!starters.isEmpty() && now >= writeDue)) {
      highlights = news;
      writeDue = now + Math.min(WRITE_PERIOD, youngest / 50);
      files.writeJobs(now, lines);
    }
  }

  private void writeTotals(SlotsFile slots) {
    List<GpuState> all = gpus.get();
    foreignCards = new Cards(all, slots).foreign();
    List<String> lines = new ArrayList<>();
    for (GpuState gpu : all) {
      String id = gpu.card().id();
      List<String> ids =
          idsOfCards.computeIfAbsent(id, same -> new Cards(all, slots).idsOf(gpu.ref()));
      double busy = gpu.readings().get(Reading.BUSY_SECONDS);
      double peak = gpu.readings().get(Reading.MEMORY_USED_MAX);
      lines.add(UsageFiles.gpuLine(startedAt, id, busy, peak, ids));
    }
    files.writeGpus(lines);
  }
}
