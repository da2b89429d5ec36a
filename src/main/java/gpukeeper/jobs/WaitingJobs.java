package gpukeeper.jobs;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finished jobs on their way into the log. While that fails, the spare files hold them too. */
final class WaitingJobs {
  private static final Logger LOG = LoggerFactory.getLogger(WaitingJobs.class);

  /** The daemon must go on watching the GPUs within its heap, however long a disk stays full. */
  private static final long MOST_BYTES = 12 << 20;

  private final JobLog log;
  private final List<SpareFile> spares;
  private final Map<RunId, String> lines = new LinkedHashMap<>();
  private boolean overflowed;
  private boolean spared = true;

  WaitingJobs(JobLog log, List<SpareFile> spares) {
    this.log = log;
    this.spares = spares;
  }

  /**
   * Takes over what an earlier daemon left in the spare files. It may have died between storing a
   * job and striking it there, or from the {@code open} accounts. Returns those open ones that are
   * over.
   */
  List<JobUsage> resume(JobFiles files, List<JobUsage> open) {
    Set<RunId> openRuns = new HashSet<>();
    List<String> ids = new ArrayList<>();
    for (JobUsage job : open) {
      openRuns.add(RunId.of(job));
      ids.add(job.id());
    }
    Map<RunId, JobUsage> over = new LinkedHashMap<>();
    for (String line : files.readSpared(LOG::warn)) {
      JobLine.parse(line)
          .ifPresent(
              job -> {
                lines.putIfAbsent(RunId.of(job), line);
                ids.add(job.id());
                if (openRuns.contains(RunId.of(job))) {
                  over.put(RunId.of(job), job);
                }
              });
    }
    Set<RunId> sought = new HashSet<>(openRuns);
    sought.addAll(lines.keySet());
    if (!sought.isEmpty()) {
      JobReader.visit(
          files.folder(),
          JobQuery.among(sought, ids),
          commandsTell -> {},
          job -> {
            lines.remove(RunId.of(job));
            if (openRuns.contains(RunId.of(job))) {
              over.put(RunId.of(job), job);
            }
            return true;
          });
    }
    return List.copyOf(over.values());
  }

  void add(List<JobUsage> jobs) {
    long bytes = lines.values().stream().mapToLong(String::length).sum();
    for (JobUsage job : jobs) {
      String line = JobLine.of(job);
      bytes += line.length();
      if (bytes <= MOST_BYTES) {
        lines.putIfAbsent(RunId.of(job), line);
      } else {
        overflowed = true;
        LOG.error("Too many job records wait for the disk, so this one is only here: {}", line);
      }
    }
  }

  /** Puts jobs that were stored before, and seem to be gone, in front of the others. */
  void addAgain(Collection<JobUsage> oldestFirst) {
    Map<RunId, String> later = new LinkedHashMap<>(lines);
    lines.clear();
    oldestFirst.stream()
        .filter(job -> !later.containsKey(RunId.of(job)))
        .forEach(job -> lines.put(RunId.of(job), JobLine.of(job)));
    lines.putAll(later);
    log.doubt();
  }

  /** The last resort of a daemon that stops. */
  void logAll() {
    lines.values().forEach(line -> LOG.error("No file took this job record: {}", line));
  }

  boolean isEmpty() {
    return lines.isEmpty();
  }

  /** Whether a restart would find every job, as of the last {@link #store}. */
  boolean areSpared() {
    return lines.isEmpty() || spared;
  }

  boolean overflowed() {
    return overflowed;
  }

  void store() throws IOException {
    if (lines.isEmpty() && spares.stream().noneMatch(SpareFile::isUsed)) {
      return;
    }
    try {
      log.append(lines);
    } catch (IOException e) {
      spared = false;
      for (SpareFile spare : spares) {
        spared |= spare.add(lines.values());
      }
      throw e;
    }
    overflowed = false;
    SpareFile.clearAll(spares);
  }
}
