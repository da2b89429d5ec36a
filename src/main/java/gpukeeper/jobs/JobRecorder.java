package gpukeeper.jobs;

import gpukeeper.jobs.JobsState.Stray;
import gpukeeper.util.Clock;
import gpukeeper.util.SafeFiles;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Drives the accountant, keeps its accounts on disk, and logs what it flags. */
public final class JobRecorder {
  private static final Logger LOG = LoggerFactory.getLogger(JobRecorder.class);

  private static final int ROUNDS_BETWEEN_SAVES = 2;
  private static final int SAVES_BETWEEN_TIDYING = 15;

  private final Accountant accountant;
  private final JobFiles files;
  private final String boot;
  private final WaitingJobs waiting;
  private final JobArchive archive;

  /** Oldest first, for when the folder is deleted. */
  private final Deque<JobUsage> latest = new ArrayDeque<>();

  private Set<String> flags = Set.of();

  /** Null while it is not known what a restart would find. */
  private @Nullable RunningJobs saved;

  private @Nullable IOException unsaved;
  private @Nullable IOException untidy;
  private long rounds;
  private int savesUntilTidying;
  private boolean reserving;
  private boolean stopped;

  /** Goes on from what an earlier daemon left in the files. */
  public JobRecorder(
      Accountant accountant, JobFiles files, String boot, Clock clock, Duration keep) {
    this.accountant = accountant;
    this.files = files;
    this.boot = boot;
    waiting = files.newQueue();
    archive = new JobArchive(files.folder(), files.disk(), clock, keep);
    RunningJobs open = files.readOpen(LOG::warn).orElse(RunningJobs.none(boot));
    saved = files.openIsSpared() ? null : open;
    List<JobUsage> earlier =
        new ArrayList<>(files.readFinished(Accountant.FINISHED_KEPT, LOG::warn));
    earlier.forEach(latest::addFirst);
    waiting.resume(files, open.accounts().stream().map(SavedAccount::usage).toList()).stream()
        .filter(over -> !latest.contains(over))
        .forEach(earlier::add);
    accountant.restore(earlier, open, open.boot().equals(boot));
  }

  /**
   * Takes the UUIDs of the node's GPUs. Returns the pause until the next round, or throws for as
   * long as there is trouble with the files.
   */
  public synchronized Duration round(Supplier<List<String>> gpus) throws IOException {
    if (!stopped) {
      List<JobUsage> closed = accountant.advance(gpus);
      waiting.add(closed);
      latest.addAll(closed);
      while (latest.size() > Accountant.FINISHED_KEPT) {
        latest.removeFirst();
      }
      if (++rounds % ROUNDS_BETWEEN_SAVES == 0 || !waiting.isEmpty() || unsaved != null) {
        RunningJobs open = accountant.save(boot);
        logFlags(open);
        save(open);
        tidyIfDue();
      }
      throwIfTroubled();
    }
    // The first job loses nothing by the rest, since the last minute of samples is kept.
    return Duration.ofSeconds(accountant.isUnused() ? 5 : 1);
  }

  /** Saves every account as it stands, also one that has ended, for the next daemon to close. */
  public synchronized void stop() {
    stopped = true;
    save(accountant.save(boot));
    if (!waiting.areSpared()) {
      waiting.logAll();
    }
  }

  /** The finished jobs go first, so that a crash in between loses none. */
  private void save(RunningJobs open) {
    if (files.areMissing()) {
      waiting.addAgain(latest);
      saved = files.openIsSpared() ? null : RunningJobs.none(boot);
      reserving = false;
    }
    IOException before = unsaved;
    unsaved = null;
    try {
      waiting.store();
    } catch (IOException e) {
      unsaved = e;
    }
    try {
      if (waiting.areSpared() && !open.equals(saved)) {
        saved = null;
        files.writeOpen(open);
        saved = open;
      }
    } catch (IOException e) {
      unsaved = unsaved != null ? unsaved : e;
    }
    if (before != null && unsaved == null) {
      savesUntilTidying = 0;
    }
  }

  private void tidyIfDue() {
    // A node that runs no jobs needs no reserve, and the first job must not wait for it.
    boolean used = !accountant.isUnused();
    if (--savesUntilTidying > 0 && used == reserving) {
      return;
    }
    savesUntilTidying = SAVES_BETWEEN_TIDYING;
    reserving = used;
    try {
      archive.deleteOld();
      if (unsaved == null) {
        if (reserving) {
          files.reserveSpace();
        }
        archive.rotateIfDue();
      }
      untidy = null;
    } catch (IOException e) {
      untidy = e;
    }
  }

  private void throwIfTroubled() throws IOException {
    if (unsaved != null) {
      String meanwhile =
          waiting.overflowed()
              ? "So many wait that further ones go only to the daemon's log"
              : waiting.areSpared()
                  ? "Accounting goes on, and they are written as soon as they can be"
                  : "They are only in memory, so do not restart gpukeeper";
      throw trouble("write", unsaved, meanwhile);
    }
    if (untidy != null) {
      throw trouble("archive", untidy, "None is lost, and it is tried again");
    }
  }

  private IOException trouble(String verb, IOException cause, String meanwhile) {
    return new IOException(
        "Cannot %s the job records in %s: %s. %s. Free space or grant access there."
            .formatted(verb, files.folder(), SafeFiles.explain(cause), meanwhile),
        cause);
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
