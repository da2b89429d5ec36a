package gpukeeper.jobs;

import gpukeeper.jobs.JobsState.Stray;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Drives the accountant, keeps its accounts on disk, and logs what it flags. One thread uses it.
 */
public final class JobRecorder {
  private static final Logger LOG = LoggerFactory.getLogger(JobRecorder.class);

  private static final int ROUNDS_BETWEEN_SAVES = 2;
  private static final int MOST_UNSAVED = 2000;

  private final Accountant accountant;
  private final JobFiles files;
  private final String boot;
  private final List<JobUsage> unsaved = new ArrayList<>();
  private Set<String> flags = Set.of();
  private RunningJobs saved;
  private boolean failing;
  private long rounds;

  /** Goes on from what an earlier daemon left in the files. */
  public JobRecorder(Accountant accountant, JobFiles files, String boot) {
    this.accountant = accountant;
    this.files = files;
    this.boot = boot;
    Optional<RunningJobs> open = files.readOpen(LOG::warn);
    saved = open.orElse(RunningJobs.none(boot));
    accountant.restore(
        files.readFinished(Accountant.FINISHED_KEPT, LOG::warn), saved, saved.boot().equals(boot));
  }

  /** Takes the UUIDs of the node's GPUs. Returns the pause until the next round. */
  public Duration round(Supplier<List<String>> gpus) throws IOException {
    unsaved.addAll(accountant.advance(gpus));
    unsaved.subList(0, Math.max(0, unsaved.size() - MOST_UNSAVED)).clear();
    if (++rounds % ROUNDS_BETWEEN_SAVES == 0 || !unsaved.isEmpty() || failing) {
      RunningJobs open = accountant.save(boot);
      logFlags(open);
      save(open);
    }
    // The first job loses nothing by the rest, since the last minute of samples is kept.
    return Duration.ofSeconds(accountant.isUnused() ? 5 : 1);
  }

  /** The finished jobs go first, so that a crash in between loses none. */
  private void save(RunningJobs open) throws IOException {
    if (!failing && files.areMissing()) {
      // The folder may have been deleted. The latest jobs are still in memory.
      accountant.state().jobs().stream()
          .filter(job -> job.end() != null && !unsaved.contains(job))
          .forEach(job -> unsaved.add(0, job));
      saved = RunningJobs.none(boot);
    }
    try {
      if (!unsaved.isEmpty()) {
        files.append(unsaved);
        unsaved.clear();
      }
      if (!open.equals(saved)) {
        files.writeOpen(open);
        saved = open;
      }
      failing = false;
    } catch (IOException e) {
      failing = true;
      throw new IOException(
          "Cannot write the job records in %s: %s. Accounting goes on in memory. Free space or grant access there."
              .formatted(files.folder(), SafeFiles.explain(e)),
          e);
    }
  }

  private void logFlags(RunningJobs open) {
    Set<String> now = new HashSet<>();
    for (SavedAccount account : open.accounts()) {
      JobUsage job = account.usage();
      for (String gpu : job.idleGpus()) {
        now.add("Job %s of %s holds %s and leaves it idle".formatted(job.id(), job.owner(), gpu));
      }
    }
    for (Stray stray : open.strayProcesses()) {
      String flag = "Process %s is on %s, and no job that holds this GPU owns it";
      now.add(flag.formatted(stray.pid(), stray.gpu()));
    }
    now.stream()
        .filter(flag -> !flags.contains(flag))
        .sorted()
        .forEach(flag -> LOG.warn("{}", flag));
    flags = now;
  }
}
